#include "base/yaml.hpp"

#include <random>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "tests/support/errors.hpp"

namespace slipway {
namespace {

using test::error_from;
using testing::HasSubstr;
using testing::Not;

std::string awkward_text(std::mt19937& random) {
  static const std::vector<std::string> pieces = {
      "yes", "No", "null", "~",  "1.10", "0x1F", "1e3", "007", "12:30", "2026-01-02", ": ",
      " #",  "- ", "\n",   "\t", "\r",   " ",    "'",   "\"",  "\\",    "{",          "]",
      "&a",  "*a", "!",    "|",  ">",    "%",    "---", "<<",  "é",     "\x01",       "word"};
  std::string text;
  for (auto count = random() % 4; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

Value random_tree(std::mt19937& random, int depth) {
  const auto choice = random() % (depth > 0 ? 7 : 5);
  if (choice == 0) return {};
  if (choice == 1) return random() % 2 == 0;
  if (choice == 2) return static_cast<int>(random());
  if (choice < 5) return awkward_text(random);
  Value tree = choice == 5 ? Value::list() : Value::map();
  for (auto count = random() % 4; count > 0; --count) {
    if (tree.is_list()) {
      tree.push(random_tree(random, depth - 1));
    } else {
      tree.set(awkward_text(random), random_tree(random, depth - 1));
    }
  }
  return tree;
}

TEST(Documents, AnyTreeSurvivesYamlAndJson) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const Value tree = Value::map({{"root", random_tree(random, 4)}});
    ASSERT_EQ(parse_yaml(to_yaml(tree)), tree) << to_yaml(tree);
    ASSERT_EQ(parse_json(to_json(tree)), tree);
  }
}

TEST(Yaml, QuotesWhatAnOlderReaderWouldTakeForAnotherType) {
  for (const char* text : {"yes", "off", "y", "0755", "1_000", "12:30", "2026-01-02", ".inf"})
    EXPECT_NE(to_yaml(Value::map({{"k", text}})), std::string("k: ") + text + "\n");
  EXPECT_EQ(to_yaml(Value::map({{"k", "plain-word"}})), "k: plain-word\n");
}

TEST(Yaml, KeepsSpellingAndPlace) {
  const Value tree = parse_yaml("a:\n  version: 1.10\n");
  EXPECT_EQ(tree["a"]["version"].text(), "1.10");
  EXPECT_EQ(tree["a"]["version"].mark().line, 2);
  EXPECT_EQ(tree["a"]["version"].mark().column, 12);
}

TEST(Yaml, AMapsOwnKeysWinOverMergedOnes) {
  EXPECT_EQ(parse_yaml("x: &x {a: 1, b: 2}\ny: {b: 3, <<: *x}")["y"], parse_yaml("{a: 1, b: 3}"));
}

TEST(Yaml, RefusesWhatIsBrokenOrPastALimit) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    bomb += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [";
    for (int item = 0; item < 8; ++item) bomb += "*a" + std::to_string(level - 1) + ", ";
    bomb += "]\n";
  }
  for (const std::string& text : {bomb, std::string(5000, '['), std::string("a: 1\na: 2"),
                                  std::string("a: *b"), std::string("a: &a [*a]")}) {
    const Error error =
        error_from([&] { parse_yaml(text, {.file = "f.yaml", .max_values = 9999}); });
    EXPECT_EQ(error.kind(), ErrorKind::bad_input);
    EXPECT_THAT(error.what(), HasSubstr("f.yaml:"));
  }
}

TEST(Yaml, WritesAKeyTooLongToBeSimple) {
  for (const std::size_t length : {1023, 1024, 1025}) {
    const std::string key(length, 'k');
    const Value tree = Value::list({Value::map({{key, Value::map({{key, "a\nb"}})}})});
    EXPECT_EQ(parse_yaml(to_yaml(tree)), tree);
  }
}

TEST(Yaml, CountsTheCopiesThatNestedAnchorsMake) {
  std::string text = "[a, b, c, d, e, f, g, h, i, j]";
  for (int level = 0; level < 40; ++level) text = "&a [" + text + "]";
  EXPECT_THAT(error_from([&] { parse_yaml(text, {.max_values = 100}); }).what(),
              HasSubstr("anchored"));
}

TEST(Json, KeepsTheLastOfARepeatedKey) {
  EXPECT_EQ(to_json(parse_json(R"({"a": 1, "b": 2, "a": 3})")), R"({"a":3,"b":2})");
}

TEST(Json, RefusesTextAfterANulAndTreesThatWouldFillTheMemory) {
  EXPECT_THROW(parse_json(std::string_view("{}\0x", 4)), Error);
  std::string row = "[0";
  for (int item = 0; item < 1023; ++item) row += ",0";
  std::string rows = "[0";
  for (int count = 0; count < 2000; ++count) rows += "," + row + "]";
  EXPECT_THAT(error_from([&] { parse_json(rows + "]"); }).what(), HasSubstr("values"));
}

TEST(Json, AnErrorNeverQuotesTheText) {
  EXPECT_THAT(error_from([] { parse_json(R"({"token": hunter2})"); }).what(),
              Not(HasSubstr("hunter")));
  EXPECT_TRUE(try_parse_json(std::string(100'000, '[')).is_null());
}

}  // namespace
}  // namespace slipway

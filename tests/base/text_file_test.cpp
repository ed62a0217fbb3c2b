#include "base/text_file.hpp"

#include <gmock/gmock.h>

#include "base/diagnostics.hpp"
#include "base/yaml.hpp"
#include "tests/support/errors.hpp"

namespace slipway {
namespace {

TEST(TextFiles, ReadTheSameHoweverAnEditorEndsLines) {
  const TempDir dir;
  for (const char* bytes : {"é\nb\n", "\uFEFFé\nb\n", "é\r\nb\r\n", "\uFEFFé\rb\r\n"}) {
    write_file(dir / "a", bytes);
    EXPECT_EQ(read_text_file(dir / "a"), "é\nb\n");
    EXPECT_EQ(read_text_file_if_present(dir / "a"), "é\nb\n");
  }
  EXPECT_EQ(decode_text("", "a"), "");
  EXPECT_FALSE(read_text_file_if_present(dir / "missing"));
}

TEST(TextFiles, InAnotherEncodingAreRefusedWithThePlaceAndTheFix) {
  const std::pair<std::string, std::string> cases[] = {
      {std::string("\xFF\xFEx\0", 4), "a:1:1: "},
      {std::string("\xFE\xFF\0x", 4), "a:1:1: "},
      {std::string("x\0y\0", 4), "a:1:2: "},
      {"one\r\nhunter2\xE9\r\n", "a:2:8: "},
  };
  for (const auto& c : cases) {
    const Error error = test::error_from([&] { decode_text(c.first, "a"); });
    EXPECT_EQ(error.kind(), ErrorKind::bad_input);
    EXPECT_THAT(error.what(), testing::StartsWith(c.second + "error: this is not UTF-8 text"));
    EXPECT_THAT(error.what(), testing::HasSubstr("save the file as UTF-8"));
    EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("hunter2")));
  }
}

TEST(TextFiles, HaveTheLinesThatYamlCounts) {
  const std::string text = "a: 1\u0085b: 2\u2028c: 3\u2029d: 4\ne: 5\n";
  const Value map = parse_yaml(text);
  ASSERT_EQ(map.size(), 5U);
  for (const Value::Entry& entry : map.entries()) {
    EXPECT_EQ(line_at(source_lines(text), entry.key_mark), entry.key + ": " + entry.value.text());
  }
  EXPECT_EQ(line_at(source_lines(text), {}), "");
}

TEST(TextFiles, TellAWrittenNullFromNothing) {
  for (const char* text : {"a: null", "a: ~", "a: !!null", "a: &x\n  NULL", "b: &x ~\na: *x"}) {
    Value value;
    value = parse_yaml(text)["a"];
    EXPECT_TRUE(value.is_written_null()) << text;
    EXPECT_EQ(value.text(), "");
    EXPECT_EQ(value, Value());
  }
  for (const char* text : {"a:", "a:\nnullable: 1", "{a: , b: ~}", "a: 'null'"}) {
    EXPECT_FALSE(parse_yaml(text)["a"].is_written_null()) << text;
  }
}

}  // namespace
}  // namespace slipway

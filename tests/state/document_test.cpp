#include <thread>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "lab/site/manual_clock.hpp"
#include "state/local_store.hpp"
#include "tests/state/helpers.hpp"
#include "tests/support/errors.hpp"

namespace slipway::state {
namespace {

using test::error_from;
using testing::HasSubstr;
using testing::Not;

TEST(Cipher, RoundTripsWithAKeyOrAPassphraseAndHidesTheText) {
  for (const Secret& key : {generate_key(), Secret("correct horse")}) {
    Cipher writer(key, "a");
    const std::string sealed = writer.seal("lab", "the plain text");
    EXPECT_THAT(sealed, Not(HasSubstr("plain")));
    EXPECT_THAT(sealed, Not(HasSubstr(key.reveal())));
    EXPECT_NE(sealed, writer.seal("lab", "the plain text"));
    Cipher reader(key, "b");
    EXPECT_EQ(reader.open("lab", sealed, "f"), "the plain text");
    EXPECT_EQ(reader.open("lab", replace_all(sealed, "\n", "\r\n"), "f"), "the plain text");
  }
}

TEST(Cipher, TellsAWrongKeyANewerFormatAndAnotherNameApart) {
  Cipher cipher(key_of('1'), "KEY");
  const std::string sealed = cipher.seal("lab", "text");
  EXPECT_STREQ(error_from([&] { Cipher(key_of('2'), "OTHER").open("lab", sealed, "f"); }).what(),
               "the key from OTHER does not open f");
  const std::string newer = replace_all(sealed, "slipway-state 1", "slipway-state 2");
  EXPECT_THAT(error_from([&] { cipher.open("lab", newer, "f"); }).what(),
              HasSubstr("f has format 2"));
  EXPECT_THAT(error_from([&] { cipher.open("prod", sealed, "f"); }).what(),
              HasSubstr(R"(holds "lab", not "prod")"));
  EXPECT_THAT(error_from([] { Cipher(Secret(), "KEY"); }).what(), HasSubstr("is empty"));
}

TEST(Cipher, CallsEveryCutAndEveryAlteredByteDamage) {
  Cipher cipher(key_of('1'), "KEY");
  // With the nonce and the tag this fills the base64 exactly, so every character counts.
  const std::string sealed = cipher.seal("lab", "fourteen bytes");
  for (std::size_t at = 0; at + 1 < sealed.size(); ++at) {
    EXPECT_THAT(error_from([&] { cipher.open("lab", sealed.substr(0, at), "f"); }).what(),
                HasSubstr("f is damaged"))
        << "cut at " << at;
    std::string altered = sealed;
    altered[at] = altered[at] == 'A' ? 'B' : 'A';
    EXPECT_THAT(error_from([&] { cipher.open("lab", altered, "f"); }).what(),
                HasSubstr("f is damaged"))
        << "altered at " << at;
  }
}

/// A local store whose writes can be made to fail.
class FailingStore final : public Store {
 public:
  FailingStore(const std::string& folder, const bool& is_down) : real_(folder), is_down_(is_down) {}
  [[nodiscard]] std::string location(const std::string& name) const override {
    return real_.location(name);
  }
  std::optional<Stored> read(const std::string& name) override { return real_.read(name); }
  std::optional<std::string> write(const std::string& name, const std::string& bytes,
                                   const std::optional<std::string>& expected) override {
    if (is_down_) throw Error(ErrorKind::transient, "the store is down");
    return real_.write(name, bytes, expected);
  }
  bool remove(const std::string& name, const std::string& expected) override {
    return real_.remove(name, expected);
  }
  std::vector<std::string> list() override { return real_.list(); }

 private:
  LocalStore real_;
  const bool& is_down_;
};

struct Documents : testing::Test {
  [[nodiscard]] Repository open(char key = '1', const std::string& fleet = "home") const {
    return {fleet, std::make_unique<LocalStore>(folder / "state"), keyed(key)};
  }
  void create(const std::string& name) {
    Repository repository = open();
    Document document(repository, clock, name, ana);
    store_value(document, Value::map({{"id", name}}));
  }

  TempDir folder;
  ManualClock clock;
};

TEST_F(Documents, UnreadableStateIsNeitherEmptyNorOverwritten) {
  create("lab");
  const std::string path = folder / "state/lab.state";
  const std::string good = read_file(path);
  const struct {
    std::string bytes;
    char key;
    const char* fleet;
    const char* message;
  } cases[] = {
      {good, '2', "home", "does not open"},
      {good, '1', "work", R"(belongs to the fleet "home")"},
      {"", '1', "home", "is damaged"},
      {good.substr(0, good.size() - 9), '1', "home", "is damaged"},
      {replace_all(good, "state 1", "state 7"), '1', "home", "has format 7"},
  };
  for (const auto& c : cases) {
    write_file(path, c.bytes);
    Repository repository = open(c.key, c.fleet);
    EXPECT_THAT(error_from([&] { Document(repository, clock, "lab"); }).what(),
                HasSubstr(c.message));
    EXPECT_THAT(error_from([&] { Document(repository, clock, "lab", bo); }).what(),
                HasSubstr(c.message));
    EXPECT_EQ(read_file(path), c.bytes);
  }
}

TEST_F(Documents, AWrongKeyStartsNothingNewButOneDamagedDocumentStopsNoOther) {
  create("lab");
  Repository wrong = open('2');
  EXPECT_THAT(error_from([&] { Document(wrong, clock, "prod", bo); }).what(),
              HasSubstr("does not open"));
  EXPECT_THAT(error_from([&] { wrong.update_shared([](Value& all) { all = 1; }); }).what(),
              HasSubstr("does not open"));
  EXPECT_THAT(list_directory(folder / "state"), testing::ElementsAre("lab.state"));

  write_file(folder / "state/broken.state", "rubbish");
  create("prod");
  EXPECT_THAT(open().clusters(), testing::ElementsAre("broken", "lab", "prod"));
}

TEST_F(Documents, AReaderWritesNothing) {
  Repository repository = open();
  Document reader(repository, clock, "lab");
  EXPECT_THAT(error_from([&] { store_value(reader, 1); }).what(),
              HasSubstr("not open for writing"));
  EXPECT_FALSE(path_exists(folder / "state"));
}

TEST_F(Documents, NoCommitFromAnyThreadIsLost) {
  Repository repository = open();
  Document document(repository, clock, "lab", ana);
  std::vector<std::thread> threads;
  for (const char* key : {"a", "b", "c", "d", "e", "f"}) {
    threads.emplace_back([&, key] {
      document.commit([&](Value& data) { data.set(key, true); });
      EXPECT_TRUE(open().read("lab").data.contains(key));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(open().read("lab").data.size(), 6);
}

TEST_F(Documents, WhatCannotBeSavedIsRescuedUntilItIs) {
  bool is_down = false;
  Repository repository("home", std::make_unique<FailingStore>(folder / "state", is_down), keyed());
  repository.keep_rescue_copies_in(folder / "rescue");
  Document document(repository, clock, "lab", ana);
  store_value(document, "first");

  is_down = true;
  EXPECT_STREQ(error_from([&] { document.fence(); }).what(), "the store is down");
  EXPECT_FALSE(path_exists(folder / "rescue")) << "nothing was unsaved";

  const Error error = error_from([&] { store_value(document, "precious"); });
  ASSERT_EQ(list_directory(folder / "rescue").size(), 1);
  const std::string copy = folder / ("rescue/" + list_directory(folder / "rescue").front());
  EXPECT_EQ(error.kind(), ErrorKind::transient);
  EXPECT_THAT(error.what(), HasSubstr("the unsaved state is kept in " + copy));
  EXPECT_THAT(read_file(copy + "/lab.state"), Not(HasSubstr("precious")));
  EXPECT_EQ(Repository("home", std::make_unique<LocalStore>(copy), keyed()).read("lab").data,
            Value("precious"));

  is_down = false;
  document.fence();
  EXPECT_EQ(repository.read("lab").data, Value("precious"));
  EXPECT_FALSE(path_exists(copy));

  is_down = true;
  document.edit([](Value& data) { data = "last"; });
  EXPECT_THAT(error_from([&] { document.release(); }).what(), HasSubstr(copy));
}

}  // namespace
}  // namespace slipway::state

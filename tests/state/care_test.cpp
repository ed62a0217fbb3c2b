#include "state/care.hpp"

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "lab/site/manual_clock.hpp"
#include "state/local_store.hpp"
#include "tests/state/helpers.hpp"
#include "tests/support/errors.hpp"

namespace slipway::state {
namespace {

using test::error_from;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Its leases end by time, as in S3, and every change fails once the budget is spent.
class MortalStore final : public Store {
 public:
  MortalStore(const std::string& folder, int& budget) : real_(folder), budget_(budget) {}
  [[nodiscard]] std::string location(const std::string& name) const override {
    return real_.location(name);
  }
  std::optional<Stored> read(const std::string& name) override { return real_.read(name); }
  std::optional<std::string> write(const std::string& name, const std::string& bytes,
                                   const std::optional<std::string>& expected) override {
    spend();
    return real_.write(name, bytes, expected);
  }
  bool remove(const std::string& name, const std::string& expected) override {
    spend();
    return real_.remove(name, expected);
  }
  std::vector<std::string> list() override { return real_.list(); }

 private:
  void spend() {
    if (budget_-- <= 0) throw Error("killed");
  }

  LocalStore real_;
  int& budget_;
};

struct Care : testing::Test {
  Repository open(const std::string& place, char key = '1') {
    return {"home", std::make_unique<MortalStore>(folder / place, budget), keyed(key)};
  }
  void fill(const std::string& place) {
    for (const std::string& name : names) open(place).write(name, {"data of " + name});
  }
  void expect_filled(Repository& repository) const {
    EXPECT_EQ(repository.store().list(), names);
    for (const std::string& name : names) {
      EXPECT_EQ(repository.read(name).data, Value("data of " + name));
    }
  }
  /// Kills the work after that many writes and then runs it again. False if it needed no more.
  bool is_cut_short(int writes, const std::function<void()>& work) {
    budget = writes;
    try {
      work();
      budget = plenty;
      return false;
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "killed");
    }
    budget = plenty;
    clock.sleep(1min);
    work();
    return true;
  }

  static constexpr int plenty = 1000;
  const std::vector<std::string> names = {shared_document, "lab", "prod"};
  TempDir folder;
  ManualClock clock;
  int budget = plenty;
};

TEST_F(Care, MigratingLosesNothingWhereverItIsKilled) {
  int writes = 0;
  for (bool goes_on = true; goes_on; ++writes) {
    const std::string round = std::to_string(writes);
    fill("from" + round);
    Repository from = open("from" + round);
    Repository to = open("to" + round, '2');
    goes_on = is_cut_short(writes, [&] { migrate(from, to, clock, ana, Overwrite::refuse); });
    expect_filled(to);
    EXPECT_THAT(from.store().list(), IsEmpty());
  }
  EXPECT_GT(writes, 9);
}

TEST_F(Care, MigratingOverwritesOnlyWhenAskedAndNeverWhatIsLocked) {
  fill("from");
  Repository from = open("from");
  Repository to = open("to");
  to.write("prod", {"other data"});
  EXPECT_THAT(error_from([&] { migrate(from, to, clock, ana, Overwrite::refuse); }).what(),
              HasSubstr("to/prod.state exists and differs"));
  EXPECT_THAT(to.store().list(), ElementsAre("prod"));
  {
    const Document busy(to, clock, "prod", bo);
    EXPECT_EQ(error_from([&] { migrate(from, to, clock, ana, Overwrite::allow); }).kind(),
              ErrorKind::locked);
  }
  expect_filled(from);
  migrate(from, to, clock, ana, Overwrite::allow);
  expect_filled(to);
}

TEST_F(Care, RekeyingResumesWhereverItIsKilled) {
  int writes = 0;
  for (bool goes_on = true; goes_on; ++writes) {
    const std::string place = std::to_string(writes);
    fill(place);
    Repository before = open(place);
    Repository after = open(place, '2');
    goes_on = is_cut_short(writes, [&] { rekey(before, after, clock); });
    expect_filled(after);
    EXPECT_THAT(error_from([&] { before.read("lab"); }).what(), HasSubstr("does not open"));
  }
  EXPECT_EQ(writes, 4);
}

TEST_F(Care, RekeyingChangesNothingWhileOneDocumentIsLockedOrDamaged) {
  fill("state");
  Repository before = open("state");
  Repository after = open("state", '2');
  {
    const Document busy(before, clock, "prod", bo);
    EXPECT_THAT(error_from([&] { rekey(before, after, clock); }).what(), HasSubstr("bo@ci"));
  }
  write_file(folder / "state/zoo.state", "rubbish");
  EXPECT_THAT(error_from([&] { rekey(before, after, clock); }).what(), HasSubstr("is damaged"));
  remove_path(folder / "state/zoo.state");
  expect_filled(before);
}

TEST_F(Care, BreakingALeaseFencesItsHolderButSparesALiveLocalProcess) {
  fill("state");
  Repository shared = open("state");
  EXPECT_FALSE(live_lease(shared, clock, "lab"));
  Document holder(shared, clock, "lab", bo);
  const Lease lease = live_lease(shared, clock, "lab").value();
  break_lease(shared, "lab", lease);
  EXPECT_EQ(error_from([&] { holder.fence(); }).kind(), ErrorKind::locked);
  expect_filled(shared);
  const Document next(shared, clock, "lab", ana);
  EXPECT_THAT(error_from([&] { break_lease(shared, "lab", lease); }).what(), HasSubstr("ana@"));

  Repository local("home", std::make_unique<LocalStore>(folder / "state"), keyed());
  EXPECT_FALSE(live_lease(local, clock, "lab")) << "no process holds it";
  const Document running(local, clock, "prod", bo);
  EXPECT_THAT(
      error_from([&] { break_lease(local, "prod", *live_lease(local, clock, "prod")); }).what(),
      HasSubstr("still running"));
}

}  // namespace
}  // namespace slipway::state

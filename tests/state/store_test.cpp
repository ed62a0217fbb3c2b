#include <atomic>
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "lab/services/minio.hpp"
#include "lab/site/manual_clock.hpp"
#include "state/local_store.hpp"
#include "state/s3_store.hpp"
#include "tests/state/helpers.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/hooked_transport.hpp"
#include "transport/curl_transport.hpp"

namespace slipway::state {
namespace {

using test::error_from;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Each call gives another run's view of the same place.
using OpenStore = std::function<std::unique_ptr<Store>()>;

void in_parallel(int count, const std::function<void(int)>& work) {
  std::latch start(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      work(index);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void check_swapping(Store& store) {
  EXPECT_THAT(store.list(), IsEmpty());
  EXPECT_FALSE(store.read("a"));
  const std::string bytes("one\0\xff", 5);
  const auto first = store.write("a", bytes, std::nullopt);
  ASSERT_TRUE(first);
  EXPECT_EQ(store.read("a")->bytes, bytes);
  EXPECT_EQ(store.read("a")->version, first);
  EXPECT_FALSE(store.write("a", "rival", std::nullopt));

  const auto second = store.write("a", "two", first);
  ASSERT_TRUE(second);
  EXPECT_FALSE(store.write("a", "stale", first));
  EXPECT_FALSE(store.remove("a", *first));
  EXPECT_EQ(store.read("a")->bytes, "two");

  const auto empty = store.write("a-b", "", std::nullopt);
  EXPECT_THAT(store.list(), ElementsAre("a", "a-b"));
  EXPECT_TRUE(store.remove("a", *second));
  EXPECT_FALSE(store.write("a", "back from the dead", second));
  EXPECT_FALSE(store.remove("a", *second));
  EXPECT_FALSE(store.read("a"));
  EXPECT_TRUE(store.remove("a-b", empty.value()));
  EXPECT_THAT(store.list(), IsEmpty());
}

/// The first round races to create the document, and the second to change it.
void check_twelve_racers(const OpenStore& open, Clock& clock) {
  constexpr int racers = 12;
  for (int round = 0; round < 2; ++round) {
    std::atomic<int> holders = 0;
    std::latch all_have_tried(racers);
    in_parallel(racers, [&](int index) {
      Repository repository("home", open(), keyed());
      std::optional<Document> document;
      try {
        document.emplace(repository, clock, "raced", Holder{std::to_string(index), "apply"});
        ++holders;
        store_value(*document, round);
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::locked) << error.what();
      }
      all_have_tried.arrive_and_wait();
    });
    EXPECT_EQ(holders, 1);
  }
}

void check_leases(const OpenStore& open, Clock& clock) {
  Repository mine("home", open(), keyed());
  Repository theirs("home", open(), keyed());
  Document lab(mine, clock, "lab", ana);
  store_value(lab, "made");
  const Error error = error_from([&] { Document(theirs, clock, "lab", bo); });
  EXPECT_EQ(error.kind(), ErrorKind::locked);
  EXPECT_THAT(error.what(), HasSubstr("ana@laptop, running apply since 20"));
  EXPECT_EQ(Document(theirs, clock, "lab").get(), Value("made"));
  Document(theirs, clock, "other", bo).fence();

  lab.release();
  Document next(theirs, clock, "lab", bo);
  store_value(next, nullptr);
  next.release();
  EXPECT_THAT(mine.clusters(), ElementsAre("raced"));
}

void check_shared_document(const OpenStore& open) {
  in_parallel(4, [&](int index) {
    Repository("home", open(), keyed()).update_shared([&](Value& data) {
      data.set(std::to_string(index), true);
    });
  });
  Repository repository("home", open(), keyed());
  EXPECT_EQ(repository.read(shared_document).data.size(), 4);
  repository.update_shared([](Value& data) { data = nullptr; });
  EXPECT_FALSE(repository.store().read(shared_document));
}

void check_conformance(const OpenStore& open, Clock& clock) {
  check_swapping(*open());
  check_twelve_racers(open, clock);
  check_leases(open, clock);
  check_shared_document(open);
}

TEST(LocalStore, Conforms) {
  const TempDir folder;
  ManualClock clock;
  check_conformance([&] { return std::make_unique<LocalStore>(folder / "state"); }, clock);
  EXPECT_THAT(list_directory(folder / "state"), ElementsAre("raced.state"));
}

struct OnMinio : testing::Test {
  std::unique_ptr<s3::Bucket> bucket(const std::string& secret = "lab-secret-key") {
    return std::make_unique<s3::Bucket>(
        s3::Settings{minio.origin(),
                     minio.options().region,
                     {Secret(minio.options().access_key), Secret(secret)},
                     {.ca = minio.ca()}},
        "state", http, clock);
  }
  std::unique_ptr<Store> store(const std::string& prefix = "") {
    return std::make_unique<S3Store>(bucket(), prefix, clock);
  }
  void behave() {
    http.hook = [this](const HttpRequest& request) { return curl.send(request); };
  }
  void SetUp() override { behave(); }

  /// The next `count` writes of a document get no answer.
  void lose_writes(int count, bool they_land) {
    http.hook = [this, count, they_land](const HttpRequest& request) mutable {
      if (request.method != "PUT" || count-- <= 0) return curl.send(request);
      if (they_land) curl.send(request);
      throw TransportError(TransportError::Cause::interrupted, "no answer");
    };
  }

  lab::Minio minio{{.region = "eu-central-1"}};
  transport::CurlTransport curl;
  test::HookedTransport http;
  ManualClock clock;
};

TEST_F(OnMinio, Conforms) {
  EXPECT_THAT(store()->list(), IsEmpty());
  EXPECT_FALSE(store()->read("lab"));
  EXPECT_THAT(error_from([&] { bucket("wrong-secret")->get("a"); }).what(),
              HasSubstr("SignatureDoesNotMatch"));

  const std::string prefix = "a b+c/d&e=f:é/";
  ASSERT_TRUE(store(prefix + "nested/")->write("another-fleet", "x", std::nullopt));
  check_conformance([&] { return store(prefix); }, clock);
  const auto left = bucket()->list(prefix);
  ASSERT_EQ(left.size(), 1) << "no probe and no tombstone stays";
  EXPECT_EQ(left.front().key, prefix + "raced.state");

  clock.jump(3h);
  EXPECT_TRUE(store(prefix)->read("raced")) << "a wrong clock is corrected for";
}

TEST_F(OnMinio, ALeaseExpiresAndItsHolderCannotWriteOnWaking) {
  Repository mine("home", store(), keyed());
  Repository theirs("home", store(), keyed());
  Document sleeper(mine, clock, "lab", ana);
  store_value(sleeper, "made");
  for (int minutes = 0; minutes < 3; ++minutes) {
    clock.sleep(30s);
    sleeper.keep_alive();
  }
  EXPECT_EQ(error_from([&] { Document(theirs, clock, "lab", bo); }).kind(), ErrorKind::locked);

  clock.sleep(60s);
  Document heir(theirs, clock, "lab", bo);
  EXPECT_EQ(heir.get(), Value("made"));
  EXPECT_EQ(error_from([&] { sleeper.fence(); }).kind(), ErrorKind::locked);

  store_value(heir, nullptr);
  heir.release();
  EXPECT_EQ(error_from([&] { store_value(sleeper, "late"); }).kind(), ErrorKind::locked);
  EXPECT_EQ(error_from([&] { sleeper.release(); }).kind(), ErrorKind::locked);
  EXPECT_THAT(bucket()->list(""), IsEmpty()) << "a destroyed cluster stays destroyed";
}

TEST_F(OnMinio, SurvivesLostRepliesThrottlingAndAnUnfinishedDelete) {
  Repository repository("home", store(), keyed());
  Document document(repository, clock, "lab", ana);
  int serial = 0;
  for (const bool they_land : {true, false}) {
    lose_writes(2, they_land);
    store_value(document, ++serial);
    EXPECT_EQ(repository.read("lab").data, Value(serial));
  }

  bool is_cut_off = false;
  http.hook = [&](const HttpRequest& request) {
    HttpResponse response = is_cut_off ? HttpResponse{} : curl.send(request);
    is_cut_off = is_cut_off || request.method == "PUT";
    if (is_cut_off) throw TransportError(TransportError::Cause::interrupted, "no answer");
    return response;
  };
  EXPECT_EQ(error_from([&] { store_value(document, "landed"); }).kind(), ErrorKind::transient);
  int calls = 0;
  http.hook = [&](const HttpRequest& request) {
    return ++calls % 2 == 1 ? HttpResponse{429} : curl.send(request);
  };
  store_value(document, "still ours");
  EXPECT_EQ(repository.read("lab").data, Value("still ours"));

  http.hook = [&](const HttpRequest& request) {
    return request.method == "DELETE" ? HttpResponse{503} : curl.send(request);
  };
  document.edit([](Value& data) { data = nullptr; });
  EXPECT_EQ(error_from([&] { document.release(); }).kind(), ErrorKind::transient);
  behave();
  EXPECT_THAT(repository.clusters(), IsEmpty());
  const Duration before = clock.elapsed();
  EXPECT_TRUE(Document(repository, clock, "lab", bo).get().is_null());
  EXPECT_GT(clock.elapsed() - before, 25s) << "the DELETE might have been on its way";
  EXPECT_THAT(bucket()->list(""), IsEmpty());
}

TEST_F(OnMinio, TheProbeRefusesAStoreThatCannotLock) {
  // The conditions are signed, so they can only be dropped by signing again.
  const auto without = [&](const HttpRequest& request, const std::string& header) {
    HttpRequest copy = request;
    std::erase_if(copy.headers, [&](const auto& each) {
      return each.first == header || !each.first.starts_with("If-");
    });
    s3::sign(copy, {Secret(minio.options().access_key), Secret(minio.options().secret_key)},
             minio.options().region, clock.now());
    return curl.send(copy);
  };
  for (const std::string header : {"If-None-Match", "If-Match"}) {
    http.hook = [&](const HttpRequest& request) { return without(request, header); };
    EXPECT_THAT(error_from([&] { store()->write("lab", "x", std::nullopt); }).what(),
                HasSubstr("cannot hold shared state: it ignores " + header));
  }
  http.hook = [&](const HttpRequest& request) {
    return request.method == "PUT" ? HttpResponse{501} : curl.send(request);
  };
  EXPECT_THAT(error_from([&] { store()->write("lab", "x", std::nullopt); }).what(),
              HasSubstr("does not implement conditional writes"));
  EXPECT_THAT(bucket()->list(""), IsEmpty());

  http.hook = [&](const HttpRequest& request) {
    const bool is_quoted = contains(find_header(request.headers, "If-Match"), "\"");
    return is_quoted ? HttpResponse{412} : curl.send(request);
  };
  check_swapping(*store());
}

TEST(S3Store, TakesNothingButTheStoresOwnWordForMissing) {
  ManualClock clock;
  const struct {
    HttpResponse reply;
    ErrorKind kind;
    int calls;
  } cases[] = {
      {{404, "", {}, "<html>Not Found</html>"}, ErrorKind::failed, 1},
      {{200, "", {}, "<html>Console</html>"}, ErrorKind::failed, 1},
      {{403, "", {}, "<Error><Code>AccessDenied</Code></Error>"}, ErrorKind::failed, 1},
      {{503, "", {}, "<Error><Code>SlowDown</Code></Error>"}, ErrorKind::transient, 4},
      {{429, "", {{"Retry-After", "86400"}}, ""}, ErrorKind::transient, 4},
  };
  for (const auto& c : cases) {
    int calls = 0;
    test::HookedTransport http([&](const HttpRequest& /*any*/) { return ++calls, c.reply; });
    S3Store store(
        std::make_unique<s3::Bucket>(s3::Settings{"https://s3.test", "r", {}}, "b", http, clock),
        "", clock);
    EXPECT_EQ(error_from([&] { store.read("lab"); }).kind(), c.kind) << c.reply.status;
    EXPECT_EQ(calls, c.calls);
    EXPECT_THAT(error_from([&] { store.list(); }).what(), HasSubstr("https://s3.test/b/"));
  }
  EXPECT_LT(clock.elapsed(), 2min);
}

TEST(S3Store, ListsEveryPageAndReadsWithoutWriting) {
  ManualClock clock;
  test::HookedTransport http([](const HttpRequest& request) {
    EXPECT_EQ(request.method, "GET");
    const bool is_second = contains(request.url, "?continuation-token=a%2F%26b&delimiter=");
    return HttpResponse{
        .body = is_second ? "<ListBucketResult><Contents><Key>b.state</Key><Size>900</Size>"
                            "</Contents><IsTruncated>false</IsTruncated></ListBucketResult>"
                          : "<ListBucketResult><Contents><Key>a.state</Key><Size>900</Size>"
                            "</Contents><IsTruncated>true</IsTruncated><NextContinuationToken>"
                            "a&#x2F;&amp;b</NextContinuationToken></ListBucketResult>"};
  });
  S3Store store(
      std::make_unique<s3::Bucket>(s3::Settings{"https://s3.test", "r", {}}, "b", http, clock), "",
      clock);
  EXPECT_THAT(store.list(), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace slipway::state

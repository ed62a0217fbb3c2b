#include "lab/kube/real/watches.hpp"

#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "lab/process/http_client.hpp"

namespace slipway::lab::kube::real {
namespace {

constexpr const char* metadata_only =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

}  // namespace

Watches::~Watches() {
  is_stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
}

std::uint64_t Watches::count(const std::string& api_version, const std::string& plural) {
  if (plural.empty()) return total_;
  const std::string path =
      (contains(api_version, "/") ? "/apis/" : "/api/") + api_version + "/" + plural;
  const std::lock_guard lock(mutex_);
  if (!counts_.contains(path)) {
    threads_.emplace_back(&Watches::follow, this, path, metadata_only,
                          [this, path](std::string_view /*event*/) {
                            const std::lock_guard counting(mutex_);
                            ++counts_[path];
                            ++total_;
                          });
  }
  return counts_[path];
}

NodeNews Watches::take_node_news() {
  const std::lock_guard lock(mutex_);
  if (!news_) {
    const Listener listener = std::bind_front(&Watches::note_node_event, this);
    threads_.emplace_back(&Watches::follow, this, "/api/v1/nodes", metadata_only, listener);
    threads_.emplace_back(&Watches::follow, this, "/api/v1/pods", "application/json", listener);
  }
  return std::exchange(news_, NodeNews()).value_or(NodeNews());
}

void Watches::note_node_event(std::string_view event) {
  const Value parsed = event.empty() ? Value() : try_parse_json(event);
  const Value& object = parsed["object"];
  const Ref ref = Ref::of(object);
  const std::lock_guard lock(mutex_);
  if (ref.name.empty()) {
    news_->is_general = true;
  } else if (ref.kind == "Pod") {
    news_->nodes[object["spec"]["nodeName"].text()].insert(ref);
  } else {
    news_->nodes.try_emplace(ref.name);
  }
}

void Watches::follow(const std::string& path, const char* accept, const Listener& listener) {
  const HttpRequest request{.url = server_ + path + "?watch=true",
                            .headers = {{"Accept", accept}},
                            .tls = tls_,
                            .timeout = 1h};
  while (!is_stopping_) {
    std::string unread;
    bool has_begun = false;
    try {
      HttpClient().stream(request, [&](std::string_view piece) {
        // A new stream repeats what exists, but not what was deleted before it began.
        if (!piece.empty() && !std::exchange(has_begun, true)) listener({});
        unread += piece;
        for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos;) {
          listener(std::string_view(unread).substr(0, end));
          unread.erase(0, end + 1);
        }
        return !is_stopping_;
      });
    } catch (const Error&) {
      // The listener hears of it below.
    }
    listener({});
    for (int tenth = 0; tenth < 10 && !is_stopping_; ++tenth) SystemClock().sleep(100ms);
  }
}

}  // namespace slipway::lab::kube::real

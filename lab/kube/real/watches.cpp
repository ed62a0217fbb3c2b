#include "lab/kube/real/watches.hpp"

#include "base/text.hpp"
#include "lab/process/http_client.hpp"

namespace slipway::lab::kube::real {

Watches::~Watches() {
  is_stopping_ = true;
  for (auto& [path, watch] : watches_) watch.thread.join();
}

std::uint64_t Watches::count(const std::string& api_version, const std::string& plural) {
  if (plural.empty()) return total_;
  const std::string path =
      (contains(api_version, "/") ? "/apis/" : "/api/") + api_version + "/" + plural;
  const std::lock_guard lock(mutex_);
  Watch& watch = watches_[path];
  if (!watch.thread.joinable()) {
    watch.thread = std::thread([this, path, &watch] { follow(path, watch); });
  }
  return watch.changes;
}

// Only the fact of a change matters, so events are neither parsed nor asked for in full.
void Watches::follow(const std::string& path, Watch& watch) {
  const HttpRequest request{
      .url = server_ + path + "?watch=true",
      .headers = {{"Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}},
      .tls = tls_,
      .timeout = 1h};
  const auto note = [&] {
    ++watch.changes;
    ++total_;
  };
  while (!is_stopping_) {
    try {
      HttpClient().stream(request, [&](std::string_view piece) {
        if (!piece.empty()) note();
        return !is_stopping_;
      });
    } catch (const Error&) {
      // Whatever was missed is covered by counting a change below.
    }
    note();
    for (int tenth = 0; tenth < 10 && !is_stopping_; ++tenth) SystemClock().sleep(100ms);
  }
}

}  // namespace slipway::lab::kube::real

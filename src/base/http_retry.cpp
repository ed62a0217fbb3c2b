#include "base/http_retry.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway {
namespace {

constexpr int most_attempts = 4;
constexpr int too_many_requests = 429;
constexpr Duration first_pause = 200ms;
/// Short of a state lease, since the caller may be the one that renews it.
constexpr std::int64_t longest_pause_seconds = 10;

Duration pause_asked_by(const HttpResponse& response) {
  const auto seconds = parse_int(find_header(response.headers, "Retry-After")).value_or(0);
  return std::clamp<std::int64_t>(seconds, 0, longest_pause_seconds) * 1s;
}

}  // namespace

HttpResponse send_with_retries(HttpTransport& http, Clock& clock, const HttpRequest& request) {
  const bool is_read = request.method == "GET";
  const Duration start = clock.elapsed();
  Duration pause = first_pause;
  for (int attempt = 1; attempt < most_attempts; ++attempt, pause *= 2) {
    try {
      HttpResponse response = http.send(request);
      const bool may_repeat = response.status == too_many_requests ||
                              (is_read && kind_of_status(response.status) == ErrorKind::transient);
      if (!may_repeat) return response;
      clock.sleep(std::max(pause, pause_asked_by(response)));
    } catch (const TransportError& error) {
      const bool has_timed_out = clock.elapsed() - start >= request.timeout;
      if (!is_read || has_timed_out || error.cause() != TransportError::Cause::interrupted) throw;
      clock.sleep(pause);
    }
  }
  return http.send(request);
}

ErrorKind kind_of_status(int status) {
  const bool may_pass =
      status == 408 || status == too_many_requests || (status >= 500 && status != 501);
  return may_pass ? ErrorKind::transient : ErrorKind::failed;
}

}  // namespace slipway

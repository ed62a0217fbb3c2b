#include "cli/request_log.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::cli {

HttpResponse RequestLog::send(const HttpRequest& request) {
  const Duration started_at = outside_.clock.elapsed();
  const std::string line = request.method + " " + request.url.substr(0, request.url.find('?'));
  try {
    HttpResponse response = outside_.http.send(request);
    write(line, std::to_string(response.status), started_at);
    return response;
  } catch (const TransportError& error) {
    write(line, error.what(), started_at);
    throw;
  }
}

RpcResponse RequestLog::call(const RpcRequest& request) {
  const Duration started_at = outside_.clock.elapsed();
  RpcResponse response = outside_.rpc.call(request);
  write(fmt::format("gRPC {}:{}{}", request.host, request.port, request.method),
        fmt::format("code {}", static_cast<int>(response.code)), started_at);
  return response;
}

void RequestLog::write(const std::string& request, const std::string& result, Duration started_at) {
  const std::string line = fmt::format("{} -> {} ({})", printable(request), printable(result),
                                       format_duration(outside_.clock.elapsed() - started_at));
  const std::lock_guard lock(mutex_);
  stream_(stream_.paint(Colour::dim, line) + "\n");
}

}  // namespace slipway::cli

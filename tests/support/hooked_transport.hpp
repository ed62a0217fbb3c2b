#pragma once

#include <functional>
#include <utility>

#include "base/http.hpp"

namespace slipway::test {

/// A transport made of a function, to put a simulator or a fault in a client's way.
class HookedTransport final : public HttpTransport {
 public:
  using Hook = std::function<HttpResponse(const HttpRequest&)>;

  explicit HookedTransport(Hook first = {}) : hook(std::move(first)) {}
  HttpResponse send(const HttpRequest& request) override { return hook(request); }

  Hook hook;
};

}  // namespace slipway::test

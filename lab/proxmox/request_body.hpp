#pragma once

#include <memory>
#include <string>

#include "base/http.hpp"
#include "lab/proxmox/rules.hpp"

namespace slipway::lab::proxmox {

/// A refusal by the web server itself, whose body is not JSON.
class HttpRefusal : public ApiError {
 public:
  using ApiError::ApiError;
};

/// Throws HttpRefusal for what the web server refuses before it looks at who is calling.
void check_framing(const HttpRequest& request);

struct RequestBody {
  /// A repeated key's values are joined with NUL.
  Settings parameters;
  /// Null unless a file came with it.
  std::shared_ptr<const std::string> upload;
};

/// The body and the query, as pveproxy reads them.
RequestBody read_body(const HttpRequest& request, const std::string& query);

}  // namespace slipway::lab::proxmox

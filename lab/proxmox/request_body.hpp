#pragma once

#include "base/http.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {

/// A refusal by the web server itself, whose body is not JSON.
class HttpRefusal : public ApiError {
 public:
  using ApiError::ApiError;
};

/// Throws HttpRefusal for what the web server refuses before it looks at who is calling.
void check_framing(const HttpRequest& request);
/// Fills in the call's parameters and upload from the body and the query, as pveproxy reads them.
void read_parameters(Call& call, const HttpRequest& request, const std::string& query);

}  // namespace slipway::lab::proxmox

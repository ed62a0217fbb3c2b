#pragma once

// Ways in which a broken server, or a proxy in front of a good one, can spoil a reply.

#include <functional>
#include <map>
#include <random>
#include <string>

#include "base/http.hpp"
#include "base/rpc.hpp"

namespace slipway::test {

/// By name. No server would mean any of these, so none may be believed.
const std::map<std::string, std::function<void(HttpResponse&)>>& http_spoilers();
const std::map<std::string, std::function<void(RpcResponse&)>>& rpc_spoilers();

/// Changes one value somewhere in a JSON body, or one byte of any other. That may leave a reply
/// that is well formed and untrue.
void spoil_a_part(std::string& body, std::mt19937& random);

/// Equal for requests that differ only in numbers, names made at random, or their query.
std::string kind_of_call(const HttpRequest& request);
std::string kind_of_call(const RpcRequest& request);

}  // namespace slipway::test

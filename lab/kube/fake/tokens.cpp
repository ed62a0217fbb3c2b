#include "lab/kube/fake/tokens.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "lab/kube/objects.hpp"

namespace slipway::lab::kube::fake {

Value issue_token(const Store& store, const Value& account, Value request) {
  const Duration lifetime = request["spec"]["expirationSeconds"].to_int().value_or(3600) * 1s;
  const std::string expiry = format_time(store.clock().now() + lifetime);
  const Value claims = Value::map({{"namespace", namespace_of(account)},
                                   {"name", name_of(account)},
                                   {"uid", account["metadata"]["uid"]},
                                   {"expiry", expiry}});
  request.at("status")
      .set("token", base64_encode(to_json(claims)))
      .set("expirationTimestamp", expiry);
  return request;
}

std::optional<User> user_with_issued_token(const Store& store, const std::string& token) {
  const Value claims = try_parse_json(base64_decode(token).value_or(""));
  const std::string& ns = claims["namespace"].text();
  const Value* account = store.find(builtin("ServiceAccount"), ns, claims["name"].text());
  if (account == nullptr || (*account)["metadata"]["uid"] != claims["uid"] ||
      parse_time(claims["expiry"].text()).value_or(Time()) < store.clock().now()) {
    return std::nullopt;
  }
  return User{fmt::format("system:serviceaccount:{}:{}", ns, name_of(*account)),
              {"system:serviceaccounts", "system:serviceaccounts:" + ns}};
}

Value review_token(const Store& store, Value review) {
  const std::optional<User> user = user_with_token(store, review["spec"]["token"].text());
  if (!user) return review.set("status", Value::map({{"error", "invalid bearer token"}}));
  review.at("status")
      .set("authenticated", true)
      .set("user",
           Value::map({{"username", user->name}, {"groups", Value::strings(user->groups)}}));
  return review;
}

}  // namespace slipway::lab::kube::fake

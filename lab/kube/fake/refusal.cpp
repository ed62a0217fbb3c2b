#include "lab/kube/fake/refusal.hpp"

#include <fmt/core.h>

namespace slipway::lab::kube::fake {
namespace {

Value details_of(const Kind& kind, const std::string& name) {
  Value details = Value::map({{"kind", kind.plural}});
  if (!name.empty()) details.set("name", name);
  if (!kind.group().empty()) details.set("group", kind.group());
  return details;
}

}  // namespace

ApiReply Refusal::reply() const {
  Value body = Value::map({{"kind", "Status"},
                           {"apiVersion", "v1"},
                           {"metadata", Value::map()},
                           {"status", "Failure"},
                           {"message", what()},
                           {"code", status()}});
  if (!reason().empty()) body.set("reason", reason());
  if (!details_.is_null()) body.set("details", details_);
  return {status(), body};
}

Refusal bad_request(const std::string& message) { return {400, "BadRequest", message}; }

Refusal not_found(const Kind& kind, const std::string& name) {
  return {404, "NotFound", fmt::format(R"({} "{}" not found)", kind.resource(), name),
          details_of(kind, name)};
}

Refusal forbidden(const Kind& kind, const std::string& name, const std::string& why) {
  const std::string subject = kind.resource() + (name.empty() ? "" : " \"" + name + "\"");
  return {403, "Forbidden", fmt::format("{} is forbidden: {}", subject, why),
          details_of(kind, name)};
}

Refusal conflict(const Kind& kind, const std::string& name, const std::string& why) {
  return {
      409, "Conflict",
      fmt::format(R"(Operation cannot be fulfilled on {} "{}": {})", kind.resource(), name, why),
      details_of(kind, name)};
}

Refusal invalid(const Kind& kind, const std::string& name, const std::string& why) {
  const std::string group = kind.group().empty() ? "" : "." + kind.group();
  return {422, "Invalid", fmt::format(R"({}{} "{}" is invalid: {})", kind.name, group, name, why),
          details_of(kind, name).set("kind", kind.name)};
}

}  // namespace slipway::lab::kube::fake

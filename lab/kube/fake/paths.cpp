#include "lab/kube/fake/paths.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace slipway::lab::kube::fake {

Refusal no_such_path() {
  return {404, "NotFound", "the server could not find the requested resource"};
}

Refusal no_such_method() {
  return {405, "MethodNotAllowed",
          "the server does not allow this method on the requested resource"};
}

std::optional<Target> find_target(const std::vector<Kind>& kinds, const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  const std::ptrdiff_t prefix = path.starts_with("/api/") ? 3 : 4;
  if ((prefix == 4 && !path.starts_with("/apis/")) || std::ssize(parts) <= prefix) return {};
  const std::string api_version = prefix == 3 ? parts[2] : parts[2] + "/" + parts[3];
  parts.erase(parts.begin(), parts.begin() + prefix);
  std::string ns;
  if (parts.size() > 2 && parts[0] == "namespaces" && parts[2] != "status") {
    ns = percent_decode(parts[1]);
    parts.erase(parts.begin(), parts.begin() + 2);
  }
  const auto kind = std::ranges::find_if(kinds, [&](const Kind& candidate) {
    return candidate.plural == parts[0] && candidate.api_version == api_version;
  });
  if (kind == kinds.end() || parts.size() > 3) throw no_such_path();
  parts.resize(3);
  Target target{*kind, ns, percent_decode(parts[1]), parts[2]};
  const bool is_scoped = kind->is_namespaced ? !ns.empty() || target.name.empty() : ns.empty();
  const bool has_subresource =
      target.subresource.empty() || (target.subresource == "status" && kind->has_status) ||
      (target.subresource == "eviction" && kind->resource() == "pods") ||
      (target.subresource == "token" && kind->resource() == "serviceaccounts");
  if (!is_scoped || !has_subresource) throw no_such_path();
  return target;
}

std::string verb_of(const std::string& method, const Target& target) {
  const bool is_collection = target.name.empty();
  if (is_collection && method == "GET") return "list";
  if (is_collection || target.subresource == "eviction" || target.subresource == "token") {
    if (method != "POST" || (target.kind.is_namespaced && target.ns.empty()))
      throw no_such_method();
    return "create";
  }
  if (!is_one_of(method, {"GET", "PUT", "PATCH", "DELETE"})) throw no_such_method();
  return method == "PUT" ? "update" : to_lower(method);
}

}  // namespace slipway::lab::kube::fake

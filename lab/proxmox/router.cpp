#include <algorithm>

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

Routes build_routes(int major) {
  Routes all;
  for (const Routes& group :
       {access_routes(), agent_routes(major), clone_routes(), config_routes(), ha_routes(major),
        inventory_routes(), job_routes(), lifecycle_routes(), migrate_routes(), network_routes(),
        pool_routes(), power_routes(), snapshot_routes(), storage_routes(), task_routes(),
        transfer_routes(), user_routes()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  for (Route& route : all) {
    std::string words;
    if (contains(route.path, "{node}")) words += "node:!text#node ";
    if (contains(route.path, "{vmid}")) words += "vmid:!" + vmid_rule + " ";
    if (contains(route.path, "{storage}")) words += "storage:!text#storage ";
    route.rules = parse_rules(words + route.words, major);
  }
  return all;
}

/// Spares most routes the cost of match_path().
bool may_fit(const std::string& pattern, const std::vector<std::string>& parts) {
  return !parts.empty() && (pattern.ends_with('}') || pattern.ends_with(parts.back()));
}

/// The path's parameters, if it fits the route.
std::optional<Settings> match_path(const std::string& pattern, std::vector<std::string> parts) {
  const std::vector<std::string> wanted = split(pattern.substr(1), '/');
  // A volume's name may hold slashes.
  while (wanted.back() == "{volume}" && parts.size() > wanted.size()) {
    parts[parts.size() - 2] += "/" + parts.back();
    parts.pop_back();
  }
  if (parts.size() != wanted.size()) return std::nullopt;
  Settings found;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (wanted[index].starts_with('{')) {
      found[wanted[index].substr(1, wanted[index].size() - 2)] = parts[index];
    } else if (wanted[index] != parts[index]) {
      return std::nullopt;
    }
  }
  return found;
}

const Route& find_route(Call& call, const std::string& method, const std::string& path) {
  std::vector<std::string> parts = split(path, '/');
  std::erase(parts, "");
  for (const Route& route : routes(call.cluster.setup.major)) {
    if (route.method != method || !may_fit(route.path, parts)) continue;
    const auto found = match_path(route.path, parts);
    if (!found) continue;
    for (const auto& [key, value] : *found) {
      if (call.parameters.emplace(key, value).first->second == value) continue;
      reject(key, "duplicate parameter (already defined in URI) with conflicting values!");
    }
    return route;
  }
  throw ApiError(501, "Method '" + method + " " + path + "' not implemented");
}

/// Fills in the placeholder of an ACL path; nullopt when that parameter is absent, and "" when it
/// spoils the path. This comes before the parameters are checked.
std::optional<std::string> expand(const Call& call, const std::string& path) {
  const std::size_t open = path.find('{');
  if (open == std::string::npos) return path;
  const std::string key = path.substr(open + 1, path.size() - open - 2);
  if (key == "realm") {
    const std::string user = call.text("userid");
    if (const std::string why = format_problem("user", user); call.has("userid") && !why.empty())
      fail(why);
    return path.substr(0, open) + user.substr(user.rfind('@') + 1);
  }
  if (!call.has(key)) return std::nullopt;
  return matches("[[:alnum:]._/-]*", call.text(key)) ? path.substr(0, open) + call.text(key) : "";
}

bool passes(const Call& call, const std::string& test) {
  if (test == "self") return call.user == call.text("userid");
  const std::vector<std::string> words = split(test, ' ');
  const auto path = expand(call, words[0]);
  return path && !path->empty() &&
         std::ranges::all_of(split(words[1], '+'), [&](const std::string& privileges) {
           return call.may(*path, privileges);
         });
}

void check_gate(const Call& call, const std::string& gate) {
  if (call.is_root()) return;
  for (const std::string& clause : split(replace_all(gate, " and ", "\n"), '\n')) {
    const std::vector<std::string> tests = split(replace_all(clause, " or ", "\n"), '\n');
    if (std::ranges::any_of(tests, [&](const std::string& test) { return passes(call, test); })) {
      continue;
    }
    if (tests.size() > 1) forbid();
    const std::vector<std::string> words = split(clause, ' ');
    forbid(expand(call, words[0]).value_or(words[0]) + ", " + words[1]);
  }
}

void forward(Call& call, const Route& route) {
  if (!route.path.starts_with("/nodes/{node}")) return;
  if (call.text("node") == "localhost") call.parameters["node"] = call.connected_host;
  const std::string node = call.text("node");
  if (call.cluster.find_host(node) == nullptr) {
    fail("hostname lookup '" + node + "' failed - failed to get address info for: " + node +
         ": Name or service not known");
  }
  // An upload stays on the host that received it.
  if (route.path.ends_with("/upload")) return;
  if (!call.cluster.is_up(node)) throw ApiError(595, "No route to host");
  call.node = node;
}

}  // namespace

const Routes& routes(int major) {
  if (major == 8) {
    static const Routes eight = build_routes(8);
    return eight;
  }
  static const Routes nine = build_routes(9);
  return nine;
}

Value dispatch(Call& call, const std::string& method, const std::string& path) {
  const Route& route = find_route(call, method, path);
  check_gate(call, route.gate);
  forward(call, route);
  if (auto errors = check_settings(route.rules, call.parameters); !errors.empty()) {
    reject(std::move(errors));
  }
  call.require_root_for({"skiplock"});
  return route.handler(call);
}

}  // namespace slipway::lab::proxmox

#include "tests/support/pve_schema/pve_schema.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/pve_schema/values.hpp"

namespace slipway::test {
namespace {

using Problems = std::vector<std::string>;

struct Endpoint {
  const Value* methods = nullptr;
  PveArguments arguments;
};

/// A fixed segment wins over a parameter, as /cluster/ha/status does over a name.
Endpoint find_endpoint(const Value& schema, const std::string& path) {
  const std::vector<std::string> parts = split(path, '/');
  Endpoint best;
  for (const auto& [pattern, methods, mark] : schema.entries()) {
    const std::vector<std::string> wanted = split(pattern, '/');
    const bool takes_rest = wanted.back() == "{volume}";
    bool fits = takes_rest ? parts.size() >= wanted.size() : parts.size() == wanted.size();
    PveArguments arguments;
    for (std::size_t index = 0; fits && index < wanted.size(); ++index) {
      const std::string& segment = wanted[index];
      fits = segment.starts_with('{') ? !parts[index].empty() : segment == parts[index];
      if (segment.starts_with('{'))
        arguments[segment.substr(1, segment.size() - 2)] = {parts[index]};
    }
    if (fits && (best.methods == nullptr || arguments.size() < best.arguments.size())) {
      best = {&methods, arguments};
    }
  }
  return best;
}

void read_form(const std::string& text, PveArguments& arguments, Problems& problems) {
  for (const std::string& pair : split(text, '&')) {
    const std::vector<std::string> sides = split(pair, '=');
    if (sides.size() == 2 && !contains(pair, ";")) continue;
    problems.push_back(pair.substr(0, pair.find('=')) + ": has a raw ; or =, or no value");
  }
  for (const auto& [key, value] : decode_parameters(text)) arguments[key].push_back(value);
}

void read_json(const std::string& text, PveArguments& arguments, Problems& problems) {
  const Value object = try_parse_json(text);
  if (!object.is_map()) problems.emplace_back("the body is not a JSON object");
  for (const auto& [key, value, mark] : object.entries()) {
    if (value.is_map()) problems.push_back(key + ": is an object");
    if (value.is_list()) arguments[key] = value.to_strings();
    if (value.is_scalar()) arguments[key] = {value.text()};
    if (value.type() == Value::Type::boolean) arguments[key] = {value.is_true() ? "1" : "0"};
  }
}

/// The file's own bytes are not read.
void read_multipart(const HttpRequest& request, const std::string& type, PveArguments& arguments,
                    Problems& problems) {
  const std::size_t mark = type.find("boundary=");
  if (mark == std::string::npos || contains(type, "\"")) {
    problems.emplace_back("the multipart boundary is missing or quoted");
    return;
  }
  const std::string delimiter = "--" + type.substr(mark + 9);
  const std::string opening = delimiter + "\r\nContent-Disposition: form-data; name=\"";
  std::string_view rest = request.body;
  const auto take_until = [&](std::string_view end) {
    const std::string taken(rest.substr(0, rest.find(end)));
    rest.remove_prefix(std::min(rest.size(), taken.size() + end.size()));
    return taken;
  };
  std::string order;
  while (rest.starts_with(opening)) {
    take_until(opening);
    const std::string name = take_until("\"");
    order += name + " ";
    if (rest.starts_with("; filename=\"")) {
      take_until("\"");
      arguments[name].push_back(take_until("\""));
      break;
    }
    take_until("\r\n\r\n");
    arguments[name].push_back(take_until("\r\n"));
  }
  if (order != "content filename " && order != "content checksum-algorithm checksum filename ") {
    problems.push_back("the parts are not in the order that Proxmox reads them: " + order);
  }
  if (!contains(std::string(rest) + request.body_tail, "\r\n" + delimiter + "--")) {
    problems.emplace_back("the closing boundary is missing");
  }
}

void read_body(const HttpRequest& request, PveArguments& arguments, Problems& problems) {
  if (request.body.empty() && request.body_file.empty()) return;
  const std::string type = find_header(request.headers, "Content-Type");
  if (request.method != "POST" && request.method != "PUT") {
    problems.emplace_back("this method takes no body");
  } else if (type.starts_with("multipart/form-data")) {
    read_multipart(request, type, arguments, problems);
  } else if (type.starts_with("application/json")) {
    read_json(request.body, arguments, problems);
  } else if (type.empty() || type.starts_with("application/x-www-form-urlencoded")) {
    read_form(request.body, arguments, problems);
  } else {
    problems.push_back("the content type " + type + " is not accepted");
  }
}

Problems check_call(int major, const HttpRequest& request, const std::string& path,
                    const std::string& query) {
  Endpoint endpoint = find_endpoint(pve_schema(major), path);
  if (endpoint.methods == nullptr)
    return pve_schema_omits(path) ? Problems() : Problems{"no such path"};
  const Value& method = (*endpoint.methods)[request.method];
  if (method.is_null()) return {"no such method"};
  Problems problems;
  if (!method["allowtoken"].is_true() &&
      find_header(request.headers, "Authorization").starts_with("PVEAPIToken")) {
    problems.emplace_back("not open to API tokens");
  }
  read_form(query, endpoint.arguments, problems);
  read_body(request, endpoint.arguments, problems);
  const Value& parameters = method["parameters"];
  const Problems more = check_pve_arguments(parameters["properties"], endpoint.arguments,
                                            parameters["additionalProperties"].is_true());
  problems.insert(problems.end(), more.begin(), more.end());
  return problems;
}

Value load(int major) {
  return parse_json(read_file(upstream_path("proxmox/pve" + std::to_string(major) + "-api.json")));
}

}  // namespace

const Value& pve_schema(int major) {
  if (major == 8) {
    static const Value eight = load(8);
    return eight;
  }
  if (major != 9) throw Error("there is no schema of Proxmox VE " + std::to_string(major));
  static const Value nine = load(9);
  return nine;
}

bool pve_schema_omits(const std::string& path) {
  return path == "/cluster/backup" || path.starts_with("/cluster/replication") ||
         path.ends_with("/capabilities/qemu/cpu") || path.ends_with("/mdev");
}

std::vector<std::string> pve_schema_violations(int major, const HttpRequest& request) {
  constexpr std::string_view root = "/api2/json";
  const auto url = Url::parse(request.url);
  if (!url || !url->path.starts_with(root)) {
    return {request.method + " " + request.url + ": not a URL under /api2/json"};
  }
  const std::string path = percent_decode(url->path.substr(root.size()));
  Problems problems = check_call(major, request, path, url->query);
  for (std::string& problem : problems) problem.insert(0, request.method + " " + path + ": ");
  return problems;
}

}  // namespace slipway::test

#include "catalog/catalog.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "base/yaml.hpp"
#include "catalog/pattern.hpp"

namespace slipway::catalog {
namespace {

struct DataFile {
  const char* name;
  const char* text;
};

std::vector<Entry> parse_all() {
  const std::vector<DataFile> files = {
#include "catalog_files.inc"
  };
  std::vector<Entry> all;
  all.reserve(files.size());
  for (const DataFile& file : files) all.push_back(parse_entry(file.name, file.text));
  std::ranges::sort(all, {}, &Entry::name);
  return all;
}

}  // namespace

Entry parse_entry(const std::string& name, std::string_view text) {
  const std::string file = fmt::format("catalog/{}.yaml", name);
  Value data = parse_yaml(text, {.file = file});
  const auto take = [&](std::string_view key) {
    Value value = data[key];
    data.erase(key);
    return value;
  };
  const auto require = [&](std::string_view key) {
    if (data[key].text().empty()) throw Error(fmt::format("{}: \"{}\" is missing", file, key));
    return take(key).text();
  };

  Entry entry;
  entry.name = name;
  entry.summary = require("summary");
  entry.version = require("version");
  entry.namespace_name = require("namespace");
  entry.fixed_namespace = take("fixedNamespace").is_true();
  entry.pod_security = take("podSecurity").text();
  entry.provides = take("provides").to_strings();
  entry.keys = take("keys");
  for (const Value::Entry& key : entry.keys.entries()) {
    for (const std::string& capability : key.value["provides"].to_strings())
      entry.provides_with_key[capability] = key.key;
  }
  entry.crd_groups = take("crdGroups").to_strings();
  if (is_one_of("ingress", entry.provides)) {
    entry.ingress_class = require("ingressClass");
    // Or a service that has no login of its own would be open to all.
    entry.ingress_login = take("ingressLogin");
    if (entry.ingress_login["annotations"].empty())
      throw Error(fmt::format(R"({}: "ingressLogin" is missing)", file));
  }
  if (is_one_of("address-pool", entry.provides) || entry.provides_with_key.contains("address-pool"))
    entry.address_annotation = require("addressAnnotation");
  entry.retired = take("retired").is_true();
  entry.bootstrap = take("bootstrap").is_true();
  entry.storage = take("storage").is_true();
  entry.keep = take("keep").is_true() || entry.bootstrap || entry.storage;
  if (const auto minutes = take("timeoutMinutes").to_int()) entry.timeout = 1min * *minutes;
  entry.only_definitions = take("onlyDefinitions").is_true();
  entry.bootstrap = entry.bootstrap || entry.only_definitions;
  entry.kubernetes = take("kubernetes");
  entry.least_node = take("leastNode");
  entry.nodes = take("nodes");
  entry.placeable =
      contains(to_json(data["charts"]) + to_json(data["objects"]), "$placement.select");

  const std::vector<std::string> parts = {
      "needs",           "after",    "checks",   "charts",      "secrets",     "config",
      "configReady",     "monitors", "services", "credentials", "adjustments", "proxmoxRole",
      "proxmoxStorages", "objects",  "ready",    "gateway"};
  for (const Value::Entry& part : data.entries()) {
    if (!is_one_of(part.key, parts)) {
      throw Error(fmt::format("{}:{}: unknown key \"{}\"", file, part.key_mark.line, part.key));
    }
  }
  if (data["charts"].empty() == data["objects"].empty())
    throw Error(fmt::format(R"({}: it needs either "charts" or "objects")", file));
  entry.definition = std::move(data);
  return entry;
}

KubernetesRange Entry::range_of(const std::string& chart_version) const {
  const Value range = expand(kubernetes, Value::map({{"version", chart_version}}));
  // A later version may well have learnt a later Kubernetes.
  const bool is_known = Version::parse(chart_version) <= Version::parse(version);
  const auto minor = [&](const char* key, bool counts) {
    return counts && range.contains(key) ? std::optional(static_cast<int>(range[key].as_int()))
                                         : std::nullopt;
  };
  return {minor("oldest", true), minor("newest", is_known), minor("oldestTested", true),
          minor("newestTested", is_known)};
}

const std::vector<Entry>& entries() {
  static const std::vector<Entry> all = parse_all();
  return all;
}

const Entry* find(std::string_view name) {
  const auto found = std::ranges::find(entries(), name, &Entry::name);
  return found == entries().end() ? nullptr : &*found;
}

std::vector<std::string> known_names() {
  std::vector<std::string> names = mapped(entries(), &Entry::name);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> providers_of(std::string_view capability) {
  std::vector<std::string> names;
  for (const Entry& entry : entries()) {
    if (is_one_of(capability, entry.provides) || is_one_of(capability, entry.crd_groups)) {
      names.push_back(entry.name);
    }
  }
  for (const Entry& entry : entries()) {
    if (entry.provides_with_key.contains(std::string(capability))) names.push_back(entry.name);
  }
  return names;
}

}  // namespace slipway::catalog

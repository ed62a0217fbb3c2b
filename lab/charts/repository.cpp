#include "lab/charts/repository.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/version.hpp"
#include "base/yaml.hpp"

namespace slipway::lab::charts {
namespace {

constexpr const char* manifest_type = "application/vnd.oci.image.manifest.v1+json";

std::string without_slash(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url;
}

Url served_at(const std::string& repository) {
  Url url = Url::parse(replace_all(repository, "oci://", "https://")).value_or(Url{});
  // Clients of Docker Hub dial another name than the one that they are given.
  if (url.host == "docker.io") url.host.insert(0, "registry-1.");
  return url;
}

/// The version itself, or for a range such as `^6.1` or `6.x` the first one in it.
std::string lowest_of(const std::string& range) {
  if (Version::parse(range)) return range;
  const std::size_t start = std::min(range.find_first_of("0123456789"), range.size());
  std::vector<std::string> parts =
      split(range.substr(start, range.find_first_of(" ,|", start) - start), '.');
  parts.resize(3);
  for (std::string& part : parts) part = std::to_string(parse_int(part).value_or(0));
  return join(parts, ".");
}

HttpResponse content(const char* type, std::string body) {
  const std::string digest = "sha256:" + sha256_hex(body);
  return {200, "OK", {{"Content-Type", type}, {"Docker-Content-Digest", digest}}, std::move(body)};
}

HttpResponse registry_error(const char* code, const char* message) {
  const Value error = Value::map({{"code", code}, {"message", message}});
  return {404,
          "Not Found",
          {{"Content-Type", "application/json"}},
          to_json(Value::map({{"errors", Value::list({error})}}))};
}

Value descriptor(const char* type, const std::string& bytes) {
  return Value::map(
      {{"mediaType", type}, {"digest", "sha256:" + sha256_hex(bytes)}, {"size", bytes.size()}});
}

/// `path` is what follows the chart's name, as in "manifests/1.2.3".
HttpResponse from_registry(const std::string& name, const std::map<std::string, Chart>& versions,
                           const std::string& path) {
  Value tags = Value::list();
  for (const auto& [version, chart] : versions) {
    const std::string tag = replace_all(version, "+", "_");
    tags.push(tag);
    if (path == "tags/list") continue;
    const std::string config = to_json(chart.metadata());
    const std::string layer = chart.archive();
    const std::string manifest = to_json(Value::map(
        {{"schemaVersion", 2},
         {"mediaType", manifest_type},
         {"config", descriptor("application/vnd.cncf.helm.config.v1+json", config)},
         {"layers", Value::list({descriptor("application/vnd.cncf.helm.chart.content.v1.tar+gzip",
                                            layer)})}}));
    if (path == "manifests/" + tag || path == "manifests/sha256:" + sha256_hex(manifest)) {
      return content(manifest_type, manifest);
    }
    for (const std::string& blob : {config, layer}) {
      if (path == "blobs/sha256:" + sha256_hex(blob)) {
        return content("application/octet-stream", blob);
      }
    }
  }
  if (path != "tags/list") return registry_error("MANIFEST_UNKNOWN", "manifest unknown");
  return content("application/json", to_json(Value::map({{"name", name}, {"tags", tags}})));
}

HttpResponse from_index(const std::map<std::string, std::map<std::string, Chart>>& index,
                        const std::string& file) {
  Value entries = Value::map();
  for (const auto& [name, versions] : index) {
    for (const auto& [version, chart] : versions) {
      const std::string archive = fmt::format("{}-{}.tgz", name, version);
      if (file == archive) return content("application/gzip", chart.archive());
      entries.at(name).push(chart.metadata().set("urls", Value::list({archive})));
    }
  }
  if (file != "index.yaml") return {404, "Not Found"};
  return content("text/yaml", to_yaml(Value::map({{"apiVersion", "v1"}, {"entries", entries}})));
}

}  // namespace

void Repositories::publish(const Value& fleet) {
  const std::lock_guard lock(mutex_);
  const auto add = [&](const Value& repository, const std::string& name, const Value& version) {
    if (version.text().empty()) return;
    Chart chart{name, lowest_of(version.text())};
    if (real_.contains(name)) {
      chart.real = real_.at(name);
      chart.version = chart.metadata()["version"].text();
    }
    publishers_[without_slash(repository.text())][name].emplace(chart.version, chart);
  };
  for (const auto& [name, header] : known_charts()) {
    add(header["repository"], name, header["version"]);
    for (const Value& version : header["earlier"].items()) add(header["repository"], name, version);
  }
  for (const Value::Entry& cluster : fleet["clusters"].entries()) {
    for (const Value::Entry& component : cluster.value["components"].entries()) {
      const Value& own = component.value["chart"];
      add(own["repo"], own["name"].text(), own["version"]);
      for (const auto& [name, header] : known_charts()) {
        if (!own.empty() || !is_one_of(component.key, header["components"].to_strings())) continue;
        add(header["repository"], name, component.value["version"]);
      }
    }
  }
  const std::string& mirror = fleet["mirrors"]["charts"].text();
  is_offline_ = !mirror.empty();
  if (is_offline_) mirrors_.insert(without_slash(mirror));
}

void Repositories::replace(const std::string& name, const std::string& path) {
  auto chart = std::make_shared<const RealChart>(RealChart::read(path));
  if (chart->metadata["name"] != name) {
    throw Error(ErrorKind::bad_input, fmt::format("{} holds the chart {}, not {}", path,
                                                  chart->metadata["name"].text(), name));
  }
  const std::lock_guard lock(mutex_);
  real_[name] = std::move(chart);
}

void Repositories::add_mirror(const std::string& url) {
  const std::lock_guard lock(mutex_);
  mirrors_.insert(without_slash(url));
}

std::map<std::string, Repositories::Index> Repositories::indexes() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Index> all;
  if (!is_offline_) all = publishers_;
  for (const std::string& mirror : mirrors_) {
    for (const auto& [url, index] : publishers_) {
      for (const auto& [name, versions] : index) {
        all[mirror][name].insert(versions.begin(), versions.end());
      }
    }
  }
  return all;
}

std::set<std::string> Repositories::origins() const {
  std::set<std::string> found;
  for (const auto& [url, index] : indexes()) found.insert(served_at(url).origin());
  return found;
}

HttpResponse Repositories::handle(const HttpRequest& request) const {
  const Url asked = Url::parse(request.url).value_or(Url{});
  const std::string path = percent_decode(asked.path);
  for (const auto& [url, index] : indexes()) {
    const Url home = served_at(url);
    if (to_lower(home.host) != to_lower(asked.host)) continue;
    if (!url.starts_with("oci://")) {
      const std::size_t slash = path.rfind('/');
      if (without_slash(path.substr(0, slash)) != without_slash(home.path)) continue;
      return from_index(index, path.substr(slash + 1));
    }
    if (path == "/v2/") return content("application/json", "{}");
    for (const auto& [name, versions] : index) {
      const std::string prefix = fmt::format("/v2{}/{}/", without_slash(home.path), name);
      if (path.starts_with(prefix))
        return from_registry(name, versions, path.substr(prefix.size()));
    }
  }
  if (path.starts_with("/v2/")) return registry_error("NAME_UNKNOWN", "repository name not known");
  return {404, "Not Found"};
}

Chart Repositories::find(const std::string& repository, const std::string& name,
                         const std::string& version) const {
  const std::map<std::string, Index> all = indexes();
  const auto index = all.find(without_slash(repository));
  if (index == all.end()) {
    throw Error(fmt::format(
        R"(looks like "{}" is not a valid chart repository or cannot be reached)", repository));
  }
  const auto versions = index->second.find(name);
  if (versions != index->second.end()) {
    if (versions->second.contains(lowest_of(version)))
      return versions->second.at(lowest_of(version));
    if (version.empty() || version == "*") return versions->second.rbegin()->second;
  }
  throw Error(fmt::format(R"(chart "{}" version "{}" not found in {} repository)", name, version,
                          repository));
}

}  // namespace slipway::lab::charts

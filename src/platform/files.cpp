// The folders that components name.

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/yaml.hpp"
#include "platform/steps.hpp"

namespace slipway::platform {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_manifest_bytes = std::size_t{16} << 20;
/// A ConfigMap holds 1 MiB.
constexpr std::size_t max_dashboard_bytes = 1'000'000;
const std::vector<std::string> manifest_extensions = {".yaml", ".yml", ".json"};
const std::vector<std::string> dashboard_extensions = {".json"};

/// Sorted, from every depth, without hidden ones.
std::vector<fs::path> files_in(const Path& folder, const std::vector<std::string>& extensions,
                               Problems& problems) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder.resolved, error), end; !error && at != end;
       at.increment(error)) {
    if (at->path().filename().string().starts_with('.')) {
      at.disable_recursion_pending();
    } else if (is_one_of(at->path().extension().string(), extensions)) {
      files.push_back(at->path());
    }
  }
  // The loader has said so.
  if (error == std::errc::no_such_file_or_directory) return files;
  if (error) {
    problems.add(folder.mark,
                 fmt::format("cannot read the folder {}: {}", folder.written, error.message()),
                 "a path is relative to the fleet file");
  } else if (files.empty()) {
    problems.add(folder.mark,
                 fmt::format("{} holds no {} file", folder.written, extensions.front()),
                 "add one, or remove this key");
  }
  std::ranges::sort(files);
  return files;
}

class ManifestReader {
 public:
  explicit ManifestReader(Problems& problems) : problems_(problems) {}

  void add(const std::string& file, const Value& object) {
    const std::string& kind = object["kind"].text();
    const std::string& api_version = object["apiVersion"].text();
    const Value& metadata = object["metadata"];
    const auto refuse = [&](std::string problem, std::string hint) {
      problems_.add({file, object.mark(), std::move(problem), std::move(hint)});
    };
    if (kind == "List") {
      for (const Value& item : object["items"].items()) add(file, item);
    } else if (api_version.starts_with("kustomize.config.k8s.io/")) {
      refuse("\"manifests\" takes plain objects, not a kustomization",
             "use a \"git\" component, which the engine builds");
    } else if (kind.empty() || api_version.empty() || metadata["name"].text().empty()) {
      refuse("this is not a Kubernetes object", "it needs apiVersion, kind and metadata.name");
    } else if (!is_well_formed(object)) {
      refuse(fmt::format("the metadata or spec of this {} is not a map", printable(kind)),
             "check its indentation");
    } else if (api_version == "v1" && kind == "Secret" &&
               !(object["data"].empty() && object["stringData"].empty())) {
      refuse("slipway puts no Secret's content in git",
             "give its keys as references, under the component's \"secrets\"");
    } else if (!seen_
                    .insert(join({api_version.substr(0, api_version.find('/')), kind,
                                  metadata["namespace"].text(), metadata["name"].text()},
                                 " "))
                    .second) {
      refuse(fmt::format("a second {} named \"{}\"", printable(kind),
                         printable(metadata["name"].text())),
             "remove or rename one");
    } else {
      objects_.push_back(object);
    }
  }

  std::vector<Value> take() { return std::move(objects_); }

 private:
  /// The parts that slipway may add to.
  static bool is_well_formed(const Value& object) {
    const auto map_or_null = [](const Value& value) { return value.is_map() || value.is_null(); };
    return map_or_null(object["metadata"]["annotations"]) &&
           map_or_null(object["metadata"]["labels"]) &&
           (object["kind"].text() != "Service" || map_or_null(object["spec"]));
  }

  Problems& problems_;
  std::set<std::string> seen_;
  std::vector<Value> objects_;
};

std::string object_name_for(const fs::path& file) {
  std::string name;
  for (const char c : to_lower(file.stem().string())) {
    const bool plain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (plain || (!name.empty() && !name.ends_with('-'))) name += plain ? c : '-';
  }
  name = name.substr(0, 200);
  if (name.ends_with('-')) name.pop_back();
  return name;
}

}  // namespace

std::vector<Value> read_manifests(const Path& folder, Problems& problems) {
  ManifestReader reader(problems);
  for (const fs::path& path : files_in(folder, manifest_extensions, problems)) {
    const std::string file = path.string();
    try {
      const std::string text = read_text_file(file, max_manifest_bytes);
      for (const Value& object : parse_yaml_documents(text, {.file = file})) {
        reader.add(file, object);
      }
    } catch (const InputError& error) {
      for (const Diagnostic& diagnostic : error.diagnostics()) problems.add(diagnostic);
    } catch (const Error& error) {
      problems.add(folder.mark, error.what(), "fix or remove that file");
    }
  }
  return reader.take();
}

Value read_dashboards(const Path& folder, Problems& problems) {
  Value dashboards = Value::list();
  std::set<std::string> names;
  for (const fs::path& path : files_in(folder, dashboard_extensions, problems)) {
    const std::string name = object_name_for(path);
    try {
      const std::string text = read_text_file(path.string(), max_dashboard_bytes);
      if (!try_parse_json(text).is_map()) throw Error(path.string() + " is not a JSON object");
      if (name.empty() || !names.insert(name).second) {
        throw Error(path.string() + " needs a name that its letters and digits alone make unique");
      }
      dashboards.push(Value::map({{"name", name}, {"file", name + ".json"}, {"text", text}}));
    } catch (const InputError& error) {
      problems.add(error.diagnostics().front());
    } catch (const Error& error) {
      problems.add(folder.mark, error.what(), "fix or remove that file");
    }
  }
  return dashboards;
}

std::vector<std::string> files_in_folders(const Fleet& fleet, const Component& component) {
  Problems reported_already(fleet.source);
  std::vector<std::string> files;
  for (const auto& [folder, extensions] : {std::pair(component.manifests, manifest_extensions),
                                           std::pair(component.dashboards, dashboard_extensions)}) {
    if (!folder) continue;
    for (const fs::path& file : files_in(*folder, extensions, reported_already))
      files.push_back(file.string());
  }
  return files;
}

}  // namespace slipway::platform

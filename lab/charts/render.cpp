#include "lab/charts/render.hpp"

#include <algorithm>
#include <fstream>
#include <mutex>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/process/tools.hpp"

namespace slipway::lab::charts {
namespace {

std::vector<Value> run_on(const Files& files, std::vector<std::string> arguments,
                          const std::string& input) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<Value>> results;
  std::string key = sha256(join(arguments, "\n")) + sha256(input);
  for (const auto& [path, text] : files) key = sha256(key + sha256(path) + text);
  if (const std::lock_guard lock(mutex); results.contains(key)) return results.at(key);

  const TempDir scratch;
  const std::string folder = scratch / "files";
  for (const auto& [path, text] : files) {
    if (contains("/" + path, "/../")) continue;
    make_directories(parent_path(folder + "/" + path));
    std::ofstream(folder + "/" + path, std::ios::binary) << text;
  }
  arguments[0] = find_tool(arguments[0]);
  const CommandResult result = run({.arguments = std::move(arguments),
                                    .environment = {{"HOME", scratch.path()},
                                                    {"XDG_CACHE_HOME", scratch.path()},
                                                    {"KUBECONFIG", "/dev/null"},
                                                    {"GIT_ALLOW_PROTOCOL", "file"}},
                                    .directory = folder,
                                    .input = input});
  if (result.status != 0) throw Error(printable(trim(result.err)));
  std::vector<Value> objects = parse_yaml_documents(result.out);
  const std::lock_guard lock(mutex);
  return results[key] = std::move(objects);
}

std::vector<std::string> helm_arguments(const std::string& chart, const Release& release) {
  std::vector<std::string> arguments = {"helm",
                                        "template",
                                        "--skip-tests",
                                        "--values=-",
                                        "--name-template=" + release.name,
                                        "--namespace=" + release.ns,
                                        "./" + chart};
  if (!release.kubernetes_version.empty()) {
    arguments.push_back("--kube-version=" + release.kubernetes_version);
  }
  return arguments;
}

/// Kustomize would download whatever is a URL.
void refuse_downloads(const Value& settings) {
  if (settings.text().starts_with("http://") || settings.text().starts_with("https://")) {
    throw Error("the lab cannot fetch " + printable(settings.text()));
  }
  for (const Value& item : settings.items()) refuse_downloads(item);
  for (const Value::Entry& entry : settings.entries()) {
    if (!is_one_of(entry.key, {"commonAnnotations", "literals"})) refuse_downloads(entry.value);
  }
}

}  // namespace

std::vector<Value> render(const Chart& chart, const Release& release) {
  return run_on({{"chart.tgz", chart.archive()}}, helm_arguments("chart.tgz", release),
                release.values);
}

std::vector<Value> render(const Files& files, const std::string& folder, const Release& release) {
  std::vector<std::string> arguments = helm_arguments(folder, release);
  arguments.emplace_back("--include-crds");
  return run_on(files, arguments, release.values);
}

std::vector<Value> kustomize(const Files& files, const std::string& folder) {
  for (const auto& [path, text] : files) {
    if (contains(to_lower(path.substr(path.rfind('/') + 1)), "kustomization")) {
      for (const Value& document : parse_yaml_documents(text)) refuse_downloads(document);
    }
  }
  return run_on(files, {"kubectl", "kustomize", "./" + folder}, "");
}

}  // namespace slipway::lab::charts

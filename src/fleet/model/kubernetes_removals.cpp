#include "fleet/model/kubernetes_removals.hpp"

#include <map>

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::fleet {
namespace {

/// By what they are, then by name: the minor.
using Removals = std::map<std::string, std::map<std::string, int>>;

const Removals& removals() {
  static const Removals all = [] {
    const std::pair<const char*, const char*> files[] = {
#include "kubernetes_removals.inc"
    };
    Removals read;
    for (const std::string& line : split(files[0].second, '\n')) {
      if (line.starts_with('#')) continue;
      const std::vector<std::string> words = split(line, ' ');
      for (std::size_t index = 2; index < words.size(); ++index)
        read[words[1]][words[index]] = std::stoi(words[0]);
    }
    return read;
  }();
  return all;
}

/// The minor that made that change, if this Kubernetes has it.
std::optional<int> changed_in(const Version& kubernetes, const std::string& what,
                              const std::string& name) {
  const auto names = removals().find(what);
  if (names == removals().end() || !names->second.contains(name)) return std::nullopt;
  const int minor = names->second.at(name);
  return minor <= kubernetes.minor ? std::optional(minor) : std::nullopt;
}

std::optional<std::string> why_gate_is_refused(const Version& kubernetes,
                                               const std::string& setting) {
  const std::string name(trim(setting.substr(0, setting.find('='))));
  if (const auto minor = changed_in(kubernetes, "gate", name))
    return fmt::format("Kubernetes 1.{} removed the feature gate {}", *minor, name);
  const bool is_on =
      is_one_of(to_lower(trim(setting.substr(setting.find('=') + 1))), {"true", "t", "1"});
  if (const auto minor = changed_in(kubernetes, fmt::format("gate={}", !is_on), name))
    return fmt::format("Kubernetes 1.{} locked the feature gate {} to {}", *minor, name, !is_on);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_flag_is_refused(const Version& kubernetes,
                                               const std::string& program, const std::string& flag,
                                               const std::string& value) {
  std::optional<std::string> cause;
  if (const auto minor = changed_in(kubernetes, program, flag))
    cause = fmt::format("Kubernetes 1.{} removed its flag {}", *minor, flag);
  for (const std::string& item : split(value, ',')) {
    if (!cause && flag == "feature-gates") cause = why_gate_is_refused(kubernetes, item);
    const auto minor = changed_in(kubernetes, "admission-plugin", item);
    if (minor && flag.ends_with("able-admission-plugins"))
      cause = fmt::format("Kubernetes 1.{} removed the admission plugin {}", *minor, item);
  }
  if (!cause) return std::nullopt;
  return fmt::format("{} {} would not start: {}", program, kubernetes.str(), *cause);
}

std::vector<std::string> resources_dropped_by(int minor) {
  std::vector<std::string> dropped;
  for (const auto& [name, since] : removals().at("api")) {
    if (since == minor) dropped.push_back(name);
  }
  return dropped;
}

}  // namespace slipway::fleet

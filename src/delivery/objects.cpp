#include "delivery/objects.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/masking.hpp"
#include "base/text.hpp"
#include "gitops/objects.hpp"

namespace slipway::delivery {

Value secret_object(const std::string& namespace_name, const std::string& name,
                    const std::map<std::string, Secret>& data,
                    const std::map<std::string, std::string>& labels) {
  Value secret = gitops::make_object("v1", "Secret", name, namespace_name);
  for (const auto& [key, value] : labels) secret.at("metadata").at("labels").set(key, value);
  for (const auto& [key, value] : data) secret.at("data").set(key, base64_encode(value.reveal()));
  return secret;
}

std::string title_of(const Value& object) {
  const std::string& space = object["metadata"]["namespace"].text();
  return printable(fmt::format("{} {}{}", object["kind"].text(), space.empty() ? "" : space + "/",
                               object["metadata"]["name"].text()));
}

std::string reference_to(const Value& object) {
  return join({object["apiVersion"].text(), object["kind"].text(),
               object["metadata"]["namespace"].text(), object["metadata"]["name"].text()},
              "|");
}

Value object_named_by(const std::string& reference) {
  const std::vector<std::string> parts = split(reference, '|');
  if (parts.size() < 4) throw Error("the state names no object by " + printable(reference));
  return gitops::make_object(parts[0], parts[1], join({parts.begin() + 3, parts.end()}, "|"),
                             parts[2]);
}

std::optional<Value> look_up(kube::Client& kube, const Value& object) {
  const auto path = kube.path_of(object);
  return path ? kube.get(*path) : std::nullopt;
}

std::optional<Value> look_up_metadata(kube::Client& kube, const Value& object) {
  const auto path = kube.path_of(object);
  return path ? kube.get_metadata(*path) : std::nullopt;
}

void patch(kube::Client& kube, const Value& object, const Value& changes) {
  const auto path = kube.path_of(object);
  if (!path) throw Error(ErrorKind::transient, "the cluster does not serve " + title_of(object));
  kube.patch(*path, changes);
}

bool is_custom_resource(const Value& object) {
  const std::string& version = object["apiVersion"].text();
  return contains(version, ".") && !contains(version, ".k8s.io/");
}

bool is_lasting(const Value& object) {
  const Value& annotations = object["metadata"]["annotations"];
  return !is_one_of(object["kind"].text(), {"Job", "Pod"}) &&
         !annotations.contains("helm.sh/hook") && !annotations.contains("argocd.argoproj.io/hook");
}

bool includes(const Value& live, const Value& wanted) {
  if (wanted.is_list()) return std::ranges::equal(live.items(), wanted.items(), includes);
  if (!wanted.is_map()) return live == wanted;
  return std::ranges::all_of(wanted.entries(), [&](const Value::Entry& field) {
    return includes(live[field.key], field.value);
  });
}

const Value& condition_of(const Value& object, std::string_view type) {
  static const Value none;
  for (const Value& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return none;
}

bool holds(const Value& condition) { return condition["status"].text() == "True"; }

bool is_current(const Value& object, const Value& report) {
  return report["observedGeneration"].to_int().value_or(0) >=
         object["metadata"]["generation"].to_int().value_or(0);
}

std::string quoted(const Value& text) {
  return printable(mask_credentials(replace_all(trim(text.text()), "\n", " ")), 400);
}

}  // namespace slipway::delivery

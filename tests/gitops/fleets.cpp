#include "tests/gitops/fleets.hpp"

#include "base/files.hpp"
#include "base/yaml.hpp"
#include "catalog/pattern.hpp"
#include "secrets/stores.hpp"
#include "tests/support/paths.hpp"

namespace slipway::gitops {

std::vector<std::string> example_names() {
  std::vector<std::string> names;
  for (const std::string& file : list_directory(test::source_path("examples"))) {
    if (file.ends_with(".yaml")) names.push_back(file.substr(0, file.rfind('.')));
  }
  return names;
}

fleet::Fleet example(const std::string& name) {
  return fleet::load(secrets::fleet_schema(), test::source_path("examples/" + name + ".yaml"));
}

fleet::Fleet everything() {
  return fleet::load(secrets::fleet_schema(),
                     test::source_path("tests/gitops/fleets/everything.yaml"));
}

std::vector<fleet::Fleet> all_fleets() {
  std::vector<fleet::Fleet> fleets;
  for (const std::string& name : example_names()) fleets.push_back(example(name));
  fleets.push_back(everything());
  return fleets;
}

std::string fleet_text(const std::string& components, const std::string& cluster,
                       const std::string& top) {
  Value file = parse_yaml(R"(
    version: 1
    name: home
    proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
    gitops: {repo: "https://git.example.net/me/home.git"}
    clusters:
      lab:
        network: {subnet: 10.0.1.0/24}
        controlPlane: {count: 1}
        workers: {general: {count: 3}})");
  Value& lab = file.at("clusters").at("lab");
  lab.set("components", parse_yaml(components));
  catalog::merge_into(lab, parse_yaml(cluster));
  catalog::merge_into(file, parse_yaml(top));
  return to_yaml(file);
}

fleet::Fleet load_sample(const std::string& text, const fleet::LoadOptions& options) {
  return fleet::load_text(secrets::fleet_schema(), text, options,
                          test::source_path("tests/gitops/fleets/fleet.yaml"));
}

fleet::Fleet sample(const std::string& components, const std::string& cluster,
                    const std::string& top) {
  return load_sample(fleet_text(components, cluster, top));
}

Platform platform_of(const fleet::Fleet& fleet, const std::string& cluster) {
  const fleet::Cluster* found = fleet.find_cluster(cluster);
  if (found == nullptr) throw Error("no cluster " + cluster);
  return platform_of(fleet, *found);
}

Unit unit_of(const Platform& platform, const std::string& name) {
  const Unit* unit = platform.find_unit(name);
  if (unit == nullptr) throw Error("no unit " + name);
  return *unit;
}

std::vector<Value> objects_in(const Tree& tree, const std::string& prefix) {
  std::vector<Value> objects;
  for (const auto& [path, text] : tree) {
    if (!path.starts_with(prefix) || !path.ends_with(".yaml")) continue;
    for (Value& object : parse_yaml_documents(text)) objects.push_back(std::move(object));
  }
  return objects;
}

Value object_in(const Tree& tree, const std::string& kind, const std::string& name,
                const std::string& prefix) {
  std::vector<Value> objects = objects_in(tree, prefix);
  std::erase_if(objects, [&](const Value& object) {
    return object["kind"].text() != kind || object["metadata"]["name"].text() != name;
  });
  if (objects.size() != 1) {
    throw Error(std::to_string(objects.size()) + " objects are " + kind + "/" + name);
  }
  return objects.front();
}

std::vector<Diagnostic> problems_of(const std::string& text) {
  try {
    load_sample(text);
  } catch (const InputError& error) {
    return error.diagnostics();
  }
  return {};
}

}  // namespace slipway::gitops

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "fleet/load/load.hpp"
#include "secrets/stores.hpp"
#include "tests/capi/fleets.hpp"
#include "tests/support/paths.hpp"

namespace slipway::capi {
namespace {

/// By kind and name, each part whose change has Cluster API replace machines.
Value what_machines_are_made_from(const std::vector<Value>& objects) {
  Value parts;
  for (const Value& object : objects) {
    const std::string& kind = object["kind"].text();
    const std::string key = kind + " " + object["metadata"]["name"].text();
    const Value& spec = object["spec"];
    if (kind.ends_with("Template")) parts.set(key, spec);
    if (kind == "MachineDeployment") parts.set(key, spec["template"]["spec"]);
    if (kind == "KubeadmControlPlane") {
      parts.set(key, Value::list({spec["version"], spec["machineTemplate"]["spec"],
                                  spec["kubeadmConfigSpec"]}));
    }
  }
  return parts;
}

/// Without the address that a kubelet must state under a cloud controller, which this fleet has.
Value without_node_ip(Value part) {
  if (part.is_list()) {
    std::erase_if(part.edit_items(), [](const Value& item) {
      return item["name"] == "node-ip" || contains(item.text(), "s/NODE_ADDRESS/");
    });
    for (Value& item : part.edit_items()) item = without_node_ip(item);
  } else if (part.is_map()) {
    for (Value::Entry& entry : part.edit_entries()) entry.value = without_node_ip(entry.value);
  }
  return part;
}

// Templates cannot be edited, and a render knows nothing of earlier ones, so their names are
// digests of their text. A new key must therefore stay out of that text until a fleet file sets it.
TEST(FormatOneGroups, TheSameFileRendersTheSameTemplatesUnderTheSameNames) {
  const std::string folder = test::source_path("tests/day_two/format-1/cluster-api-groups/");
  const fleet::Fleet fleet = fleet::load_text(
      secrets::fleet_schema(), read_file(folder + "fleet.yaml"), {}, folder + "fleet.yaml");
  // Its Nodes had no address, so its machines are replaced, from config templates with new names.
  const std::string text =
      replace_all(replace_all(read_file(folder + "objects.yaml"), "ac5ee97430", "404ddbe602"),
                  "46cc8c3554", "ec63a9f4e3");
  Value then = what_machines_are_made_from(parse_yaml_documents(text));
  ASSERT_EQ(then.size(), 8);
  // These are made again under their old names, which replaces no machine.
  for (Value::Entry& part : then.edit_entries()) {
    if (part.key.starts_with("ProxmoxMachineTemplate "))
      part.value.at("template").at("spec").set("pool", "kubernetes/slipway.capi.lab1");
  }
  EXPECT_EQ(without_node_ip(what_machines_are_made_from(objects_of(fleet, "lab1"))), then);
}

}  // namespace
}  // namespace slipway::capi

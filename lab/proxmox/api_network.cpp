// Bridges, SDN vnets and resource mappings, which the lab only lists.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lab/proxmox/call.hpp"

namespace slipway::lab::proxmox {
namespace {

bool may_see(const Call& call, const BridgeSetup& bridge) {
  const std::string path =
      "/sdn/zones/" + (bridge.zone.empty() ? "localnetwork" : bridge.zone) + "/" + bridge.name;
  if (call.may(path, "SDN.Audit|SDN.Use")) return true;
  // A grant on one of its VLANs shows the bridge too.
  for (const auto& [key, propagate] : call.cluster.access.acls) {
    if (key.path.starts_with(path + "/") && call.may(key.path, "SDN.Audit|SDN.Use")) return true;
  }
  return false;
}

Value describe_interface(const BridgeSetup& bridge) {
  Value row = Value::map({{"iface", bridge.name}, {"active", 1}});
  if (!bridge.zone.empty()) {
    return row.set("type", "vnet").set("active", "1").set("vlanaware", bridge.vlan_aware ? 1 : 0);
  }
  if (bridge.mtu != BridgeSetup().mtu) row.set("mtu", std::to_string(bridge.mtu));
  row.set("type", "bridge").set("autostart", 1).set("method", "manual");
  row.set("bridge_ports", bridge.port).set("bridge_stp", "off").set("bridge_fd", "0");
  if (bridge.vlan_aware) row.set("bridge_vlan_aware", 1).set("bridge_vids", bridge.vids);
  return row;
}

Value list_interfaces(Call& call) {
  const std::string type = call.text("type");
  const bool wants_all = type.empty() || type == "include_sdn";
  Value list = Value::list();
  std::set<std::string> ports;
  for (const BridgeSetup& bridge : call.cluster.setup.bridges) {
    if (!includes_host(bridge.nodes, call.node)) continue;
    const bool is_vnet = !bridge.zone.empty();
    const bool is_wanted =
        is_vnet ? is_one_of(type, {"any_bridge", "vnet", "include_sdn"})
                : wants_all || is_one_of(type, {"any_bridge", "any_local_bridge", "bridge"});
    Value row = describe_interface(bridge);
    for (const HostSetup& host : call.cluster.setup.hosts) {
      if (host.name != call.node || host.bridge != bridge.name) continue;
      row.set("method", "static").set("address", host.address.str());
      row.set("cidr", Cidr{host.address, host.prefix}.str());
    }
    if (is_wanted && may_see(call, bridge)) list.push(row);
    if (!is_vnet && !bridge.port.empty() && (wants_all || type == "eth")) ports.insert(bridge.port);
  }
  for (const std::string& port : ports) {
    list.push(Value::map({{"iface", port}, {"type", "eth"}, {"active", 1}, {"exists", 1}}));
  }
  return list;
}

Value get_interface(Call& call) {
  const BridgeSetup* bridge = call.cluster.find_bridge(call.node, call.text("iface"));
  if (bridge == nullptr || !bridge->zone.empty()) reject("iface", "interface does not exist");
  Value row = describe_interface(*bridge);
  row.erase("iface");
  return row;
}

Value list_vnets(Call& call) {
  Value list = Value::list();
  for (const BridgeSetup& bridge : call.cluster.setup.bridges) {
    if (bridge.zone.empty() ||
        !call.may("/sdn/zones/" + bridge.zone + "/" + bridge.name, "SDN.Audit|SDN.Allocate")) {
      continue;
    }
    Value row = Value::map({{"vnet", bridge.name}, {"zone", bridge.zone}, {"type", "vnet"}});
    if (bridge.vlan_aware) row.set("vlanaware", 1);
    list.push(std::move(row));
  }
  return list;
}

/// Each mapping has a PCI domain to itself.
std::string address_of(const Cluster& cluster, const PciMappingSetup& mapping, int device) {
  return fmt::format("{:04x}:{:02x}:00.0", &mapping - cluster.setup.pci_mappings.data(), device);
}

Value describe_mapping(const Cluster& cluster, const PciMappingSetup& mapping) {
  Value entries = Value::list();
  for (const Host& host : cluster.hosts) {
    if (!includes_host(mapping.nodes, host.name)) continue;
    for (int device = 1; device <= mapping.devices; ++device) {
      entries.push(fmt::format("id=10de:2204,iommugroup={},node={},path={}", device, host.name,
                               address_of(cluster, mapping, device)));
    }
  }
  return Value::map({{"id", mapping.id}, {"type", "pci"}, {"map", entries}});
}

Value list_mappings(Call& call) {
  Value list = Value::list();
  for (const PciMappingSetup& mapping : call.cluster.setup.pci_mappings) {
    if (!call.may("/mapping/pci/" + mapping.id, "Mapping.Audit|Mapping.Use|Mapping.Modify"))
      continue;
    Value row = describe_mapping(call.cluster, mapping);
    if (call.has("check-node")) {
      const std::string node = call.text("check-node");
      row.set("checks", Value::list());
      if (!includes_host(mapping.nodes, node)) {
        row.at("checks").push(Value::map(
            {{"severity", "warning"}, {"message", "No mapping for node " + node + "."}}));
      }
    }
    list.push(std::move(row));
  }
  return list;
}

Value get_mapping(Call& call) {
  for (const PciMappingSetup& mapping : call.cluster.setup.pci_mappings) {
    if (mapping.id == call.text("id")) return describe_mapping(call.cluster, mapping);
  }
  fail("mapping '" + call.text("id") + "' not found");
}

/// The mapping's devices fill up in turn.
Value list_mediated_types(Call& call) {
  Value list = Value::list();
  for (const PciMappingSetup& mapping : call.cluster.setup.pci_mappings) {
    std::int64_t in_use = 0;
    for (const auto& [vmid, vm] : call.cluster.vms) {
      if (vm.is_running() && vm.host == call.node)
        in_use += std::ranges::count(vm.hardware.pci_mappings, mapping.id);
    }
    for (int device = 1; device <= mapping.devices; ++device) {
      if (address_of(call.cluster, mapping, device) != call.text("pci-id-or-mapping")) continue;
      for (const auto& [type, each] : mapping.mediated) {
        const std::int64_t free =
            std::clamp<std::int64_t>(std::int64_t{device} * each - in_use, 0, each);
        list.push(Value::map({{"type", type}, {"available", free}, {"description", ""}}));
      }
    }
  }
  return list;
}

Value list_simple_mappings(const Call& call, const std::string& kind,
                           const std::vector<std::string>& ids, const std::string& entry) {
  Value list = Value::list();
  for (const std::string& id : ids) {
    if (!call.may("/mapping/" + kind + "/" + id, "Mapping.Audit|Mapping.Use|Mapping.Modify"))
      continue;
    Value entries = Value::list();
    for (const Host& host : call.cluster.hosts) entries.push("node=" + host.name + "," + entry);
    list.push(Value::map({{"id", id}, {"type", kind}, {"map", entries}}));
  }
  return list;
}

Value list_usb_mappings(Call& call) {
  return list_simple_mappings(call, "usb", call.cluster.setup.usb_mappings, "id=10c4:ea60");
}

Value list_directory_mappings(Call& call) {
  return list_simple_mappings(call, "dir", call.cluster.setup.directory_mappings, "path=/srv");
}

}  // namespace

Routes network_routes() {
  const std::string types =
      "bridge|bond|eth|alias|vlan|OVSBridge|OVSBond|OVSPort|OVSIntPort|vnet|any_bridge|"
      "any_local_bridge";
  return {
      {"GET", "/nodes/{node}/network",
       "8/type:text(" + types + ") 9/type:text(" + types + "|fabric|include_sdn)", "",
       list_interfaces},
      {"GET", "/nodes/{node}/network/{iface}", "iface:!text[2..20]#iface",
       "/nodes/{node} Sys.Audit", get_interface},
      {"GET", "/cluster/sdn/vnets", "pending:bool running:bool", "", list_vnets},
      {"GET", "/nodes/{node}/hardware/pci/{pci-id-or-mapping}/mdev", "pci-id-or-mapping:!text",
       "/ Sys.Audit|Sys.Modify", list_mediated_types},
      {"GET", "/cluster/mapping/dir", "check-node:text#node", "", list_directory_mappings},
      {"GET", "/cluster/mapping/usb", "check-node:text#node", "", list_usb_mappings},
      {"GET", "/cluster/mapping/pci", "check-node:text#node", "", list_mappings},
      {"GET", "/cluster/mapping/pci/{id}", "id:!text#configid",
       "/mapping/pci/{id} Mapping.Use or /mapping/pci/{id} Mapping.Modify or "
       "/mapping/pci/{id} Mapping.Audit",
       get_mapping},
  };
}

}  // namespace slipway::lab::proxmox

#include "tests/support/pve_schema/named_formats.hpp"

#include <map>

#include "base/yaml.hpp"

namespace slipway::test {
namespace {

constexpr std::string_view property_formats = R"(
pve-qm-boot:
  legacy: {optional: 1, default_key: 1, pattern: '[acdn]{1,4}'}
  order: {optional: 1, format: boot-device-list}
pve-qm-cicustom:
  meta: &volume {optional: 1, format: pve-volume-id}
  network: *volume
  user: *volume
  vendor: *volume
pve-qm-hostpci:
  host: {optional: 1, default_key: 1}
  mapping: {optional: 1, format: pve-configid}
  mdev: {optional: 1, pattern: '[^/.:]+'}
  pcie: &flag {optional: 1, type: boolean}
  rombar: *flag
  x-vga: *flag
  legacy-igd: *flag
  romfile: &text {optional: 1}
  vendor-id: &pci-id {optional: 1, pattern: '0x[0-9a-fA-F]{4}'}
  device-id: *pci-id
  sub-vendor-id: *pci-id
  sub-device-id: *pci-id
pve-qm-ipconfig:
  ip: {optional: 1, format: pve-ipv4-config}
  gw: {optional: 1, format: ipv4, requires: ip}
  ip6: {optional: 1, pattern: 'auto|dhcp|manual|[0-9a-fA-F:.]+/\d{1,3}'}
  gw6: {optional: 1, pattern: '[0-9a-fA-F:.]+', requires: ip6}
pve-qm-rng:
  source: {default_key: 1, enum: [/dev/urandom, /dev/random, /dev/hwrng]}
  max_bytes: &count {optional: 1, type: integer}
  period: *count
pve-qm-smbios1:
  uuid: {optional: 1, pattern: '[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}'}
  base64: *flag
  family: &encoded {optional: 1, pattern: '[A-Za-z0-9+/]+={0,2}'}
  manufacturer: *encoded
  product: *encoded
  serial: *encoded
  sku: *encoded
  version: *encoded
pve-qm-watchdog:
  model: {optional: 1, default_key: 1, enum: [i6300esb, ib700]}
  action: {optional: 1, enum: [reset, shutdown, poweroff, pause, debug, none]}
pve-startup-order:
  order: {optional: 1, default_key: 1, pattern: '\d+'}
  up: *count
  down: *count
pve-vm-cpu-conf:
  cputype: {optional: 1, default_key: 1, pattern: '[\w.-]+'}
  flags: {optional: 1, pattern: '[+-][\w.-]+(;[+-][\w.-]+)*'}
  hidden: *flag
  hv-vendor-id: {optional: 1, pattern: '[a-zA-Z0-9]{1,12}'}
  phys-bits: *text
  guest-phys-bits: *count
  reported-model: *text
)";

}  // namespace

const Value& pve_property_format(const std::string& name) {
  static const Value formats = parse_yaml(property_formats);
  return formats[name];
}

std::string pve_format_pattern(const std::string& name) {
  static const std::string octet = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  static const std::string ipv4 = "(" + octet + R"(\.){3})" + octet;
  static const std::string label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
  static const std::string dns_name = "(" + label + R"(\.)*)" + label;
  static const std::string storage = R"([a-zA-Z][\w.-]*[a-zA-Z0-9])";
  static const std::string user = R"([^\s:/]+@[A-Za-z][\w.-]+)";
  static const std::map<std::string, std::string> patterns = {
      {"CIDR", R"([0-9a-fA-F:.]+/\d{1,3})"},
      {"address",
       dns_name + "|[0-9a-fA-F:]*::[0-9a-fA-F:]*|([0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}"},
      {"boot-device", R"((ide|sata|scsi|virtio|net|usb|hostpci)\d+)"},
      {"disk-size", R"(\d+(\.\d+)?([KMGT](iB)?)?)"},
      {"dns-name", dns_name},
      {"ipv4", ipv4},
      {"mac-addr", "[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}"},
      {"pve-bridge-id", R"([-\w.]+)"},
      {"pve-configid", R"([a-zA-Z][\w-]+)"},
      {"pve-groupid", R"([\w.-]+)"},
      {"pve-ha-resource-id", R"([a-z]+:\S+)"},
      {"pve-ha-resource-or-vm-id", R"(((vm|ct):)?\d+)"},
      {"pve-hotplug-features", "0|1|((network|disk|cpu|memory|usb|cloudinit)([,; ]|$))+"},
      {"pve-iface", R"([a-zA-Z]\w{1,20}([:.]\d+)?)"},
      {"pve-ipv4-config", "dhcp|manual|" + ipv4 + R"(/(3[0-2]|[12]?\d))"},
      {"pve-node", label},
      {"pve-poolid", R"([\w.-]+(/[\w.-]+){0,2})"},
      {"pve-priv", R"([A-Za-z]+(\.[A-Za-z]+)+)"},
      {"pve-roleid", R"([\w.-]+)"},
      {"pve-storage-content", "images|rootdir|vztmpl|iso|backup|snippets|import|none"},
      {"pve-storage-id", storage},
      {"pve-tag", R"(\w[\w+.-]*)"},
      {"pve-task-status-type", "(?i)ok|error|warning|unknown"},
      {"pve-tokenid", user + R"(![A-Za-z][\w.-]+)"},
      {"pve-userid", user},
      {"pve-vmid", R"([1-9]\d{2,8})"},
      {"pve-volume-id", storage + ":.+"},
      {"pve-volume-id-or-absolute-path", "/.*|" + storage + ":.+"},
      {"pve-volume-id-or-qm-path", "none|cdrom|/.*|" + storage + ":.+"},
      {"storage-pair", "1|" + storage + "(:" + storage + ")?"},
      {"urlencoded", R"([-%\w.!~*'()]*)"},
  };
  const auto found = patterns.find(name);
  return found == patterns.end() ? "" : found->second;
}

int pve_slot_count(const std::string& family) {
  static const std::map<std::string, int> counts = {
      {"hostpci", 16}, {"ide", 4},     {"ipconfig", 32}, {"net", 32},   {"numa", 8},
      {"parallel", 3}, {"sata", 6},    {"scsi", 31},     {"serial", 4}, {"unused", 256},
      {"usb", 14},     {"virtio", 16}, {"virtiofs", 10}};
  const auto found = counts.find(family);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace slipway::test

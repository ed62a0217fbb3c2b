// The NoCloud files of Proxmox's own cloud-init drive. Guests parse them, so the layout, quoting
// included, is the real one.

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "lab/proxmox/vm.hpp"

namespace slipway::lab::proxmox {
namespace {

std::string user_data(const Vm& vm) {
  const Settings& config = vm.config;
  const std::string name = value_or(config, "name", "VM" + vm.id());
  const bool adds_domain = !contains(name, ".") && config.contains("searchdomain");
  std::string text = fmt::format("#cloud-config\nhostname: {}\nmanage_etc_hosts: true\nfqdn: {}\n",
                                 name.substr(0, name.find('.')),
                                 adds_domain ? name + "." + config.at("searchdomain") : name);
  const std::string user = value_or(config, "ciuser");
  if (!user.empty()) text += "user: " + user + "\n";
  if (user == "root") text += "disable_root: False\n";
  if (config.contains("cipassword")) text += "password: " + config.at("cipassword") + "\n";
  if (config.contains("sshkeys")) {
    text += "ssh_authorized_keys:\n";
    for (const std::string& key : split(percent_decode(config.at("sshkeys")), '\n')) {
      if (!trim(key).empty()) text += "  - " + key + "\n";
    }
  }
  text += "chpasswd:\n  expire: False\n";
  if (user != "root") text += "users:\n  - default\n";
  return value_or(config, "ciupgrade") == "0" ? text : text + "package_upgrade: true\n";
}

std::string subnets(const Settings& addressing) {
  std::string text;
  const auto add_gateway = [&](const std::string& key) {
    if (addressing.contains(key)) text += "        gateway: '" + addressing.at(key) + "'\n";
  };
  const std::string ip = value_or(addressing, "ip");
  const std::string ip6 = value_or(addressing, "ip6");
  if (ip == "dhcp" || (ip.empty() && ip6.empty())) {
    text += "      - type: dhcp4\n";
  } else if (const auto cidr = Cidr::parse(ip)) {
    text += fmt::format("      - type: static\n        address: '{}'\n        netmask: '{}'\n",
                        cidr->address.str(), cidr->netmask().str());
    add_gateway("gw");
  }
  if (ip6 == "dhcp" || ip6 == "auto") {
    text += ip6 == "dhcp" ? "      - type: dhcp6\n" : "      - type: ipv6_slaac\n";
  } else if (!ip6.empty()) {
    text += "      - type: static6\n        address: '" + ip6 + "'\n";
    add_gateway("gw6");
  }
  return text;
}

std::string quoted_list(const std::string& key, const std::string& items) {
  std::string lines;
  for (const std::string& item : split(items, ' ')) {
    if (!item.empty()) lines += "      - '" + item + "'\n";
  }
  return lines.empty() ? "" : "      " + key + ":\n" + lines;
}

std::string network_config(const Cluster& cluster, const Settings& config) {
  std::string text = "version: 1\nconfig:\n";
  for (const auto& [key, value] : config) {
    if (key_family(key) != "net") continue;
    const std::string addressing = "ipconfig" + key.substr(3);
    if (value_or(config, addressing).empty()) continue;
    text += fmt::format(
        "    - type: physical\n      name: eth{}\n      mac_address: '{}'\n      subnets:\n{}",
        key.substr(3), to_lower(cluster.properties(key, value).at("macaddr")),
        subnets(cluster.properties(addressing, config.at(addressing))));
  }
  return text + "    - type: nameserver\n" +
         quoted_list("address", value_or(config, "nameserver", cluster.setup.nameserver)) +
         quoted_list("search", value_or(config, "searchdomain", cluster.setup.search_domain));
}

}  // namespace

std::map<std::string, std::string> cloud_init_files(Cluster& cluster, const Vm& vm) {
  const Settings custom = cluster.properties("cicustom", value_or(vm.config, "cicustom"));
  const auto snippet_or = [&](const std::string& part, const std::string& generated) {
    const auto snippet = find_volume(cluster, vm.host, value_or(custom, part));
    return snippet ? snippet->image : generated;
  };
  const std::string user = snippet_or("user", user_data(vm));
  const std::string network = snippet_or("network", network_config(cluster, vm.config));
  return {
      {"user-data", user},
      {"network-config", network},
      {"meta-data", snippet_or("meta", "instance-id: " + checksum("sha1", user + network) + "\n")},
      {"vendor-data", snippet_or("vendor", "")}};
}

}  // namespace slipway::lab::proxmox

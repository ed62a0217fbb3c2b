// The named formats of single values, with the words that Proxmox uses to refuse them.

#include <array>

#include <arpa/inet.h>

#include "base/ipv4.hpp"
#include "base/text.hpp"
#include "lab/proxmox/rules.hpp"

namespace slipway::lab::proxmox {
namespace {

struct PatternFormat {
  std::string pattern;
  /// `{}` stands for the value.
  std::string problem;
};

const std::map<std::string, PatternFormat>& pattern_formats() {
  static const std::string label = "[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?";
  static const std::string storage = "[a-zA-Z][a-zA-Z0-9._-]*[a-zA-Z0-9]";
  static const std::string word = "[A-Za-z][A-Za-z0-9._-]+";
  static const std::string user = "[^[:space:]:/]+@" + word;
  static const std::string name = "[A-Za-z0-9._-]+";
  static const std::map<std::string, PatternFormat> formats = {
      {"bridge", {"[-_.[:alnum:]]+", "invalid bridge ID '{}'"}},
      {"cidr", {"[0-9a-fA-F:.]+/[0-9]+", "value does not look like a valid CIDR network"}},
      {"iface", {"[a-zA-Z][[:alnum:]_]{1,20}([:.][0-9]+)?", "invalid network interface name '{}'"}},
      {"outcome", {"ok|error|warning|unknown", "invalid status '{}'"}},
      {"configid", {"[a-zA-Z][a-zA-Z0-9_-]+", "invalid configuration ID '{}'"}},
      {"content",
       {"images|rootdir|vztmpl|iso|backup|snippets|import|none", "invalid content type '{}'"}},
      {"disk-size",
       {R"([0-9]+(\.[0-9]+)?([KMGT](iB)?)?)", "value does not look like a valid disk size"}},
      {"dns-name", {"(" + label + "\\.)*" + label, "value does not look like a valid DNS name"}},
      {"drive-file", {"none|cdrom|/.*|" + storage + ":.+", "unable to parse volume ID '{}'"}},
      {"group", {name, "group name '{}' contains invalid characters"}},
      {"ha-id", {"((vm|ct):)?[0-9]+", "value does not look like a valid ha resource id"}},
      {"ha-sid", {"[a-z]+:[^[:space:]]+", "value does not look like a valid ha resource id"}},
      {"hotplug", {"0|1|network|disk|cpu|memory|usb|cloudinit", "invalid hotplug feature '{}'"}},
      {"mac",
       {"[0-9a-fA-F][02468aceACE](:[0-9a-fA-F]{2}){5}",
        "value does not look like a valid unicast MAC address"}},
      {"node", {label, "value does not look like a valid node name"}},
      {"pool", {name + "(/" + name + "){0,2}", "pool name '{}' contains invalid characters"}},
      {"privilege", {R"([A-Za-z]+(\.[A-Za-z]+)+)", "invalid privilege '{}'"}},
      {"role", {name, "role name '{}' contains invalid characters"}},
      {"source", {"/.*|" + storage + ":.+", "unable to parse volume ID '{}'"}},
      {"startup", {"(order=)?[0-9]+|(up|down)=[0-9]+", "unable to parse startup options"}},
      {"storage", {storage, "storage ID '{}' contains illegal characters"}},
      {"storage-pair", {"1|" + storage + "(:" + storage + ")?", "invalid storage pair '{}'"}},
      {"tag", {"[a-zA-Z0-9_][a-zA-Z0-9_+.-]*", "invalid characters in tag"}},
      {"token", {user + "!" + word, "value '{}' does not look like a valid token ID"}},
      {"urlencoded", {"[-%a-zA-Z0-9_.!~*'()]*", "invalid urlencoded string: {}"}},
      {"user", {user, "value '{}' does not look like a valid user name"}},
      {"vmid", {"[1-9][0-9]{2,8}", "value does not look like a valid VM ID"}},
      {"volume", {storage + ":.+", "unable to parse volume ID '{}'"}},
      {"boot-device", {"(ide|sata|scsi|virtio|net|usb|hostpci)[0-9]+", "invalid boot device '{}'"}},
  };
  return formats;
}

bool is_ipv6(const std::string& text) {
  std::array<unsigned char, 16> address{};
  return inet_pton(AF_INET6, text.c_str(), address.data()) == 1;
}

std::string address_problem(const std::string& format, const std::string& value) {
  const auto unless = [](bool is_valid, const std::string& what) {
    return is_valid ? "" : "value does not look like a valid " + what;
  };
  if (format == "ipv4") return unless(Ipv4::parse(value).has_value(), "IPv4 address");
  if (format == "ipv6") return unless(is_ipv6(value), "IPv6 address");
  if (format == "ipv4-config") {
    return unless(is_one_of(value, {"dhcp", "manual"}) ||
                      (contains(value, "/") && Cidr::parse(value).has_value()),
                  "ipv4 network configuration");
  }
  if (format == "ipv6-config") {
    return unless(is_one_of(value, {"dhcp", "manual", "auto"}) ||
                      (contains(value, "/") && is_ipv6(value.substr(0, value.find('/')))),
                  "ipv6 network configuration");
  }
  return unless(is_ipv6(value) || format_problem("dns-name", value).empty(), "address: " + value);
}

}  // namespace

std::string format_problem(const std::string& format, const std::string& value) {
  if (format.ends_with("-list")) {
    for (const std::string& item : split_list(value)) {
      std::string problem = format_problem(format.substr(0, format.size() - 5), item);
      if (!problem.empty()) return problem;
    }
    return {};
  }
  if (format == "address" || format.starts_with("ipv")) return address_problem(format, value);
  const auto& [pattern, problem] = pattern_formats().at(format);
  return matches(pattern, value) ? "" : replace_all(problem, "{}", value);
}

}  // namespace slipway::lab::proxmox

#include "fleet/load/proxmox_values.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <fmt/core.h>
#include <regex.h>

#include "base/text.hpp"

namespace slipway::fleet {
namespace {

struct Values {
  /// An option without its slot's number, or `option.part`. A part that may be written without its
  /// name ends in `*`, and one that is required in `!`.
  const char* keys;
  /// A POSIX extended pattern.
  const char* pattern;
  /// Completes "write ". Left out where the pattern is a list of words.
  const char* expected = nullptr;
  double least = 0;
  double most = 1e15;
};

constexpr const char* whole_number = "[0-9]+";
constexpr const char* decimal_number = "[0-9]+(\\.[0-9]+)?";
constexpr const char* switch_in_part = "0|1|on|off|yes|no|true|false";

constexpr Values vm_values[] = {
    {"acpi allow-ksm autostart freeze kvm localtime numa onboot protection reboot tablet tdf",
     "0|1", "true or false"},
    {"balloon", whole_number, "a number of MiB, with no unit"},
    {"migrate_speed rng.max_bytes rng.period startup.order* startup.up startup.down", whole_number,
     "a whole number"},
    {"sockets vcpus", whole_number, "a number from 1 to 4096", 1, 4096},
    {"cpuunits", whole_number, "a number from 1 to 262144", 1, 262144},
    {"shares", whole_number, "a number from 0 to 50000", 0, 50000},
    {"cpulimit", decimal_number, "a number from 0 to 128", 0, 128},
    {"migrate_downtime numa#.memory", decimal_number, "a number"},
    {"hotplug", "0|1|((network|disk|cpu|memory|usb|cloudinit)[,; ]*)+",
     "false, or a list of network, disk, cpu, memory, usb and cloudinit"},
    {"keyboard",
     "da|de|de-ch|en-gb|en-us|es|fi|fr|fr-be|fr-ca|fr-ch|hu|is|it|ja|lt|mk|nl|no|pl|pt|pt-br|sl|sv|"
     "tr"},
    {"ostype", "l26|l24|other|solaris|w2k|w2k3|w2k8|win7|win8|win10|win11|wvista|wxp"},
    {"serial#", "socket"},
    {"startdate", "now|[0-9]{4}(-[0-9]{1,2}){2}(T[0-9]{1,2}(:[0-9]{1,2}){2})?",
     "now, or as in 2026-01-31T12:00:00"},
    {"tags", "[,; ]*[A-Za-z0-9_][A-Za-z0-9_+.-]*([,; ]+[A-Za-z0-9_][A-Za-z0-9_+.-]*)*[,; ]*",
     "tags of letters, digits and _ + . -, with ; between them"},
    {"vmstatestorage", "[A-Za-z][A-Za-z0-9._-]*[A-Za-z0-9]", "a storage's name"},
    {"audio.device!", "ich9-intel-hda|intel-hda|AC97"},
    {"audio.driver", "spice|none"},
    {"machine.type*", "pc|q35|pc(-i440fx|-q35)?-[0-9]+(\\.[0-9]+)+(\\+pve[0-9]+)?(\\.pxe)?",
     "pc, q35, or a version as in pc-q35-9.2"},
    {"machine.viommu", "intel|virtio"},
    {"machine.aw-bits", whole_number, "a number from 32 to 64", 32, 64},
    {"machine.enable-s3 machine.enable-s4 usb#.usb3 virtiofs#.direct-io virtiofs#.expose-acl "
     "virtiofs#.expose-xattr",
     switch_in_part, "1 or 0"},
    {"numa#.cpus! numa#.hostnodes", "[0-9]+(-[0-9]+)?(;[0-9]+(-[0-9]+)?)*", "as in 0-3;8"},
    {"numa#.policy", "preferred|bind|interleave"},
    {"rng.source*!", "/dev/urandom|/dev/random|/dev/hwrng"},
    {"usb#.host*", "spice"},
    {"usb#.mapping virtiofs#.dirid*!", "[A-Za-z][A-Za-z0-9_-]+", "a resource mapping's name"},
    {"vga.type*",
     "std|cirrus|none|qxl|qxl2|qxl3|qxl4|serial0|serial1|serial2|serial3|virtio|virtio-gl|vmware"},
    {"vga.memory", whole_number, "a number from 4 to 512", 4, 512},
    {"vga.clipboard", "vnc"},
    {"virtiofs#.cache", "auto|always|metadata|never"},
    {"watchdog.model*", "i6300esb|ib700"},
    {"watchdog.action", "reset|shutdown|poweroff|pause|debug|none"},
};

constexpr Values disk_values[] = {
    {"backup detect_zeroes iothread replicate ro scsiblock shared snapshot", switch_in_part,
     "true or false"},
    {"aio", "native|threads|io_uring"},
    {"cache", "none|writethrough|writeback|unsafe|directsync"},
    {"discard", "on|ignore"},
    {"format", "raw|qcow2|vmdk"},
    {"rerror", "ignore|report|stop"},
    {"werror", "enospc|ignore|report|stop"},
    {"queues", whole_number, "a number from 2", 2},
    {"bps bps_rd bps_wr iops iops_rd iops_wr iops_max iops_rd_max iops_wr_max", whole_number,
     "a whole number, with no unit"},
    {"mbps mbps_rd mbps_wr mbps_max mbps_rd_max mbps_wr_max", decimal_number,
     "a number, with no unit"},
    {"bps_max_length bps_rd_length bps_rd_max_length bps_wr_length bps_wr_max_length "
     "iops_max_length iops_rd_length iops_rd_max_length iops_wr_length iops_wr_max_length",
     whole_number, "a number of seconds from 1", 1},
};

bool matches_whole(const char* pattern, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, fmt::format("^({})$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    return false;
  const bool is_match = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return is_match;
}

/// `part` is "" for a whole option. The value is never quoted, as `vm` may hold anything.
std::optional<OptionRefusal> refuse_value(const Values& values, const std::string& part,
                                          const std::string& value) {
  const bool is_number = values.pattern == whole_number || values.pattern == decimal_number;
  const double number = is_number ? parse_real(value).value_or(-1) : values.least;
  if (matches_whole(values.pattern, value) && number >= values.least && number <= values.most)
    return std::nullopt;
  return OptionRefusal{
      fmt::format("has a value{} that Proxmox does not take", part.empty() ? "" : " for " + part),
      "write " + (values.expected != nullptr ? values.expected
                                             : "one of " + replace_all(values.pattern, "|", ", "))};
}

const Values* values_of(std::span<const Values> table, const std::string& key) {
  const auto found = std::ranges::find_if(
      table, [&](const Values& values) { return is_one_of(key, split(values.keys, ' ')); });
  return found != table.end() ? &*found : nullptr;
}

std::optional<OptionRefusal> refuse_parts(const std::string& option, const std::string& value) {
  std::map<std::string, const Values*> known;
  std::vector<std::string> names;
  std::vector<std::string> required;
  std::string first;
  for (const Values& values : vm_values) {
    for (const std::string& key : split(values.keys, ' ')) {
      if (!key.starts_with(option + ".")) continue;
      const std::string name = key.substr(0, key.find_first_of("*!")).substr(option.size() + 1);
      known[names.emplace_back(name)] = &values;
      if (contains(key, "*")) first = name;
      if (contains(key, "!")) required.push_back(name);
    }
  }
  const std::map<std::string, std::string> parts = parts_of_option(value, first);
  std::vector<std::string> written = split(value, ',');
  std::erase(written, "");
  const auto is_unknown = [&](const auto& part) { return !known.contains(part.first); };
  if (parts.size() != written.size() || std::ranges::any_of(parts, is_unknown)) {
    return OptionRefusal{"has a part that Proxmox does not know, or has one twice",
                         "write name=value,... with the names " + join(names, ", ")};
  }
  for (const auto& [name, text] : parts) {
    if (auto refusal = refuse_value(*known.at(name), name, text)) return refusal;
  }
  for (const std::string& name : required) {
    if (!parts.contains(name)) return OptionRefusal{"needs " + name, "add " + name + "=..."};
  }
  return std::nullopt;
}

}  // namespace

std::optional<OptionRefusal> refuse_vm_value(const std::string& key, const std::string& value) {
  static const std::map<std::string, int> slots = {
      {"numa", 8}, {"serial", 4}, {"usb", 14}, {"virtiofs", 10}};
  std::string option = key.substr(0, key.find_last_not_of("0123456789") + 1);
  if (option != key && slots.contains(option)) {
    const std::string slot = key.substr(option.size());
    const int count = slots.at(option);
    if (parse_int(slot).value_or(count) >= count || (slot.size() > 1 && slot.starts_with('0'))) {
      return OptionRefusal{"is not one of Proxmox's slots",
                           fmt::format("use {0}0 to {0}{1}", option, count - 1)};
    }
    option += "#";
  }
  const Values* values = values_of(vm_values, option);
  return values != nullptr ? refuse_value(*values, "", value) : refuse_parts(option, value);
}

std::optional<OptionRefusal> refuse_disk_value(const std::string& key, const std::string& value) {
  const Values* values = values_of(disk_values, key);
  return values != nullptr ? refuse_value(*values, "", value) : std::nullopt;
}

std::map<std::string, std::string> parts_of_option(const std::string& value,
                                                   const std::string& first) {
  std::map<std::string, std::string> parts;
  for (const std::string& part : split(value, ',')) {
    const std::size_t equals = part.find('=');
    if (equals != std::string::npos) {
      parts[part.substr(0, equals)] = part.substr(equals + 1);
    } else if (!part.empty()) {
      parts[first] = part;
    }
  }
  return parts;
}

}  // namespace slipway::fleet

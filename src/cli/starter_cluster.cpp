#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/catalog.hpp"
#include "cli/starter.hpp"
#include "fleet/load/load.hpp"
#include "fleet/model/formats.hpp"
#include "secrets/stores.hpp"

namespace slipway::cli {
namespace {

namespace formats = fleet::formats;

/// Those that need no settings of their own. Any other name in the catalogue is taken too.
const std::vector<std::string> offered_components = {"metrics-server", "metallb", "traefik",
                                                     "cilium", "kube-prometheus-stack"};
constexpr Bytes control_plane_memory = 4 * gib;
constexpr Bytes memory_left_to_host = 2 * gib;

std::string in_format(const fleet::Format& format, const std::string& answer) {
  if (format.accepts(answer)) return answer;
  throw Error(fmt::format("{} is not {}",
                          format.quotable ? "\"" + printable(answer) + "\"" : "that", format.noun),
              format.hint);
}

int number_in(int least, int most, const std::string& answer) {
  const auto number = parse_int(answer);
  if (!number || *number < least || *number > most) {
    throw Error(
        fmt::format("\"{}\" is not a number from {} to {}", printable(answer), least, most));
  }
  return static_cast<int>(*number);
}

std::string describe_offer(const proxmox::Storage& storage) {
  return fmt::format("{}, {} free", storage.type, describe_size(storage.available));
}

std::string describe_offer(const proxmox::Bridge& bridge) {
  if (bridge.is_vnet) return "SDN vnet";
  return bridge.is_vlan_aware ? "VLAN-aware bridge" : "bridge";
}

class ClusterQuestions {
 public:
  ClusterQuestions(const Interview& interview, const commands::Discovery& site, Starter& starter)
      : interview_(interview), site_(site), starter_(starter) {}

  void ask_all() {
    interview_.ask({"--name", "The fleet's name", "homelab"}, [&](const std::string& answer) {
      starter_.name = in_format(formats::name, answer);
    });
    interview_.ask(
        {"--cluster", "The first cluster's name", "home"},
        [&](const std::string& answer) { starter_.cluster = in_format(formats::name, answer); });
    starter_.storage =
        choose({"--storage", "Storage for VM disks"}, "storage", site_.disk_storages);
    starter_.image_storage =
        choose({"--image-storage", "Storage for the Talos image"}, "storage", site_.image_storages);
    starter_.bridge = choose({"--bridge", "Bridge for the nodes"}, "bridge", site_.bridges);
    ask_size();
    ask_network();
    ask_free_addresses();
    require_valid();
    ask_gitops();
    ask_components();
    ask_load_balancers();
  }

 private:
  template <typename Thing>
  std::string choose(Question question, const std::string& noun,
                     const std::vector<commands::Offer<Thing>>& offers) {
    std::vector<std::string> names;
    std::vector<std::string> lines;
    for (const auto& [thing, hosts] : offers) {
      names.push_back(thing.name);
      lines.push_back(printable(
          fmt::format("  {:16} {}{}", thing.name, describe_offer(thing),
                      hosts == site_.hosts.size() ? "" : ", only on " + counted(hosts, "host"))));
    }
    question.fallback = names.front();
    question.preface = join(lines, "\n");
    std::string chosen = names.front();
    interview_.ask_unless(names.size() == 1, question, [&](const std::string& answer) {
      if (!is_one_of(answer, names)) {
        throw Error(fmt::format("there is no {} \"{}\" that will do", noun, printable(answer)),
                    "choose from: " + printable(join(names, ", ")));
      }
      chosen = answer;
    });
    return chosen;
  }

  void ask_size() {
    Bytes room = site_.free_memory - memory_left_to_host * static_cast<Bytes>(site_.hosts.size());
    const bool can_spread = site_.hosts.size() >= 3 && room >= 5 * control_plane_memory;
    interview_.ask({"--control-planes", "Control planes", can_spread ? "3" : "1",
                    fmt::format("{} of memory is free. A node takes 4 GiB or more.",
                                describe_size(site_.free_memory))},
                   [&](const std::string& answer) {
                     starter_.control_planes = number_in(1, 9, answer);
                     if (starter_.control_planes % 2 == 0) throw Error("etcd needs an odd number");
                   });
    room -= starter_.control_planes * control_plane_memory;
    const Bytes fitting = std::clamp<Bytes>(room / starter_.worker_memory, 0, can_spread ? 3 : 2);
    interview_.ask(
        {"--workers", "Workers (with 0, control planes run the pods)", std::to_string(fitting)},
        [&](const std::string& answer) { starter_.workers = number_in(0, 200, answer); });
    // Larger workers only where half the room is still left over.
    if (room < 16 * gib * starter_.workers) return;
    starter_.worker_memory = 8 * gib;
    const auto has_four = [](const proxmox::Host& host) { return host.cpus >= 4; };
    if (std::ranges::all_of(site_.hosts, has_four)) starter_.worker_cores = 4;
  }

  void ask_network() {
    const auto bridge = std::ranges::find_if(
        site_.bridges, [&](const auto& offer) { return offer.thing.name == starter_.bridge; });
    interview_.ask_unless(
        !bridge->thing.is_vlan_aware, {"--vlan", "VLAN tag", ""}, [&](const std::string& answer) {
          starter_.vlan = answer.empty() ? "" : std::to_string(number_in(1, 4094, answer));
        });
    const auto own =
        std::ranges::find(site_.addresses, starter_.bridge, &proxmox::HostAddress::interface);
    const bool is_on_it = own != site_.addresses.end() && starter_.vlan.empty();
    Question subnet{"--subnet", "The nodes' subnet, as in 192.168.1.0/24"};
    if (is_on_it) {
      subnet = {"--subnet", "The nodes' subnet",
                Cidr{own->address.range().first, own->address.prefix}.str()};
    }
    interview_.ask(subnet, [&](const std::string& answer) {
      starter_.subnet = Cidr::parse(in_format(formats::subnet, answer)).value();
    });
    const bool is_known = is_on_it && own->gateway && starter_.subnet.contains(*own->gateway);
    const Ipv4 gateway = is_known ? *own->gateway : starter_.subnet.range().first.plus(1);
    interview_.ask({"--gateway", "Its gateway", gateway.str()}, [&](const std::string& answer) {
      starter_.gateway = in_subnet(in_format(formats::address, answer)).first;
    });
    interview_.ask({"--nameserver", "DNS servers", starter_.gateway.str()},
                   [&](const std::string& answer) {
                     starter_.nameservers = proxmox::split_list(answer);
                     if (starter_.nameservers.empty()) throw Error("the nodes need at least one");
                     for (const std::string& server : starter_.nameservers)
                       in_format(formats::address, server);
                   });
  }

  void ask_free_addresses() {
    taken_ = {{starter_.gateway, starter_.gateway, "the gateway"}};
    for (const proxmox::HostAddress& own : site_.addresses) {
      taken_.push_back(
          {own.address.address, own.address.address, "the host " + printable(own.host)});
    }
    for (const std::string& server : starter_.nameservers) {
      taken_.push_back({Ipv4::parse(server).value(), Ipv4::parse(server).value(), "a DNS server"});
    }
    interview_.ask(
        {"--vip", "One free address, for the Kubernetes API", std::nullopt,
         "The cluster needs addresses that nothing uses, outside the router's DHCP range."},
        [&](const std::string& answer) {
          starter_.vip = untaken(in_format(formats::address, answer)).first;
        });
    taken_.push_back({starter_.vip, starter_.vip, "the Kubernetes API's address"});
    // A node that is replaced has its successor beside it for a while.
    const auto needed = static_cast<std::uint64_t>(starter_.control_planes + starter_.workers) + 1;
    interview_.ask(
        {"--nodes", fmt::format("A range of {} or more, for nodes, as first-last", needed)},
        [&](const std::string& answer) {
          starter_.nodes = untaken(in_format(formats::range, answer));
          if (starter_.nodes.size() >= needed) return;
          throw Error(fmt::format("that is only {} of {}", starter_.nodes.size(), needed),
                      "each node takes one, and replacing a node takes one more");
        });
    taken_.push_back({starter_.nodes.first, starter_.nodes.last, "the nodes' range"});
  }

  /// The default range is half the subnet, which a shared network cannot spare.
  void ask_load_balancers() {
    const bool is_needed = is_one_of("metallb", starter_.components);
    Question question{"--load-balancers", "Free addresses for metallb, as first-last"};
    if (!is_needed) question.fallback = "";
    interview_.ask_unless(!is_needed, question, [&](const std::string& answer) {
      if (!is_needed && answer.empty()) return;
      starter_.load_balancers = untaken(in_format(formats::range, answer));
      require_valid();
    });
  }

  [[nodiscard]] IpRange in_subnet(const std::string& answer) const {
    const IpRange range = IpRange::parse(answer).value();
    const IpRange usable{starter_.subnet.range().first.plus(1),
                         starter_.subnet.range().last.plus(-1)};
    if (usable.contains(range.first) && usable.contains(range.last)) return range;
    throw Error(fmt::format("{} is outside the subnet", answer),
                "its addresses are " + usable.str());
  }

  [[nodiscard]] IpRange untaken(const std::string& answer) const {
    const IpRange range = in_subnet(answer);
    for (const auto& [first, last, holder] : taken_) {
      if (range.overlaps({first, last})) {
        throw Error(fmt::format("{} collides with {}", answer, holder), "choose other addresses");
      }
    }
    return range;
  }

  void ask_gitops() {
    interview_.ask(
        {"--gitops-repo", "A git repository's URL, for GitOps", "",
         "With a repository, Argo CD or Flux keeps components in step with it. Without,\n"
         "slipway installs them itself. You can add one later."},
        [&](const std::string& answer) {
          starter_.repo = answer.empty() ? "" : in_format(formats::git_repo, answer);
          require_valid();
        });
    interview_.ask_unless(starter_.repo.empty(), {"--engine", "argocd or flux", "argocd"},
                          [&](const std::string& answer) {
                            require_known("engine", answer, {"argocd", "flux"});
                            starter_.engine = answer;
                          });
  }

  void ask_components() {
    std::vector<std::string> lines;
    lines.reserve(offered_components.size());
    for (const std::string& name : offered_components) {
      lines.push_back(fmt::format("  {:22} {}", name, catalog::find(name)->summary));
    }
    interview_.ask({"--component", "Components, separated by commas", "", join(lines, "\n")},
                   [&](const std::string& answer) {
                     starter_.components.clear();
                     for (const std::string& name : proxmox::split_list(answer)) {
                       require_known("component", name, catalog::known_names());
                       if (!is_one_of(name, starter_.components))
                         starter_.components.push_back(name);
                     }
                     require_valid();
                   });
  }

  /// The loader has the last word. Its places are left out, as there is no file yet.
  void require_valid() const {
    try {
      fleet::load_text(secrets::fleet_schema(), fleet_text(starter_));
    } catch (const InputError& error) {
      const Diagnostic& first = error.diagnostics().front();
      throw Error(ErrorKind::bad_input, first.problem, first.hint);
    }
  }

  struct Taken {
    Ipv4 first;
    Ipv4 last;
    std::string holder;
  };

  const Interview& interview_;
  const commands::Discovery& site_;
  Starter& starter_;
  std::vector<Taken> taken_;
};

}  // namespace

void ask_for_cluster(const Interview& interview, const commands::Discovery& site,
                     Starter& starter) {
  ClusterQuestions(interview, site, starter).ask_all();
}

}  // namespace slipway::cli

// MetalLB and Cilium, giving addresses to LoadBalancer Services.

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "lab/programs/all.hpp"

namespace slipway::lab::programs {
namespace {

struct AddressPool {
  std::string name;
  std::vector<IpRange> ranges = {};
  bool assigns_freely = true;
  /// Cilium's: the labels that a Service must have, among them its name and namespace.
  Value selector = {};

  void add(const std::string& range) {
    if (const auto parsed = IpRange::parse(replace_all(range, " ", ""))) ranges.push_back(*parsed);
  }
  [[nodiscard]] bool holds(Ipv4 address) const {
    return std::ranges::any_of(ranges,
                               [&](const IpRange& range) { return range.contains(address); });
  }
};

std::vector<AddressPool> metallb_pools(const Pass& pass, const std::string& home) {
  std::vector<AddressPool> pools;
  for (const Value& object : pass.cluster.all("metallb.io/v1beta1", "IPAddressPool")) {
    if (namespace_of(object) != home) continue;
    AddressPool& pool = pools.emplace_back(AddressPool{name_of(object)});
    pool.assigns_freely = object["spec"]["autoAssign"].to_bool().value_or(true);
    for (const Value& range : object["spec"]["addresses"].items()) pool.add(range.text());
  }
  return pools;
}

std::vector<AddressPool> cilium_pools(const Pass& pass) {
  std::vector<AddressPool> pools;
  for (const Value& object : pass.cluster.all("cilium.io/v2", "CiliumLoadBalancerIPPool")) {
    AddressPool& pool = pools.emplace_back(AddressPool{name_of(object)});
    pool.selector = object["spec"]["serviceSelector"]["matchLabels"];
    for (const Value& block : object["spec"]["blocks"].items()) {
      pool.add(block.contains("cidr") ? block["cidr"].text()
                                      : block["start"].text() + "-" + block["stop"].text());
    }
  }
  return pools;
}

std::optional<Ipv4> held_by(const Value& service) {
  return Ipv4::parse(service["status"]["loadBalancer"]["ingress"][0]["ip"].text());
}

std::optional<Ipv4> choose_address(const Value& service, std::vector<AddressPool> pools,
                                   const std::set<Ipv4>& taken, const char* pin_key) {
  Value labels = service["metadata"]["labels"];
  labels.set("io.kubernetes.service.name", name_of(service))
      .set("io.kubernetes.service.namespace", namespace_of(service));
  std::erase_if(pools,
                [&](const AddressPool& pool) { return !inside::covers(labels, pool.selector); });
  const std::string& pinned = annotation_of(service, pin_key);
  const std::string& stated = service["spec"]["loadBalancerIP"].text();
  if (service["spec"]["type"] != "LoadBalancer" || (!pinned.empty() && !stated.empty())) return {};
  const bool is_pinned = !pinned.empty() || !stated.empty();
  const auto wanted = is_pinned ? Ipv4::parse(pinned + stated) : held_by(service);
  if (wanted && (wanted == held_by(service) || !taken.contains(*wanted)) &&
      std::ranges::any_of(pools, [&](const AddressPool& pool) { return pool.holds(*wanted); })) {
    return wanted;
  }
  for (const AddressPool& pool : pools) {
    if (is_pinned || !pool.assigns_freely) continue;
    for (const IpRange& range : pool.ranges) {
      for (Ipv4 address = range.first; address <= range.last; address = address.plus(1)) {
        if (!taken.contains(address)) return address;
      }
    }
  }
  return {};
}

class AddressPools final : public Program {
 public:
  void run(const Pass& pass) override {
    if (const Value* pod = pass.running("metallb-controller")) {
      assign(pass, metallb_pools(pass, namespace_of(*pod)), true);
    } else if (pass.running("cilium-operator") != nullptr) {
      if (const auto pools = cilium_pools(pass); !pools.empty()) assign(pass, pools, false);
    }
  }

 private:
  static void assign(const Pass& pass, const std::vector<AddressPool>& pools, bool is_metallb) {
    const std::vector<Value>& services = pass.cluster.all("v1", "Service");
    std::set<Ipv4> taken;
    for (const Value& service : services) {
      if (const auto address = held_by(service)) taken.insert(*address);
    }
    for (const Value& service : services) {
      if (service["spec"].contains("loadBalancerClass")) continue;
      const auto address =
          choose_address(service, pools, taken,
                         is_metallb ? "metallb.io/loadBalancerIPs" : "lbipam.cilium.io/ips");
      if (address == held_by(service)) continue;
      Value status = service["status"];
      status.set("loadBalancer", Value::map());
      if (address) {
        taken.insert(*address);
        status.at("loadBalancer").at("ingress").push(Value::map({{"ip", address->str()}}));
      }
      if (address && is_metallb) {
        Value changes;
        changes.at("metadata")
            .at("annotations")
            .set("metallb.io/ip-allocated-from-pool", std::ranges::find_if(pools, [&](auto& pool) {
                                                        return pool.holds(*address);
                                                      })->name);
        pass.cluster.patch(Ref::of(service), changes);
      }
      pass.cluster.set_status(service, status);
    }
  }
};

}  // namespace

std::unique_ptr<Program> make_address_pools() { return std::make_unique<AddressPools>(); }

}  // namespace slipway::lab::programs

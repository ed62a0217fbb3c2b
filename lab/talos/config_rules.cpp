#include "lab/talos/config_rules.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "lab/talos/document_rules.hpp"

namespace slipway::lab::talos {
namespace {

bool is_name(std::string_view text, std::string_view inner_marks) {
  const auto is_alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)); };
  return !text.empty() && is_alphanumeric(text.front()) != 0 && is_alphanumeric(text.back()) != 0 &&
         std::ranges::all_of(text, [&](char c) {
           return is_alphanumeric(c) != 0 || inner_marks.find(c) != std::string_view::npos;
         });
}

void check_subnets(const Value& list, std::string_view what, Problems& problems) {
  for (std::string subnet : list.to_strings()) {
    if (subnet.starts_with('!')) subnet.erase(0, 1);
    problems.unless(is_prefix(subnet) || is_address(subnet),
                    fmt::format(R"({} subnet is not valid: "{}")", what, subnet));
  }
}

void check_label(const std::string& key, const std::string& value, const std::string& what,
                 Problems& problems) {
  const std::vector<std::string> parts = split(key, '/');
  const std::string name = parts.empty() ? "" : parts.back();
  const bool has_good_prefix = parts.size() == 1 || (parts.size() == 2 && is_name(parts[0], "-.") &&
                                                     parts[0] == to_lower(parts[0]));
  problems.unless(has_good_prefix && name.size() <= 63 && is_name(name, "-_."),
                  fmt::format(R"(invalid machine node {}: name "{}" is invalid)", what, key));
  problems.unless(
      value.empty() || (value.size() <= 63 && is_name(value, "-_.")),
      fmt::format(R"(invalid machine node {}: label value "{}" is invalid)", what, value));
}

void check_node_marks(const MachineConfig& config, Problems& problems) {
  for (const auto& label : config["machine.nodeLabels"].entries()) {
    check_label(label.key, label.value.text(), "labels", problems);
  }
  for (const auto& annotation : config["machine.nodeAnnotations"].entries()) {
    check_label(annotation.key, "", "annotations", problems);
  }
  for (const auto& taint : config["machine.nodeTaints"].entries()) {
    const std::string& text = taint.value.text();
    const std::size_t colon = text.find(':');
    const bool has_value = colon != std::string::npos;
    const std::string effect = has_value ? text.substr(colon + 1) : text;
    check_label(taint.key, has_value ? text.substr(0, colon) : "", "taints", problems);
    problems.unless(
        is_one_of(effect, {"NoSchedule", "PreferNoSchedule", "NoExecute"}),
        fmt::format(R"(invalid machine node taints: invalid taint effect: "{}")", effect));
  }
}

void check_addressing(const Value& device, bool is_control_plane, Problems& problems) {
  for (const std::string& address : device["addresses"].to_strings()) {
    problems.unless(
        is_prefix(address) || is_address(address),
        fmt::format(R"([networking.os.device.addresses] "{}": invalid CIDR address: {})",
                    device["interface"].text(), address));
  }
  if (const Value& vip = device["vip"]; !vip.is_null()) {
    problems.unless(is_control_plane,
                    "virtual (shared) IP is not allowed on non-controlplane nodes");
    problems.unless(is_address(vip["ip"].text()),
                    fmt::format(R"([networking.os.device.vip] failed to parse "{}" as IP address)",
                                vip["ip"].text()));
  }
  int index = 0;
  for (const Value& route : device["routes"].items()) {
    const std::string place = fmt::format("networking.os.device.route[{}]", index++);
    const std::string& network = route["network"].text();
    const std::string& gateway = route["gateway"].text();
    problems.unless(network.empty() || is_prefix(network),
                    fmt::format(R"([{}.network] "{}": invalid network address)", place, network));
    problems.unless(gateway.empty() || is_address(gateway),
                    fmt::format(R"([{}.gateway] "{}": invalid network address)", place, gateway));
    problems.when(network.empty() && gateway.empty(),
                  fmt::format("[{}]: either network or gateway should be set", place));
  }
}

void check_interfaces(const MachineConfig& config, Problems& problems) {
  const std::string both =
      "[networking.os.device.interface], [networking.os.device.deviceSelector]";
  for (const Value& device : config["machine.network.interfaces"].items()) {
    if (is_on(device["ignore"])) continue;
    const bool has_name = !device["interface"].text().empty();
    const bool has_selector = device["deviceSelector"].is_map();
    problems.unless(has_name || has_selector, both + ": required either config section to be set");
    problems.when(has_name && has_selector, both + ": config sections are mutually exclusive");
    problems.when(
        has_selector && device["deviceSelector"].empty(),
        "[networking.os.device.deviceSelector]: config section should contain at least one field");
    check_addressing(device, config.is_control_plane(), problems);
    for (const Value& vlan : device["vlans"].items()) {
      check_addressing(vlan, config.is_control_plane(), problems);
    }
  }
}

void check_cluster(const MachineConfig& config, Problems& problems) {
  const std::string& endpoint = config["cluster.controlPlane.endpoint"].text();
  if (config["cluster"].is_null()) return problems.add("cluster instructions are required");
  if (endpoint.empty()) return problems.add("cluster controlplane endpoint is required");
  problems.unless(contains(endpoint, "://[") || Url::parse(endpoint),
                  "invalid controlplane endpoint: hostname must not be blank");
  const std::string& domain = config["cluster.network.dnsDomain"].text();
  problems.unless(domain.empty() || is_name(domain + "a", "-_."),
                  fmt::format(R"("{}" is not a valid DNS name)", domain));
  problems.when(!config["cluster.externalCloudProvider.manifests"].empty() &&
                    !is_on(config["cluster.externalCloudProvider.enabled"]),
                "external cloud provider is disabled, but manifests are provided");
  std::set<std::string> names;
  for (const Value& manifest : config["cluster.inlineManifests"].items()) {
    const std::string& name = manifest["name"].text();
    problems.when(trim(name).empty(), "inline manifest name can't be empty");
    problems.unless(names.insert(name).second,
                    fmt::format(R"(inline manifest name "{}" is duplicate)", name));
  }
  for (const std::string key : {"cluster.id", "cluster.secret"}) {
    problems.when(config.uses_discovery_service() && config[key].text().empty(),
                  "cluster discovery service requires ." + key);
  }
}

void check_control_plane(const MachineConfig& config, Problems& problems) {
  problems.when(config["machine.ca.key"].text().empty(),
                "issuing CA key is required for controlplane nodes (.machine.ca.key)");
  problems.when(config["cluster.etcd"].is_map() && config["cluster.etcd.ca"].is_null(),
                "key/cert combination should not be empty");
  check_subnets(config["cluster.etcd.advertisedSubnets"], "etcd advertised", problems);
  check_subnets(config["cluster.etcd.listenSubnets"], "etcd listen", problems);
  const std::string cni = config["cluster.network.cni"].is_null()
                              ? "flannel"
                              : config["cluster.network.cni.name"].text();
  problems.unless(is_one_of(cni, {"flannel", "custom", "none"}),
                  R"(cni name should be one of ["flannel", "custom", "none"])");
  problems.when(cni != "custom" && !config["cluster.network.cni.urls"].empty(),
                fmt::format(R"("urls" field should be empty for "{}" CNI)", cni));
}

void check_worker(const MachineConfig& config, Problems& problems) {
  const std::string& type = config["machine.type"].text();
  problems.unless(is_one_of(type, {"worker", "join", ""}),
                  fmt::format(R"(unknown machine type "{}")", type));
  problems.unless(config["cluster.etcd"].is_null(),
                  "etcd config is only allowed on control plane machines");
  problems.unless(
      config["machine.ca.key"].text().empty(),
      "issuing Talos API CA key is not allowed on non-controlplane nodes (.machine.ca)");
  problems.unless(
      config["cluster.ca.key"].text().empty(),
      "issuing Kubernetes API CA key is not allowed on non-controlplane nodes (.cluster.ca)");
  problems.when(
      is_on(config["machine.features.kubernetesTalosAPIAccess.enabled"]),
      "feature Kubernetes Talos API Access can only be enabled on control plane machines");
}

void check_install(const MachineConfig& config, Problems& problems) {
  const Value& install = config["machine.install"];
  if (!config.first("UnattendedInstallConfig").is_null()) return;
  if (install.is_null())
    return problems.add(R"(install instructions are required in "metal" mode)");
  problems.when(install["disk"].text().empty() && install["diskSelector"].is_null(),
                "either install disk or diskSelector should be defined");
  problems.when(install["diskSelector"].contains("name"),
                "install disk selector is invalid: selector on name is not supported");
  problems.when(!install["extraKernelArgs"].empty() && is_on(install["grubUseUKICmdline"]),
                "install.extraKernelArgs and install.grubUseUKICmdline can't be used together");
}

void check_main(const MachineConfig& config, bool needs_install, Problems& problems) {
  if (config.main()["machine"].is_null()) return problems.add("machine instructions are required");
  check_cluster(config, problems);
  if (needs_install) check_install(config, problems);
  problems.when(config.accepted_cas().empty(),
                "issuing CA or some accepted CAs are required (.machine.ca, machine.acceptedCAs)");
  if (config.is_control_plane()) {
    check_control_plane(config, problems);
  } else {
    check_worker(config, problems);
  }
  check_interfaces(config, problems);
  check_node_marks(config, problems);
  check_subnets(config["machine.kubelet.nodeIP.validSubnets"], "kubelet nodeIP", problems);
  for (const char* field : {"apiVersion", "authentication", "authorization", "cgroupRoot", "kind",
                            "kubeletCgroups", "port", "protectKernelDefaults", "resolvConf",
                            "rotateCertificates", "systemCgroups", "staticPodPath"}) {
    problems.when(config["machine.kubelet.extraConfig"].contains(field),
                  fmt::format(R"(kubelet configuration field "{}" can't be overridden)", field));
  }
  problems.when(!config["persist"].is_null() && !is_on(config["persist"]),
                ".persist should be enabled");
}

}  // namespace

void validate(const MachineConfig& config, bool needs_install) {
  Problems problems;
  problems.prefix = "v1alpha1.Config: ";
  if (!config.main().is_null()) check_main(config, needs_install, problems);
  check_documents(config, problems);
  problems.throw_if_any();
}

void validate_kubernetes_versions(const MachineConfig& config, const Version& talos) {
  if (talos < Version{1, 11, 6}) return;
  // Each Talos minor runs six Kubernetes minors: 1.12 has 1.30 to 1.35.
  const int oldest = talos.minor + 18;
  const int newest = talos.minor + 23;
  Problems problems;
  const auto check = [&](std::string_view name, std::string_view path) {
    const std::string& image = config[path].text();
    if (image.empty()) return;
    problems.prefix = fmt::format("v1alpha1.Config: {} image is not valid: ", name);
    const auto version = Version::parse(image_version(image));
    if (!version) {
      return problems.add(
          fmt::format(R"(failed to parse Kubernetes version from image reference "{}")", image));
    }
    problems.when(version->minor < oldest || version->minor > newest,
                  fmt::format("version of Kubernetes {} is too {} to be used with Talos {}",
                              version->str().substr(1), version->minor < oldest ? "old" : "new",
                              talos.str().substr(1)));
  };
  check("kubelet", "machine.kubelet.image");
  if (config.is_control_plane()) {
    check("kube-apiserver", "cluster.apiServer.image");
    check("kube-controller-manager", "cluster.controllerManager.image");
    check("kube-scheduler", "cluster.scheduler.image");
  }
  problems.throw_if_any();
}

}  // namespace slipway::lab::talos

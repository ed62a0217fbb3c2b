#include <algorithm>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "lab/talos/api.hpp"
#include "lab/talos/config_rules.hpp"
#include "lab_talos_wire.pb.h"

namespace slipway::lab::talos::methods {
namespace {

namespace wire = ::lab::talos::wire;

enum Mode { with_reboot, automatic, no_reboot, staged, trial };

ConfigPointer read_config(const ApiCall& call, const std::string& text) {
  const bool is_old_maintenance = !call.node.is_configured() && call.minor() < 13;
  const auto prefix = [&](const char* words) {
    return std::string(is_old_maintenance ? words : "");
  };
  ConfigPointer config;
  try {
    config = std::make_shared<const MachineConfig>(text, call.minor());
  } catch (const Error& error) {
    throw Refusal(is_old_maintenance ? RpcCode::unknown : RpcCode::invalid_argument,
                  prefix("failed to parse config: ") + error.what());
  }
  if (call.node.is_configured() && config->main().is_null()) {
    throw Refusal(RpcCode::invalid_argument,
                  "the applied machine configuration doesn't contain v1alpha1 config, did you mean "
                  "to patch the machine config instead?");
  }
  try {
    call.node.check(*config);
  } catch (const RuntimeValidationError& error) {
    throw Refusal(RpcCode::invalid_argument,
                  prefix("runtime configuration validation failed: ") + error.what());
  } catch (const Error& error) {
    throw Refusal(RpcCode::invalid_argument,
                  prefix("configuration validation failed: ") + error.what());
  }
  return config;
}

Replies apply_reply(int mode, const std::string& details) {
  wire::ApplyReply reply;
  reply.set_mode(mode);
  reply.set_mode_details(details);
  return {reply.SerializeAsString()};
}

Replies apply_first(const ApiCall& call, const wire::ApplyRequest& request) {
  const bool is_old = call.minor() < 13;
  if (is_old && (request.mode() == no_reboot || request.mode() == staged)) {
    throw Refusal(
        RpcCode::unimplemented,
        fmt::format("apply configuration --mode='{}' is not supported in maintenance mode",
                    request.mode() == staged ? "staged" : "no-reboot"));
  }
  const ConfigPointer config = read_config(call, request.data());
  const int mode = is_old ? with_reboot : std::max<int>(request.mode(), no_reboot);
  if (request.dry_run()) {
    return apply_reply(
        mode,
        "Dry run summary:\nNode is running in maintenance mode and does not have a config yet.");
  }
  if (mode != trial) call.node.save(*config);
  if (mode != staged) call.node.activate(config);
  return apply_reply(mode, "");
}

/// One file, without the two empty blocks that should end a tar, as Talos sends it.
std::string unfinished_tar(const std::string& name, const std::string& content) {
  std::string header(512, '\0');
  const auto put = [&](std::size_t offset, const std::string& text) {
    header.replace(offset, text.size(), text);
  };
  put(0, name);
  put(100, "0000600");
  put(108, "0000000");
  put(116, "0000000");
  put(124, fmt::format("{:011o}", content.size()));
  put(136, "00000000000");
  put(148, "        0");  // The checksum counts as spaces, and '0' is a regular file.
  put(257, "ustar");
  put(263, "00");
  put(148, fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0)) + '\0');
  return header + content;
}

/// Empty when all is well.
std::string cluster_problem(const ApiCall& call, const wire::HealthRequest::Nodes& named) {
  if (!call.node.has_healthy_etcd()) return "waiting for etcd to be healthy";
  const Etcd& etcd = *call.node.etcd();
  for (const EtcdMember& member : etcd.members()) {
    if (!etcd.is_healthy(member.id))
      return "waiting for etcd to be healthy: " + member.address.str();
  }
  if (!named.control_planes().empty() &&
      named.control_planes_size() != std::ssize(etcd.members())) {
    return "waiting for etcd members to be control plane nodes";
  }
  for (const auto* addresses : {&named.control_planes(), &named.workers()}) {
    for (const std::string& text : *addresses) {
      const auto address = Ipv4::parse(text);
      const Node* node = address ? call.world.reach(&call.node, *address) : nullptr;
      if (node == nullptr || node->kubelet_cluster() != &etcd) {
        return "waiting for all k8s nodes to report: " + text;
      }
    }
  }
  for (const auto& [port, node] : call.world.nodes) {
    const bool belongs = node->kubelet_cluster() == &etcd || node->etcd() == &etcd;
    if (belongs && !node->view().is_ready) {
      return "waiting for all k8s nodes to report ready: " + node->node_name();
    }
  }
  return "";
}

}  // namespace

Replies version(const ApiCall& call) {
  const OsImage& os = call.node.state().os;
  wire::VersionReply reply;
  wire::VersionReply::Build& build = *reply.mutable_version();
  build.set_tag(os.version);
  build.set_sha(sha256_hex(os.version).substr(0, 8));
  build.set_go_version("go1.25");
  build.set_os("linux");
  build.set_arch(os.architecture);
  reply.mutable_platform()->set_first(os.platform);
  reply.mutable_platform()->set_second(os.platform == "metal" ? "metal" : "cloud");
  reply.mutable_features()->set_first(true);
  return {reply.SerializeAsString()};
}

Replies apply_configuration(const ApiCall& call) {
  const auto request = call.read<wire::ApplyRequest>();
  Node& node = call.node;
  int mode = request.mode();
  if (mode < with_reboot || mode > trial) {
    throw Error(fmt::format("incorrect mode '{}' specified for the apply config call", mode));
  }
  if (!node.is_configured()) return apply_first(call, request);
  if (mode != trial) node.cancel_try();
  const ConfigPointer config = read_config(call, request.data());
  if (mode == with_reboot && call.minor() >= 14) {
    throw Refusal(RpcCode::unimplemented,
                  "the REBOOT mode is not supported, please use AUTO or NO_REBOOT modes instead");
  }
  const bool must_reboot = needs_reboot(node.config(), *config, call.minor());
  const auto difference = [&] { return describe_difference(node.config(), *config); };
  if (must_reboot && (mode == no_reboot || mode == trial)) {
    throw Refusal(RpcCode::invalid_argument,
                  "this config change can't be applied in immediate mode\ndiff:\n" + difference());
  }
  if (mode == automatic) mode = must_reboot ? with_reboot : no_reboot;
  const std::string details = mode == with_reboot ? "Applied configuration with a reboot"
                              : mode == staged
                                  ? "Staged configuration to be applied after the next reboot"
                                  : "Applied configuration without a reboot";
  if (request.dry_run()) {
    return apply_reply(
        mode, fmt::format("Dry run summary:\n{} (skipped in dry-run).\nConfig diff:\n\n{}", details,
                          difference()));
  }
  if (mode == trial) {
    const wire::Span& limit = request.try_timeout();
    node.try_config(config, request.has_try_timeout()
                                ? Duration(limit.seconds() * 1000 + limit.nanos() / 1'000'000)
                                : 1min);
  } else {
    node.save(*config);
  }
  if (mode == no_reboot) node.activate(config);
  if (mode == with_reboot) node.begin({}, true);
  return apply_reply(mode, details);
}

Replies kubeconfig(const ApiCall& call) {
  call.require_control_plane("kubeconfig");
  const std::string text = admin_kubeconfig(call.node.config(), call.world.clock.now());
  return chunks(compress(unfinished_tar("kubeconfig", text), Compression::gz));
}

Replies service_list(const ApiCall& call) {
  const std::int64_t seconds = call.world.clock.now().time_since_epoch() / 1s;
  wire::ServiceListReply reply;
  for (const ServiceStatus& status : call.node.services()) {
    wire::ServiceListReply::Service& service = *reply.add_services();
    service.set_id(status.id);
    service.set_state(status.state);
    wire::ServiceListReply::Event& event = *service.mutable_events()->add_events();
    event.set_message(status.last_event);
    event.set_state(status.state);
    event.mutable_time()->set_seconds(seconds);
    service.mutable_health()->set_unknown(!status.is_healthy.has_value());
    service.mutable_health()->set_healthy(status.is_healthy.value_or(false));
    service.mutable_health()->mutable_last_change()->set_seconds(seconds);
  }
  return {reply.SerializeAsString()};
}

/// Only the folders under /var.
Replies list_files(const ApiCall& call) {
  const auto request = call.read<wire::FilesRequest>();
  const NodeState& state = call.node.state();
  std::vector<std::string> leaves = {"/var"};
  // The API answers before EPHEMERAL is mounted.
  if (state.system_disk && state.phase >= NodeState::Phase::starting_services) {
    const Value& ephemeral = state.system_disk->data["ephemeral"];
    leaves = ephemeral["folders"].to_strings();
    leaves.emplace_back(ephemeral["etcd"].is_null() ? "/var/lib/etcd" : "/var/lib/etcd/member");
    leaves.emplace_back("/var/log/pods");
  }
  const std::ptrdiff_t deepest =
      std::ranges::count(request.root(), '/') + (request.recurse() ? request.depth() : 1);
  std::set<std::string> paths;
  for (std::string path : leaves) {
    for (; (path + "/").starts_with(request.root() + "/") && contains(path, "/");
         path.erase(path.rfind('/'))) {
      if ((request.recurse() && request.depth() == 0) || std::ranges::count(path, '/') <= deepest)
        paths.insert(path);
    }
  }
  if (paths.empty())
    throw Error(fmt::format("lstat {}: no such file or directory", request.root()));
  Replies replies;
  replies.reserve(paths.size());
  for (const std::string& path : paths) replies.push_back(field_2(path));
  return replies;
}

Replies read(const ApiCall& call) {
  const std::string path = call.read<wire::First>().value();
  const NodeState& state = call.node.state();
  if (path == "/proc/sys/kernel/random/boot_id") return chunks(state.boot_id + "\n");
  if (path == "/sys/class/dmi/id/product_uuid") return chunks(call.node.hardware().uuid + "\n");
  if (path == "/proc/cmdline") {
    std::string line = "talos.platform=" + state.os.platform;
    for (const std::string& argument : state.os.kernel_args) line += " " + argument;
    return chunks(line + "\n");
  }
  throw Refusal(RpcCode::not_found, fmt::format("stat {}: no such file or directory", path));
}

Replies health_check(const ApiCall& call) {
  call.require_control_plane("health check");
  // A call cannot wait here, so it gives at once the verdict that real Talos gives at its timeout.
  const std::string problem = cluster_problem(call, call.read<wire::HealthRequest>().nodes());
  if (!problem.empty()) throw Refusal(RpcCode::deadline_exceeded, problem);
  return {field_2("waiting for etcd to be healthy: OK"),
          field_2("waiting for all k8s nodes to report ready: OK")};
}

}  // namespace slipway::lab::talos::methods

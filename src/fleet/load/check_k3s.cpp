// What `k3s.config` and `cloudInit` must not say.

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/load/checks.hpp"
#include "fleet/model/kubernetes_removals.hpp"

namespace slipway::fleet {
namespace {

/// "" for a key that is the user's to set.
std::string why_k3s_key_is_taken(const std::string& key) {
  if (is_one_of(key, {"token", "token-file", "agent-token", "agent-token-file"}))
    return "slipway makes the tokens, and keeps them in the state";
  if (is_one_of(key, {"server", "cluster-init", "cluster-reset", "cluster-reset-restore-path",
                      "datastore-endpoint", "disable-etcd"})) {
    return "slipway decides which server starts the embedded etcd, and how the others join";
  }
  if (is_one_of(key, {"node-name", "with-node-id", "node-ip", "bind-address", "advertise-address"}))
    return "it would be the same on every node, and slipway gives each its name and address";
  if (key == "cluster-cidr") return "set network.pods instead";
  if (key == "service-cidr") return "set network.services instead";
  if (is_one_of(key, {"data-dir", "https-listen-port", "disable-agent", "disable-apiserver",
                      "rootless"})) {
    return "slipway needs each server to be a Node, with its API on port 6443 and its files in "
           "the usual place";
  }
  if (key.ends_with('+'))
    return "leave out the `+`: slipway writes one file, and adds its own values to a list";
  return {};
}

void check_kubelet_arguments(const Value& stated, Problems& problems) {
  for (const Value& argument : stated.is_list() ? stated.items() : std::vector{stated}) {
    const std::string& text = argument.text();
    if (!text.starts_with("provider-id=") && !text.starts_with("--provider-id=")) continue;
    problems.add(argument.mark(), "k3s.config cannot set the kubelet's provider-id",
                 "it would be the same on every node");
  }
}

void check_removed_flags(const Value& config, const Version& kubernetes, Problems& problems) {
  for (const std::string program :
       {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"}) {
    const Value& stated = config[program + "-arg"];
    for (const Value& argument : stated.is_list() ? stated.items() : std::vector{stated}) {
      const std::string text = argument.text().substr(argument.text().starts_with("--") ? 2 : 0);
      const auto why = why_flag_is_refused(kubernetes, program, text.substr(0, text.find('=')),
                                           text.substr(text.find('=') + 1));
      if (why) problems.add(argument.mark(), *why, refused_flag_hint);
    }
  }
}

void check_written_files(const Value& files, Problems& problems) {
  for (const Value& file : files.items()) {
    const Value& path = file["path"];
    if (!is_one_of(path.text(), {"/etc/rancher/k3s/config.yaml", "/etc/rancher/node/password"}))
      continue;
    problems.add(path.mark(), fmt::format("cloudInit cannot write {}", path.text()),
                 "slipway writes it for each node; put k3s's settings in k3s.config");
  }
}

}  // namespace

void check_k3s(const Field& field, const Version& kubernetes, Problems& problems) {
  for (const Value::Entry& entry : field["k3s"]["config"].value().entries()) {
    if (entry.value.is_null()) continue;
    if (const std::string why = why_k3s_key_is_taken(entry.key); !why.empty()) {
      problems.add(entry.key_mark, fmt::format("k3s.config cannot set \"{}\"", entry.key), why);
    } else if (entry.key.starts_with('-') || entry.value.is_map()) {
      problems.add(entry.key_mark, fmt::format("k3s would not read \"{}\"", printable(entry.key)),
                   "a key is a flag's name without dashes, and takes a value or a list");
    }
  }
  for (const Value::Entry& entry : field["cloudInit"].value().entries()) {
    if (entry.value.is_null() || entry.value.is_list() ||
        !is_one_of(entry.key, {"fs_setup", "mounts", "packages", "runcmd", "ssh_authorized_keys",
                               "write_files"})) {
      continue;
    }
    problems.add(entry.key_mark, fmt::format("cloudInit.{} must be a list", entry.key),
                 "slipway adds its own items to it");
  }
  check_kubelet_arguments(field["k3s"]["config"].value()["kubelet-arg"], problems);
  check_removed_flags(field["k3s"]["config"].value(), kubernetes, problems);
  check_written_files(field["cloudInit"].value()["write_files"], problems);
}

}  // namespace slipway::fleet

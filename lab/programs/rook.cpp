// Rook's operator, and the pods that run Ceph's commands from its image. Like the real one it looks
// for disks only when something prompts it, and never removes an OSD.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/ceph/cluster.hpp"
#include "lab/programs/ceph_monitors.hpp"

namespace slipway::lab::programs {
namespace {

constexpr Duration backfill_time = 1min;
constexpr const char* osd_disk_key = "lab.slipway.dev/disk";
constexpr const char* osd_machine_key = "lab.slipway.dev/machine";

bool is_given_to_rook(const Value& storage, const std::string& node,
                      const std::vector<std::string>& disk) {
  const auto named = std::ranges::find_if(
      storage["nodes"].items(), [&](const Value& entry) { return entry["name"].text() == node; });
  const bool is_named = named != storage["nodes"].items().end();
  if (!is_named && !storage["useAllNodes"].is_true()) return false;
  return storage["useAllDevices"].is_true() ||
         std::ranges::any_of(
             (is_named ? *named : storage)["devices"].items(),
             [&](const Value& device) { return is_one_of(device["name"].text(), disk); });
}

bool takes_new_pods(const Value& node) {
  return kube::is_ready(node) && !node["spec"]["unschedulable"].is_true();
}

const std::string& machine_of(const Value& node) {
  return node["status"]["nodeInfo"]["systemUUID"].text();
}

Value osd_deployment(const Value& owner, const ceph::Osd& osd) {
  const Value labels = Value::map({{"app", "rook-ceph-osd"},
                                   {"ceph-osd-id", std::to_string(osd.id)},
                                   {"topology-location-host", osd.host}});
  Value container = Value::map({{"name", "osd"}, {"image", "lab.invalid/ceph"}});
  container.at("env").push(Value::map({{"name", "ROOK_OSD_UUID"}, {"value", osd.uuid}}));
  Value pod;
  pod.at("metadata").set("labels", Value(labels).set("lab.slipway.dev/program", "rook-ceph-osd"));
  pod.at("metadata").at("annotations").set(kube::waiting_annotation, "PodInitializing");
  pod.at("spec").set("containers", Value::list({container}));
  pod.at("spec").at("nodeSelector").set("kubernetes.io/hostname", osd.host);
  if (const Value& tolerations = owner["spec"]["placement"]["all"]["tolerations"];
      !tolerations.empty())
    pod.at("spec").set("tolerations", tolerations);
  Value deployment = kube::new_object("apps/v1", "Deployment", namespace_of(owner),
                                      fmt::format("rook-ceph-osd-{}", osd.id));
  deployment.at("metadata").set("labels", labels);
  deployment.at("metadata")
      .at("annotations")
      .set(osd_disk_key, join(osd.disk, " "))
      .set(osd_machine_key, osd.machine);
  deployment.at("spec").set("template", pod).at("selector").set("matchLabels", labels);
  kube::set_owner(deployment, owner);
  return deployment;
}

/// The pod's volume that the container has at that path, or null.
Value volume_mounted_at(const Value& pod, const Value& container, const std::string& path) {
  for (const Value& mount : container["volumeMounts"].items()) {
    for (const Value& volume : pod["spec"]["volumes"].items()) {
      if (mount["mountPath"].text() == path && mount["name"] == volume["name"]) return volume;
    }
  }
  return {};
}

/// Whether toolbox.sh had all that it reads, and wrote its files where `ceph` finds them.
bool has_logged_in(const Value& pod) {
  const Value& login = pod["spec"]["initContainers"][0];
  const Value config = volume_mounted_at(pod, login, "/etc/ceph");
  const Value monitors = volume_mounted_at(pod, login, "/etc/rook")["configMap"];
  const Value key = volume_mounted_at(pod, login, "/var/lib/rook-ceph-mon")["secret"];
  return login["image"] == pod["spec"]["containers"][0]["image"] &&
         login["command"] == parse_yaml("[/usr/local/bin/toolbox.sh, --skip-watch]") &&
         login["env"][0]["name"] == "ROOK_CEPH_USERNAME" && !config.is_null() &&
         config == volume_mounted_at(pod, pod["spec"]["containers"][0], "/etc/ceph") &&
         monitors["name"] == "rook-ceph-mon-endpoints" &&
         monitors["items"] == parse_yaml("[{key: data, path: mon-endpoints}]") &&
         key["secretName"] == "rook-ceph-mon" &&
         key["items"] == parse_yaml("[{key: ceph-secret, path: secret.keyring}]");
}

void end_pod(const Pass& pass, const Value& pod, const ceph::Reply& reply) {
  Value status = pod["status"];
  Value& container = status.at("containerStatuses").edit_items().front();
  Value end = Value::map({{"exitCode", reply.status}});
  if (!reply.text.empty()) end.set("message", reply.text);
  container.set("ready", false).set("state", Value::map({{"terminated", end}}));
  pass.cluster.set_status(pod, status.set("phase", reply.status == 0 ? "Succeeded" : "Failed"));
}

class Rook final : public Program {
 public:
  void run(const Pass& pass) override {
    const Value* rook = pass.running("rook-ceph-operator");
    if (rook == nullptr && image_.empty()) return;
    if (image_.empty()) recall_osds(pass);
    if (rook != nullptr) image_ = (*rook)["spec"]["containers"][0]["image"].text();
    for (const Value& object : pass.cluster.all("ceph.rook.io/v1", "CephCluster")) {
      run_daemons(pass);
      ceph_.advance(pass.elapsed(), pass.paced(backfill_time));
      run_commands(pass, namespace_of(object));
      if (rook == nullptr) continue;
      if (is_prompted(pass, object, *rook)) prepare(pass, object);
      if (timers_.is_due(pass, object, "", 1min)) report_ceph(pass, object);
    }
    for (const Value& pool : pass.cluster.all("ceph.rook.io/v1", "CephBlockPool")) {
      if (!ceph_.osds.empty()) pass.cluster.set_status(pool, Value::map({{"phase", "Ready"}}));
    }
  }

 private:
  /// A restore of etcd starts this program anew, while the OSDs are still on their disks.
  void recall_osds(const Pass& pass) {
    for (const Value& deployment : pass.cluster.all("apps/v1", "Deployment", "app=rook-ceph-osd")) {
      const Value& labels = deployment["metadata"]["labels"];
      const Value& container = deployment["spec"]["template"]["spec"]["containers"][0];
      ceph_.osds.push_back({static_cast<int>(labels["ceph-osd-id"].as_int()),
                            container["env"][0]["value"].text(),
                            labels["topology-location-host"].text(),
                            split(annotation_of(deployment, osd_disk_key), ' '),
                            annotation_of(deployment, osd_machine_key)});
    }
  }

  /// By a new spec, its own start, a node's name that is new to it, or a deleted Deployment.
  bool is_prompted(const Pass& pass, const Value& object, const Value& rook) {
    const std::string seen =
        object["metadata"]["generation"].text() + rook["metadata"]["uid"].text();
    bool has_news = std::exchange(reconciled_, seen) != seen;
    for (const Value& node : pass.cluster.all("v1", "Node")) {
      if (takes_new_pods(node) && met_nodes_.insert(name_of(node)).second) has_news = true;
    }
    const auto is_deleted = [&](const Ref& ref) { return pass.cluster.find(ref).is_null(); };
    return std::erase_if(deployments_, is_deleted) > 0 || has_news;
  }

  void prepare(const Pass& pass, const Value& object) {
    const std::string& ns = namespace_of(object);
    Value key = kube::new_object("v1", "Secret", ns, "rook-ceph-mon");
    key.at("stringData").set("ceph-username", "client.admin").set("ceph-secret", "lab");
    pass.cluster.apply(key, "rook");
    for (const Value& node : pass.cluster.all("v1", "Node")) {
      if (!takes_new_pods(node)) continue;
      const std::string& host = name_of(node);
      const auto disks = pass.outside.machine(host).free_disks;
      bool is_visited = false;
      for (const auto& disk : disks) {
        if (!is_given_to_rook(object["spec"]["storage"], host, disk)) continue;
        is_visited = true;
        if (osd_on(host, disk.front()) == nullptr) ceph_.add_osd(host, disk, machine_of(node));
      }
      // It starts whatever it finds on the node's disks, even an OSD that was purged.
      for (const ceph::Osd& osd : ceph_.osds) {
        if (!is_visited || osd.host != host || !osd.has_disk) continue;
        const Value deployment = osd_deployment(object, osd);
        if (pass.cluster.find(Ref::of(deployment)).is_null())
          pass.cluster.apply(deployment, "rook");
        deployments_.insert(Ref::of(deployment));
      }
    }
  }

  [[nodiscard]] const ceph::Osd* osd_on(const std::string& host, const std::string& path) const {
    for (const ceph::Osd& osd : ceph_.osds) {
      if (osd.has_disk && osd.host == host && is_one_of(path, osd.disk)) return &osd;
    }
    return nullptr;
  }

  void run_daemons(const Pass& pass) {
    for (ceph::Osd& osd : ceph_.osds) {
      const Value& node = pass.cluster.find({"v1", "Node", "", osd.host});
      osd.has_disk = osd.has_disk && (node.is_null() || machine_of(node) == osd.machine) &&
                     std::ranges::count(pass.outside.machine(osd.host).free_disks, osd.disk) > 0;
      osd.is_running = false;
      for (const Value* pod : pass.pods("rook-ceph-osd")) {
        if (pass.variable(*pod, "ROOK_OSD_UUID") != osd.uuid || kube::is_terminating(*pod))
          continue;
        const bool can_run = osd.has_disk && !osd.is_purged;
        if (Pass::is_at_gate(*pod)) pass.admit(*pod, can_run ? "" : "CrashLoopBackOff");
        if (!kube::is_ready(*pod)) continue;
        osd.is_running = can_run && kube::is_ready(node);
        if (!can_run) pass.cluster.remove(Ref::of(*pod));
      }
    }
  }

  void run_commands(const Pass& pass, const std::string& ns) {
    for (const Value& pod : pass.cluster.all("v1", "Pod")) {
      const Value& container = pod["spec"]["containers"][0];
      const std::vector<std::string> words = container["command"].to_strings();
      if (namespace_of(pod) != ns || container["image"].text() != image_ || words.empty() ||
          pod["status"]["phase"] != "Running") {
        continue;
      }
      if (words[0] == "dd") end_pod(pass, pod, read_disk(pod, words));
      if (words[0] != "ceph") continue;
      end_pod(pass, pod,
              has_logged_in(pod) ? ceph_.run({words.begin() + 1, words.end()})
                                 : ceph::Reply{1, "Error initializing cluster client"});
    }
  }

  /// Only from the start of one of the host's devices into the termination message.
  [[nodiscard]] ceph::Reply read_disk(const Value& pod,
                                      const std::vector<std::string>& words) const {
    std::map<std::string, std::string> operands;
    for (const std::string& word : words)
      operands[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    const Value& container = pod["spec"]["containers"][0];
    const std::string& input = operands["if"];
    const std::size_t below = input.find("/disk/");
    if (below == std::string::npos || !container["securityContext"]["privileged"].is_true() ||
        volume_mounted_at(pod, container, input.substr(0, below))["hostPath"]["path"] != "/dev") {
      return {1, fmt::format("dd: failed to open '{}'", input)};
    }
    const ceph::Osd* osd = osd_on(pod["spec"]["nodeName"].text(), "/dev" + input.substr(below));
    if (osd == nullptr || operands["of"] != "/dev/termination-log") return {};
    const auto bytes =
        parse_int(operands["bs"]).value_or(0) * parse_int(operands["count"]).value_or(0);
    return {0, fmt::format("bluestore block device\n{}\n", osd->uuid)
                   .substr(0, static_cast<std::size_t>(bytes))};
  }

  void report_ceph(const Pass& pass, const Value& object) const {
    Value warnings = ceph_.warnings();
    const Monitors monitors = count_monitors(pass, object);
    if (monitors.up < monitors.placed) {
      warnings.set("MON_DOWN",
                   fmt::format("{}/{} mons down", monitors.placed - monitors.up, monitors.placed));
    }
    if (object["spec"]["security"]["cephx"]["csi"]["keyType"] == "aes") {
      for (const char* check : {"AUTH_INSECURE_CLIENT_KEY_TYPE", "AUTH_INSECURE_KEYS_ALLOWED",
                                "AUTH_INSECURE_KEYS_CREATABLE"}) {
        if (object["spec"]["healthCheck"]["muteHealthWarning"][check]["policy"] != "mute")
          warnings.set(check, "insecure key types are in use");
      }
    }
    Value report = Value::map({{"health", warnings.empty() ? "HEALTH_OK" : "HEALTH_WARN"},
                               {"lastChecked", format_time(pass.now())}});
    if (monitors.placed > 0 && !monitors.has_quorum()) report.set("health", "HEALTH_ERR");
    for (const auto& [check, message, mark] : warnings.entries())
      report.at("details").at(check).set("severity", "HEALTH_WARN").set("message", message);
    pass.cluster.set_status(
        object, Value::map({{"phase", "Ready"}, {"state", "Created"}, {"ceph", report}}));
  }

  ceph::Cluster ceph_;
  inside::Timers timers_;
  /// The operator's, once it has run. Ceph goes on without it.
  std::string image_;
  std::string reconciled_;
  std::set<std::string> met_nodes_;
  std::set<Ref> deployments_;
};

}  // namespace

std::unique_ptr<Program> make_rook() { return std::make_unique<Rook>(); }

}  // namespace slipway::lab::programs

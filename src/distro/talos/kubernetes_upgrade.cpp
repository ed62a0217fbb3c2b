#include "distro/talos/kubernetes_upgrade.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/model/versions.hpp"

namespace slipway::talos {

using engine::Outcome;
using engine::Waiting;
using nodeconfig::KubernetesPart;

namespace {

constexpr const char* stop_hint =
    "the upgrade stops here; mend that, then run `slipway apply` to go on";
constexpr const char* addons_follow = "kube-proxy, CoreDNS and flannel follow the nodes' config";

/// Talos creates these once and never updates them. Its other manifests may be the user's, and may
/// since have passed to GitOps.
bool follows_kubernetes(const Manifest& manifest) {
  return !manifest.id.starts_with("99-") &&
         is_one_of(manifest.id.substr(manifest.id.find('-') + 1),
                   {"kube-proxy", "core-dns", "core-dns-svc", "flannel"});
}

bool has_another_owner(const Value& object) {
  const Value& labels = object["metadata"]["labels"];
  const Value& annotations = object["metadata"]["annotations"];
  return annotations.contains("argocd.argoproj.io/tracking-id") ||
         annotations.contains("meta.helm.sh/release-name") ||
         labels.contains("argocd.argoproj.io/instance") ||
         labels.contains("app.kubernetes.io/instance") ||
         labels.contains("kustomize.toolkit.fluxcd.io/name") ||
         labels.contains("helm.toolkit.fluxcd.io/name");
}

/// True of anything that is no workload.
bool is_rolled_out(const Value& object) {
  const Value& status = object["status"];
  const auto count = [&](const char* key) { return status[key].to_int().value_or(0); };
  if (!object["spec"].contains("template")) return true;
  if (status["observedGeneration"] != object["metadata"]["generation"]) return false;
  return count("updatedNumberScheduled") == count("desiredNumberScheduled") &&
         count("updatedReplicas") == count("replicas");
}

bool runs_image_of(const Value& object, const Version& version) {
  return std::ranges::any_of(object["spec"]["template"]["spec"]["containers"].items(),
                             [&](const Value& container) {
                               return contains(container["image"].text(), ":" + version.str());
                             });
}

}  // namespace

KubernetesUpgrade::KubernetesUpgrade(node::LiveCluster& cluster, const fleet::Cluster& spec,
                                     std::vector<TalosGuest*> guests)
    : Step({cluster.name(), "kubernetes", cluster.name()}),
      cluster_(cluster),
      spec_(spec),
      guests_(std::move(guests)) {
  for (const KubernetesPart part : kubernetes_parts()) {
    for (TalosGuest* guest : guests_) {
      if (part == KubernetesPart::kubelet || guest->is_control_plane())
        moves_.push_back({part, guest});
    }
  }
}

std::pair<Version, Version> KubernetesUpgrade::running() const {
  const node::ClusterState& state = cluster_.state();
  const Version reached = state.read().kubernetes.value_or(spec_.kubernetes);
  std::set<Version> versions;
  for (const auto& [part, guest] : moves_) {
    auto ahead = guest->parts_ahead();
    versions.insert(Version::parse(ahead[state_key(part)]).value_or(reached));
  }
  const auto target = state.read().kubernetes_target;
  // A target counts only once some part has been sent there.
  return {*versions.begin(), *versions.rbegin() == reached
                                 ? reached
                                 : std::max(*versions.rbegin(), target.value_or(reached))};
}

bool KubernetesUpgrade::is_complete() const {
  return cluster_.state().read().kubernetes.value_or(spec_.kubernetes) == spec_.kubernetes;
}

engine::Diff KubernetesUpgrade::diff() const {
  const auto [from, newest] = running();
  const Version& to = spec_.kubernetes;
  const std::string move =
      fmt::format("cluster {} cannot go from Kubernetes {} to {}", cluster_.name(),
                  (to < newest ? newest : from).str(), to.str());
  if (to < newest) {
    return {
        .refusals = {Error(move + ": that is a downgrade", "set `kubernetes` to " + newest.str())}};
  }
  if (is_complete() && !cluster_.state().read().addons_are_stale) return {};
  if (is_complete())
    return {.changes = {{address(), engine::Action::update, addons_follow, {}, {addons_follow}}}};
  if (to.minor > from.minor + 1) {
    return {.refusals = {Error(move + ": that skips a minor version",
                               fmt::format("apply v{}.{} first", from.major, from.minor + 1))}};
  }
  if (!fleet::talos_runs_kubernetes(spec_.talos.version, from)) {
    return {.refusals = {
                Error(fmt::format("Talos {} does not run Kubernetes {}, which cluster {} has now",
                                  spec_.talos.version.str(), from.str(), cluster_.name()),
                      "upgrade Kubernetes first, in an apply of its own")}};
  }
  const std::string field = from == to ? "kube-proxy and CoreDNS follow Kubernetes to " + to.str()
                                       : fmt::format("Kubernetes: {} -> {}", from.str(), to.str());
  return {.changes = {{address(), engine::Action::update, field, {}, {field}}}};
}

Outcome KubernetesUpgrade::act(const engine::ReportTransfer& /*report*/) {
  const node::ClusterRecord record = cluster_.state().read();
  if (is_complete() && !record.addons_are_stale && !record.kubernetes_target) return engine::Done{};
  if (is_complete()) return conclude();
  const std::string target = spec_.kubernetes.str();
  if (cluster_.state().read().kubernetes_target != spec_.kubernetes) {
    if (auto waiting = guests_with_images_ == 0 ? await_health() : std::nullopt) return *waiting;
    if (guests_with_images_ < guests_.size()) pull_images(*guests_[guests_with_images_]);
    if (++guests_with_images_ < guests_.size())
      return Waiting{
          "the new images to be pulled on " + guests_[guests_with_images_]->name(), {}, 1h};
    if (auto waiting = await_health()) return *waiting;
    cluster_.state().commit([&](auto& it) { it.kubernetes_target = spec_.kubernetes; });
  }
  for (; moves_done_ < moves_.size(); ++moves_done_) {
    const Move& move = moves_[moves_done_];
    if (const auto why = make(move)) {
      return Waiting{fmt::format("{} {} on {}", state_key(move.part), target, move.guest->name()),
                     *why, 15min, stop_hint};
    }
  }
  return conclude();
}

Outcome KubernetesUpgrade::conclude() {
  if (const auto why = update_addons())
    return Waiting{"kube-proxy and CoreDNS", *why, 30min, stop_hint};
  const auto note_end = [&](node::ClusterRecord& it) {
    it.kubernetes = spec_.kubernetes;
    it.kubernetes_target.reset();
    it.addons_are_stale = false;
  };
  const bool was_under_way = !is_complete();
  cluster_.state().commit(note_end, [&](auto& /*id*/, auto& node) {
    if (was_under_way) node.kubernetes.clear();
  });
  return engine::Done{"every node runs " + spec_.kubernetes.str()};
}

std::optional<Waiting> KubernetesUpgrade::await_health() {
  for (TalosGuest* guest : guests_) {
    guest->observe();
    if (const auto why = guest->why_not_serving()) {
      return Waiting{"every node to be healthy", guest->name() + ": " + *why};
    }
  }
  return std::nullopt;
}

/// Talos stops a part before it fetches the new one, and an upgrade that has begun cannot go back.
void KubernetesUpgrade::pull_images(const TalosGuest& guest) const {
  // Only a control plane's config names kube-proxy, which runs on every node.
  nodeconfig::MachineConfig config = guests_.front()->wanted_config();
  for (const KubernetesPart part : kubernetes_parts()) {
    const bool runs = part == KubernetesPart::proxy
                          ? pod_network_of(config).has_proxy
                          : part == KubernetesPart::kubelet || guest.is_control_plane();
    if (!runs) continue;
    set_kubernetes_version(config, part, spec_.kubernetes);
    try {
      guest.client().pull_image(
          part == KubernetesPart::kubelet ? ImageStore::system : ImageStore::cri,
          kubernetes_image(config, part));
    } catch (const RpcError& error) {
      throw Error(
          error.kind(), error.what(),
          fmt::format(
              "the upgrade has not begun; check `kubernetes` and the mirrors, or set it back to {}",
              running().first.str()));
    }
  }
}

/// Returns why the move is not yet complete.
std::optional<std::string> KubernetesUpgrade::make(const Move& move) {
  TalosGuest& guest = *move.guest;
  guest.remember();
  auto ahead = guest.parts_ahead();
  const std::string target = spec_.kubernetes.str();
  if (std::exchange(ahead[state_key(move.part)], target) != target)
    cluster_.state().commit_for(guest.name(), &node::NodeState::kubernetes, ahead);
  guest.observe();
  guest.remember();
  if (!guest.is_configured()) return guest.condition();
  if (!guest.config_changes().empty()) {
    cluster_.state().fence();
    guest.client().apply(guest.wanted_config().text(), ApplyMode::no_reboot);
    return "its config was sent";
  }
  try {
    if (auto why = why_not_running(move)) return why;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::transient) throw;
    return error.what();
  }
  return guest.why_not_serving();
}

std::optional<std::string> KubernetesUpgrade::why_not_running(const Move& move) {
  const TalosGuest& guest = *move.guest;
  // A patch may pin an image, and then that version is the one to wait for.
  const auto wanted = nodeconfig::kubernetes_version(guest.wanted_config(), move.part);
  if (!wanted || move.part == KubernetesPart::proxy) return std::nullopt;
  if (move.part == KubernetesPart::kubelet) {
    const auto node = cluster_.node(guest.name());
    if (node && node->kubelet_version == wanted->str()) return std::nullopt;
    return "its Node reports " + (node ? printable(node->kubelet_version) : "nothing");
  }
  const auto is_wanted = [&](const std::string& image) {
    return contains(image, ":" + wanted->str());
  };
  for (const StaticPod& pod : guest.client().static_pods()) {
    if (!contains(pod.id, state_key(move.part))) continue;
    if (pod.ready && std::ranges::any_of(pod.images, is_wanted)) return std::nullopt;
    return fmt::format("its pod runs {}, and is {}ready", printable(join(pod.images, ", ")),
                       pod.ready ? "" : "not ");
  }
  return "its pod is restarting";
}

std::optional<std::string> KubernetesUpgrade::update_addons() {
  const TalosGuest& first = *guests_.front();
  const auto proxy = nodeconfig::kubernetes_version(first.wanted_config(), KubernetesPart::proxy);
  kube::Client& kube = cluster_.kube();
  std::optional<std::string> unfinished;
  bool is_fenced = false;
  for (const Manifest& manifest : first.client().bootstrap_manifests()) {
    if (!follows_kubernetes(manifest)) continue;
    for (const Value& object : manifest.objects) {
      if (proxy && manifest.id.ends_with("kube-proxy") && object["kind"].text() == "DaemonSet" &&
          !runs_image_of(object, *proxy)) {
        return "Talos has not yet rendered the new kube-proxy";
      }
      const auto path = kube.path_of(object);
      const auto live = path ? kube.get(*path) : std::nullopt;
      // kube-proxy's is named for its content, so each change makes a new one.
      const bool is_proxy_config = object["kind"] == "ConfigMap" &&
                                   object["metadata"]["name"].text().starts_with("kube-proxy-");
      if (is_proxy_config && !live) {
        if (!std::exchange(is_fenced, true)) cluster_.state().fence();
        kube.apply(object);
      }
      // What someone deleted stays deleted, and CoreDNS's ConfigMap is often edited by hand.
      if (!live || has_another_owner(*live) || object["kind"].text() == "ConfigMap") continue;
      const bool is_sent = sent_addons_.contains(*path);
      if (!is_sent && !std::exchange(is_fenced, true)) cluster_.state().fence();
      const Value current = is_sent ? *live : kube.apply(object);
      sent_addons_.insert(*path);
      if (!is_rolled_out(current)) {
        unfinished = object["metadata"]["name"].text() + " is rolling out";
      }
    }
  }
  return unfinished;
}

}  // namespace slipway::talos

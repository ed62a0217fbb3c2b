#pragma once

// What a stand-in for an in-cluster program is given. Each is a file in lab/programs.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lab/charts/repository.hpp"
#include "lab/git/remotes.hpp"
#include "lab/inside/frontage.hpp"
#include "lab/inside/view.hpp"
#include "lab/kube/objects.hpp"
#include "lab/pods/real_pods.hpp"

namespace slipway::lab::inside {

/// What a privileged pod can see of its node.
struct Machine {
  /// As in "siderolabs/iscsi-tools". nullopt where the lab cannot tell, as with mounts.
  std::optional<std::vector<std::string>> extensions = {};
  /// As in "/var/mnt/data".
  std::optional<std::vector<std::string>> mounts = {};
  /// Each data disk that nothing has mounted, by all its paths under /dev.
  std::vector<std::vector<std::string>> free_disks = {};
  /// Those that stand-ins have made on its system disk. They go with it, or with Talos's EPHEMERAL.
  std::vector<std::string> folders = {};
};

/// All that is beyond the cluster.
struct Outside {
  /// Reaches the site's services and clusters by their names, and nothing else.
  HttpTransport& network;
  const charts::Repositories& charts;
  const git::Remotes& git;
  Frontage& frontage;
  /// Throws Error while a fault keeps "git" or "charts" down.
  std::function<void(const std::string& service)> reach;
  /// By the node's name.
  std::function<Machine(const std::string&)> machine;
  /// Makes one of a Machine's folders, or deletes it.
  std::function<void(const std::string& node, const std::string& path, bool is_wanted)> set_folder =
      [](const std::string& /*node*/, const std::string& /*path*/, bool /*is_wanted*/) {};
  /// Stands for the public CAs.
  pki::Identity ca;
  /// The DNS name of the tailnet.
  std::string tailnet = "lab.ts.net";
  /// Whether someone is waiting in real time, so that periods are shortened.
  bool is_hurried = false;
  /// What needs no stand-in.
  pods::RealParts real = {};
};

/// Views of other users and clusters, kept from one pass to the next.
using Views = std::map<std::string, std::unique_ptr<View>>;

class Pass {
 public:
  Pass(const kube::ControllerContext& given, const Outside& beyond, Views& views);

  /// The pods that a chart marked as that `program`, in any state.
  [[nodiscard]] std::vector<const Value*> pods(const std::string& program) const;
  /// One of them that is ready, or null.
  [[nodiscard]] const Value* running(const std::string& program) const;
  /// The `settings` that its chart gave a pod.
  static Value settings(const Value& pod);
  /// A variable of the pod, which may come from a Secret.
  [[nodiscard]] std::string variable(const Value& pod, const std::string& name) const;
  /// Trust for the `ca.crt` of a ConfigMap that the pod mounts, else for the public CAs.
  [[nodiscard]] TlsSettings trust(const Value& pod) const;
  /// Whether a `gated` pod could start, and waits for admit().
  static bool is_at_gate(const Value& pod);
  /// Lets it start, or with a reason such as CrashLoopBackOff keeps it waiting.
  void admit(const Value& pod, const std::string& reason = {}) const;
  /// Whether a ready pod is behind the Service.
  [[nodiscard]] bool has_backend(const Value& service) const;

  /// This cluster with the rights of a pod's service account.
  [[nodiscard]] View& as(const Value& pod) const;
  /// Another cluster.
  [[nodiscard]] View& remote(const std::string& server, const TlsSettings& tls,
                             const std::string& token) const;

  /// Sets one condition, and writes only if it has changed.
  void report(const Value& object, const kube::Condition& condition) const;
  [[nodiscard]] Time now() const { return context.clock.now(); }
  [[nodiscard]] Duration elapsed() const { return context.clock.elapsed(); }
  /// A real program's polling or retry period, as the lab keeps it. Not for timeouts.
  [[nodiscard]] Duration paced(Duration period) const;

  const kube::ControllerContext& context;
  const Outside& outside;
  /// With an administrator's rights.
  View& cluster;

 private:
  Views& views_;
};

/// Says when each object is due for work that is too costly for every pass.
class Timers {
 public:
  /// True the first time, when `state` differs from the last time's, and once the period is over.
  /// The period then starts again.
  bool is_due(const Pass& pass, const Value& object, const std::string& state, Duration period);
  /// Replaces the period that has just started.
  void retry_in(const Pass& pass, const Value& object, Duration period);

 private:
  std::map<std::string, std::pair<std::string, Duration>> next_;
};

/// Go's form, as in "1h30m". `fallback` for anything else.
Duration go_duration(const Value& text, Duration fallback);

class Program {
 public:
  virtual ~Program() = default;
  /// Runs at most once a second after a change in the cluster, and else every pass.paced(15s). It
  /// should do nothing unless its pod runs. An Error ends only this program's pass.
  virtual void run(const Pass& pass) = 0;
};

/// One cluster's programs.
std::unique_ptr<kube::Controller> run_programs(std::vector<std::unique_ptr<Program>> programs,
                                               const Outside& outside);

}  // namespace slipway::lab::inside

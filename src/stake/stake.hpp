#pragma once

// What a user would lose if something went. Every step that deletes asks here.

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "clients/kube/client.hpp"
#include "engine/resource.hpp"

namespace slipway::stake {

/// A line for each, as in "claim default/db, in /var/lib/db on home-general-1". A cluster that
/// cannot be asked gives one line that says so, and so never counts as empty.
using Losses = std::vector<std::string>;

/// The answer of a cluster that could not be asked.
Losses unknown(const Error& why);

/// Unless there are none, the change loses data, and its fields name them.
void charge(engine::Change& change, const Losses& losses);

/// Files that go together, on one node or several.
struct Files {
  /// As Kubernetes names them.
  std::vector<std::string> nodes;
  /// All under these folders goes, except what is under `kept`.
  std::vector<std::string> folders = {"/"};
  std::vector<std::string> kept = {};
  /// Longhorn is first made to move its replicas away, which it can from a node that is Ready.
  bool are_replicas_moved = false;
  /// Whether to count the volumes that are tied to no node, and so are wherever their pod is.
  bool follows_pods = true;
};

/// Whether a live object is deleted. It has apiVersion, kind and metadata, and perhaps no more.
using Goes = std::function<bool(const Value& live)>;
/// Those of the same group, kind, namespace and name as one of `objects`.
Goes one_of(const std::vector<Value>& objects);

/// A cluster's objects, each path read once. These throw as the client does.
class Listings {
 public:
  explicit Listings(kube::Client& kube) : kube_(kube) {}

  /// In every namespace, each with its apiVersion and kind.
  const std::vector<Value>& all(const std::string& api_version, const std::string& kind,
                                const std::string& plural, const std::string& fields = {});
  /// Null when there is none.
  const Value& at(const std::string& path);
  kube::Client& kube() { return kube_; }

 private:
  kube::Client& kube_;
  std::map<std::string, Value> read_;
};

/// One look at a cluster, which a whole plan shares. Nothing here writes, or throws for a cluster
/// that does not answer. Safe to use from any thread.
class Survey {
 public:
  /// Null for a cluster that was never started, which holds nothing.
  explicit Survey(kube::Client* kube);

  /// For a node or a disk: local and hostPath volumes, the last replica of a Longhorn volume, and
  /// Ceph's monitors if too few would be left.
  Losses of_files(const Files& files);
  /// For a component, a namespace or a tree: claims that go themselves, with their namespace, with
  /// an owner or with their storage system, and the objects of each CRD that goes. `goes` must say
  /// no to what will be spared.
  Losses of_objects(const Goes& goes);
  /// Every claim.
  Losses of_cluster();

  /// Why the cluster could not be asked, for a step that would rather wait than assume the worst.
  [[nodiscard]] std::optional<Error> failure() const;

 private:
  Losses ask(const std::function<Losses(Listings&)>& question);

  mutable std::mutex mutex_;
  std::optional<Listings> listings_;
  std::optional<Error> failure_;
};

/// What one removal of files has at stake, from its plan to its last moment.
class Watch {
 public:
  void survey(Survey& plan, const Files& files);
  /// Asks anew, unless the plan showed a loss, to which the operator has agreed. While the cluster
  /// does not answer, this gives the observation that makes the step wait.
  std::optional<engine::Observation> observe(kube::Client* kube, Files files);
  [[nodiscard]] const Losses& losses() const { return losses_; }

 private:
  Losses losses_;
  bool is_agreed_ = false;
};

}  // namespace slipway::stake

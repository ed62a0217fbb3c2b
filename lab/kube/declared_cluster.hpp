#pragma once

// The half of a cluster that both backends share: what nodes have declared, and what they are told.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "lab/kube/cluster.hpp"
#include "pki/certificate.hpp"

namespace slipway::lab::kube {

struct Declaration {
  ClusterConfig config;
  std::vector<Ipv4> addresses = {};
  /// The config's SANs, and every address that has ever served.
  std::set<std::string> hosts = {};
  std::vector<Kubelet> kubelets = {};
  std::vector<Value> manifests = {};
};

pki::Subject administrator();
/// A certificate from the cluster's CA, for an API server if it names hosts, else for a client.
pki::Identity issue_certificate(const ClusterConfig& config, const pki::Subject& subject,
                                const std::set<std::string>& hosts, Time now);

class DeclaredCluster : public Cluster {
 public:
  explicit DeclaredCluster(const ClusterConfig& config);

  void reconfigure(const ClusterConfig& config) final;
  void serve_at(std::vector<Ipv4> addresses) final;
  void run_kubelets(std::vector<Kubelet> kubelets) final;
  void set_manifests(std::vector<Value> objects) final;
  [[nodiscard]] std::string problem() const final;
  [[nodiscard]] NodeStatus node(const std::string& name) const final;

  /// Never changes; a new declaration is a new pointer.
  [[nodiscard]] std::shared_ptr<const Declaration> declared() const;

 protected:
  enum class Part { control_plane, addresses, kubelets, controllers };

  /// "" clears that part's problem.
  void report_problem(Part part, std::string problem);
  void report_nodes(std::map<std::string, NodeStatus> nodes);
  /// Runs on the declaring thread, so it must not block.
  virtual void on_declared() {}

 private:
  template <typename T>
  void declare(T Declaration::* field, T value);

  mutable std::mutex mutex_;
  std::shared_ptr<const Declaration> declared_;
  std::map<Part, std::string> problems_;
  std::map<std::string, NodeStatus> nodes_;
};

}  // namespace slipway::lab::kube

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/rpc_refusal.hpp"
#include "base/value.hpp"

namespace slipway::lab::scaler {

struct Group {
  std::string id;
  int min = 0;
  int max = 0;
};

struct NodeName {
  std::string name;
  std::string provider_id;
};

struct Instance {
  enum State { unspecified, running, creating, deleting };

  std::string id;
  int state = unspecified;
  std::string error_code;
  std::string error_message;
  int error_class = 0;

  /// How cluster-autoscaler names one that has no Node.
  [[nodiscard]] NodeName as_node() const { return {id, id}; }
};

/// An externalgrpc provider, as cluster-autoscaler calls it. Each call throws RpcRefusal.
class Client {
 public:
  /// Gets the method's path and the message, and is to add the address and the credentials.
  using Call = std::function<RpcResponse(RpcRequest)>;

  explicit Client(Call call) : call_(std::move(call)) {}

  void refresh() const { call("Refresh", ""); }
  [[nodiscard]] std::vector<Group> groups() const;
  /// nullopt for a node that is not the provider's.
  [[nodiscard]] std::optional<Group> group_of(const NodeName& node) const;
  [[nodiscard]] int target_size(const std::string& group) const;
  [[nodiscard]] std::vector<Instance> instances(const std::string& group) const;
  /// In the shape of a Node's JSON.
  [[nodiscard]] Value template_node(const std::string& group) const;
  void increase(const std::string& group, int delta) const;
  void decrease_target(const std::string& group, int delta) const;
  void delete_nodes(const std::string& group, const std::vector<NodeName>& nodes) const;
  /// Any method, by its name.
  std::string call(const std::string& method, const std::string& message) const;

 private:
  Call call_;
};

}  // namespace slipway::lab::scaler

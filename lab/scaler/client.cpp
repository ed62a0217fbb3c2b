#include "lab/scaler/client.hpp"

#include "lab_scaler_wire.pb.h"

namespace slipway::lab::scaler {
namespace {

template <typename Reply>
Reply read_reply(const std::string& bytes) {
  Reply reply;
  if (!reply.ParseFromString(bytes))
    throw RpcRefusal(RpcCode::internal, "failed to unmarshal the reply");
  return reply;
}

std::string id_request(const std::string& group) {
  wire::IdRequest request;
  request.set_id(group);
  return request.SerializeAsString();
}

std::string delta_request(const std::string& group, int delta) {
  wire::DeltaRequest request;
  request.set_id(group);
  request.set_delta(delta);
  return request.SerializeAsString();
}

void fill_node(wire::ExternalNode& into, const NodeName& node) {
  into.set_name(node.name);
  into.set_provider_id(node.provider_id);
  (*into.mutable_labels())["kubernetes.io/os"] = "linux";
}

std::vector<Group> groups_in(const std::string& bytes) {
  std::vector<Group> groups;
  const auto reply = read_reply<wire::GroupsReply>(bytes);
  for (const wire::NodeGroup& group : reply.node_groups()) {
    if (!group.id().empty()) groups.push_back({group.id(), group.min_size(), group.max_size()});
  }
  return groups;
}

}  // namespace

std::vector<Group> Client::groups() const { return groups_in(call("NodeGroups", "")); }

std::optional<Group> Client::group_of(const NodeName& node) const {
  wire::NodeRequest request;
  fill_node(*request.mutable_node(), node);
  const std::vector<Group> groups =
      groups_in(call("NodeGroupForNode", request.SerializeAsString()));
  return groups.empty() ? std::nullopt : std::optional(groups.front());
}

int Client::target_size(const std::string& group) const {
  return read_reply<wire::SizeReply>(call("NodeGroupTargetSize", id_request(group))).target_size();
}

std::vector<Instance> Client::instances(const std::string& group) const {
  std::vector<Instance> instances;
  const auto reply = read_reply<wire::NodesReply>(call("NodeGroupNodes", id_request(group)));
  for (const wire::Instance& instance : reply.instances()) {
    const wire::ErrorInfo& error = instance.status().error_info();
    instances.push_back({instance.id(), instance.status().state(), error.error_code(),
                         error.error_message(), error.error_class()});
  }
  return instances;
}

Value Client::template_node(const std::string& group) const {
  const auto reply =
      read_reply<wire::TemplateReply>(call("NodeGroupTemplateNodeInfo", id_request(group)));
  if (!reply.has_node())
    throw RpcRefusal(RpcCode::internal, "nil pointer dereference: the template has no node");
  Value node;
  for (const auto& label : reply.node().metadata().labels())
    node.at("metadata").at("labels").set(label.first, label.second);
  for (const wire::Taint& taint : reply.node().spec().taints()) {
    node.at("spec").at("taints").push(
        Value::map({{"key", taint.key()}, {"value", taint.value()}, {"effect", taint.effect()}}));
  }
  for (const auto& resource : reply.node().status().capacity())
    node.at("status").at("capacity").set(resource.first, resource.second.value());
  for (const auto& resource : reply.node().status().allocatable())
    node.at("status").at("allocatable").set(resource.first, resource.second.value());
  return node;
}

void Client::increase(const std::string& group, int delta) const {
  call("NodeGroupIncreaseSize", delta_request(group, delta));
}

void Client::decrease_target(const std::string& group, int delta) const {
  call("NodeGroupDecreaseTargetSize", delta_request(group, delta));
}

void Client::delete_nodes(const std::string& group, const std::vector<NodeName>& nodes) const {
  wire::DeleteRequest request;
  request.set_id(group);
  for (const NodeName& node : nodes) fill_node(*request.add_nodes(), node);
  call("NodeGroupDeleteNodes", request.SerializeAsString());
}

std::string Client::call(const std::string& method, const std::string& message) const {
  const RpcResponse response =
      call_({.method = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/" + method,
             .messages = {message}});
  if (response.code != RpcCode::ok) throw RpcRefusal(response.code, method + ": " + response.error);
  if (response.messages.size() != 1)
    throw RpcRefusal(RpcCode::internal, method + ": cardinality violation");
  return response.messages.front();
}

}  // namespace slipway::lab::scaler

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/talos/api.hpp"
#include "lab/talos/resources.hpp"
#include "lab_talos_wire.pb.h"

namespace slipway::lab::talos::methods {
namespace {

namespace wire = ::lab::talos::wire;

std::vector<Resource> find_resources(const ApiCall& call, const wire::ResourceRequest& request) {
  const auto types = resource_types();
  const auto type = std::ranges::find_if(types, [&](const ResourceType& candidate) {
    return to_lower(candidate.name) == to_lower(request.type());
  });
  if (type == types.end()) {
    throw Refusal(RpcCode::permission_denied,
                  fmt::format(R"(resource type "{}" is not supported)", request.type()));
  }
  if (type->is_sensitive && !call.is_admin)
    throw Refusal(RpcCode::permission_denied, "not authorized");
  if (std::ranges::find(types, request.space(), &ResourceType::space) == types.end()) {
    throw Refusal(RpcCode::permission_denied,
                  fmt::format(R"(namespace "{}" is not supported)", request.space()));
  }
  // Only the check above ignores case.
  if (type->space != request.space() || type->name != request.type()) return {};
  std::vector<Resource> all = type->list(call.node);
  std::ranges::sort(all, {}, &Resource::id);
  return all;
}

std::string reply(const ApiCall& call, const wire::ResourceRequest& request,
                  const Resource& resource) {
  wire::Resource message;
  wire::Resource::Header& header = *message.mutable_metadata();
  header.set_space(request.space());
  header.set_type(request.type());
  header.set_id(resource.id);
  header.set_version(std::to_string(resource.version));
  header.set_phase("running");
  header.mutable_created()->set_seconds(call.world.clock.now().time_since_epoch() / 1s);
  *header.mutable_updated() = header.created();
  if (resource.shown.is_string()) {
    // This tells talosctl that the spec is one string, which holds the documents.
    wire::Pair& annotation = *header.add_annotations();
    annotation.set_first("talos.dev/yaml-spec");
    annotation.set_second("1");
  }
  message.mutable_spec()->set_proto(resource.proto);
  message.mutable_spec()->set_yaml(to_yaml(resource.shown));
  return field_1(message.SerializeAsString());
}

}  // namespace

Replies get_resource(const ApiCall& call) {
  const auto request = call.read<wire::ResourceRequest>();
  for (const Resource& resource : find_resources(call, request)) {
    if (resource.id == request.id()) return {reply(call, request, resource)};
  }
  throw Refusal(RpcCode::not_found, fmt::format("resource {}({}/{}@undefined) doesn't exist",
                                                request.type(), request.space(), request.id()));
}

Replies list_resources(const ApiCall& call) {
  const auto request = call.read<wire::ResourceRequest>();
  Replies replies;
  for (const Resource& resource : find_resources(call, request)) {
    replies.push_back(reply(call, request, resource));
  }
  return replies;
}

}  // namespace slipway::lab::talos::methods

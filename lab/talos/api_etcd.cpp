#include <fmt/core.h>

#include "lab/talos/api.hpp"
#include "lab_talos_wire.pb.h"

namespace slipway::lab::talos::methods {
namespace {

namespace wire = ::lab::talos::wire;

constexpr const char* no_answer = "context deadline exceeded";

/// The cluster behind the node's own etcd process.
Etcd& local_etcd(const ApiCall& call, bool allows_learner) {
  Etcd* etcd = call.node.runs_etcd() ? call.node.etcd() : nullptr;
  const EtcdMember* own = etcd == nullptr ? nullptr : etcd->find(call.node.state().etcd.member);
  if (own == nullptr) throw Refusal(RpcCode::deadline_exceeded, no_answer);
  if (own->is_learner && !allows_learner) throw Error("etcdserver: rpc not supported for learner");
  return *etcd;
}

/// The cluster as any healthy member that the node reaches has it.
Etcd& etcd_with_quorum(const ApiCall& call) {
  if (const Node* contact = call.node.etcd_contact()) return *contact->etcd();
  if (call.node.runs_etcd()) throw Error("etcdserver: no leader");
  throw Refusal(RpcCode::deadline_exceeded, no_answer);
}

}  // namespace

Replies bootstrap(const ApiCall& call) {
  const auto request = call.read<wire::Flags>();
  const NodeState& state = call.node.state();
  const auto too_early = [](const char* why) { return Refusal(RpcCode::failed_precondition, why); };
  if (state.phase != NodeState::Phase::up) throw too_early("bootstrap is not available yet");
  if (!call.node.is_control_plane()) {
    throw too_early("bootstrap can only be performed on a control plane node");
  }
  if (!state.is_time_synced) throw too_early("time is not in sync yet");
  if (!state.system_disk->data["ephemeral"]["etcd"].is_null()) {
    throw Refusal(RpcCode::already_exists, "etcd data directory is not empty");
  }
  if (!call.node.etcd_address()) throw too_early("bootstrap is not available yet");
  call.node.bootstrap(request.first(), request.second());
  return {""};
}

Replies member_list(const ApiCall& call) {
  call.require_control_plane("member list");
  const bool is_local = call.read<wire::Flags>().first();
  const Etcd& etcd = is_local ? local_etcd(call, false) : etcd_with_quorum(call);
  if (is_local && !call.node.has_healthy_etcd()) throw Error("etcdserver: no leader");
  wire::MemberListReply reply;
  for (const EtcdMember& member : etcd.members()) {
    wire::MemberListReply::Member& listed = *reply.add_members();
    reply.add_legacy_members(member.hostname);
    listed.set_id(member.id);
    listed.set_hostname(member.hostname);
    listed.add_peer_urls(fmt::format("https://{}:2380", member.address.str()));
    if (member.has_started)
      listed.add_client_urls(fmt::format("https://{}:2379", member.address.str()));
    listed.set_is_learner(member.is_learner);
  }
  return {reply.SerializeAsString()};
}

Replies etcd_status(const ApiCall& call) {
  call.require_control_plane("etcd status");
  const Etcd& etcd = local_etcd(call, true);
  const EtcdMember& own = *etcd.find(call.node.state().etcd.member);
  const auto index = static_cast<std::uint64_t>(call.world.now / 1s) + 1;
  wire::EtcdStatus status;
  status.set_member_id(own.id);
  status.set_is_learner(own.is_learner);
  status.set_protocol_version(call.minor() < 11 ? "3.5.0" : "3.6.0");
  if (call.minor() >= 11) status.set_storage_version("3.6.0");
  status.set_db_size(20 * mib);
  status.set_db_size_in_use(10 * mib);
  status.set_leader(own.is_learner || etcd.is_healthy(own.id) ? etcd.leader() : 0);
  if (status.leader() == 0) status.add_errors("etcdserver: no leader");
  status.set_raft_term(etcd.term());
  status.set_raft_index(index);
  status.set_raft_applied_index(index);
  return {field_2(status.SerializeAsString())};
}

Replies alarm_list(const ApiCall& call) {
  call.require_control_plane("etcd alarm list");
  local_etcd(call, false);
  if (!call.node.has_healthy_etcd())
    throw Error("failed to list etcd alarms: etcdserver: request timed out");
  return {""};
}

Replies leave_cluster(const ApiCall& call) {
  call.require_control_plane("etcd leave");
  try {
    call.node.leave_etcd();
  } catch (const Error& error) {
    throw Error(fmt::format("failed to leave cluster: {}", error.what()));
  }
  return {""};
}

Replies remove_member(const ApiCall& call) {
  call.require_control_plane("etcd remove member");
  const std::uint64_t id = call.read<wire::Number>().value();
  Etcd& etcd = etcd_with_quorum(call);
  const std::string prefix = fmt::format("failed to remove member {}: ", id);
  if (etcd.find(id) == nullptr) {
    throw Refusal(RpcCode::not_found, prefix + "etcdserver: member not found");
  }
  try {
    etcd.remove(id);
  } catch (const Error& error) {
    throw Error("failed to remove member: " + prefix + error.what());
  }
  return {""};
}

Replies forfeit_leadership(const ApiCall& call) {
  call.require_control_plane("etcd forfeit leadership");
  Etcd& etcd = etcd_with_quorum(call);
  const std::uint64_t own = call.node.state().etcd.member;
  try {
    if (etcd.members().size() == 1) throw Error("cannot forfeit leadership, only one member");
    if (etcd.find(own) == nullptr) {
      throw Error(fmt::format(R"(failed to find "{:016x}" in list of etcd members)", own));
    }
    if (etcd.leader() != own) return {""};
    // Talos offers it to the first other member, healthy or not.
    const EtcdMember& next = etcd.members()[etcd.members().front().id == own ? 1 : 0];
    etcd.move_leader(next.id);
    return {field_2(next.hostname)};
  } catch (const Error& error) {
    throw Error(fmt::format("failed to forfeit leadership: {}", error.what()));
  }
}

Replies snapshot(const ApiCall& call) {
  call.require_control_plane("etcd snapshot");
  return chunks(local_etcd(call, false).kubernetes()->snapshot());
}

Replies recover(const ApiCall& call) {
  if (call.node.state().phase != NodeState::Phase::up) {
    throw Refusal(RpcCode::failed_precondition, "etcd service is not ready for recovery yet");
  }
  call.require_control_plane("etcd recover");
  std::string bytes;
  for (std::size_t index = 0; index < call.request.messages.size(); ++index) {
    bytes += call.read<wire::Second>(index).value();
  }
  call.node.store_snapshot(std::move(bytes));
  return {""};
}

}  // namespace slipway::lab::talos::methods

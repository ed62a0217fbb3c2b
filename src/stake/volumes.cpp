#include "stake/volumes.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace slipway::stake {

const std::string& name_of(const Value& object) { return object["metadata"]["name"].text(); }

std::string full_name(const Value& object) {
  const std::string& space = object["metadata"]["namespace"].text();
  return space.empty() ? name_of(object) : space + "/" + name_of(object);
}

const std::vector<Value>& all_volumes(Listings& cluster) {
  return cluster.all("v1", "PersistentVolume", "persistentvolumes");
}

const std::vector<Value>& all_claims(Listings& cluster) {
  return cluster.all("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
}

const std::vector<Value>& all_ceph_clusters(Listings& cluster) {
  return cluster.all("ceph.rook.io/v1", "CephCluster", "cephclusters");
}

bool was_claimed(const Value& volume) { return volume["spec"].contains("claimRef"); }

std::string title_of_volume(const Value& volume) {
  const Value& ref = volume["spec"]["claimRef"];
  std::string claim = fmt::format("claim {}/{}", ref["namespace"].text(), ref["name"].text());
  const Value& phase = volume["status"]["phase"];
  if (phase != "Released" && phase != "Failed") return claim;
  return fmt::format("volume {} of the deleted {}", name_of(volume), claim);
}

bool is_scratch(const Value& claim) {
  return std::ranges::any_of(claim["metadata"]["ownerReferences"].items(),
                             [](const Value& owner) { return owner["kind"] == "Pod"; });
}

}  // namespace slipway::stake

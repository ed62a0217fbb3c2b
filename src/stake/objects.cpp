// What goes with objects that are deleted.

#include "gitops/objects.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "gitops/claim_guard.hpp"
#include "stake/volumes.hpp"

namespace slipway::stake {
namespace {

std::string identity_of(const Value& object) {
  return fmt::format("{} {} {}", gitops::api_group_of(object), object["kind"].text(),
                     full_name(object));
}

std::string kind_and_name(const Value& object) {
  return object["kind"].text() + " " + full_name(object);
}

const std::string& driver_of(const Value& volume) {
  const Value& driver = volume["spec"]["csi"]["driver"];
  return driver.is_null()
             ? volume["metadata"]["annotations"]["pv.kubernetes.io/provisioned-by"].text()
             : driver.text();
}

class ObjectQuestion {
 public:
  ObjectQuestion(Listings& cluster, const Goes& goes) : cluster_(cluster), goes_(goes) {}

  Losses answer() {
    add_definitions();
    for (const Value& space : namespaces()) {
      if (goes_(space)) losses_.push_back(fmt::format("all in namespace {}", name_of(space)));
    }
    for (const Value& claim : all_claims(cluster_)) add_claim(claim);
    for (const Value& volume : all_volumes(cluster_)) {
      if (was_claimed(volume)) add_volume(volume);
    }
    return losses_;
  }

 private:
  const std::vector<Value>& namespaces() { return cluster_.all("v1", "Namespace", "namespaces"); }

  /// First, since the objects of a kind that goes may be owners in turn.
  void add_definitions() {
    for (const Value& definition : cluster_.all(
             "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")) {
      const Value& spec = definition["spec"];
      const auto& versions = spec["versions"].items();
      const auto served =
          std::ranges::find_if(versions, [](const Value& one) { return one["served"].is_true(); });
      if (served == versions.end() || !goes_(definition)) continue;
      for (const Value& object :
           cluster_.all(spec["group"].text() + "/" + (*served)["name"].text(),
                        spec["names"]["kind"].text(), spec["names"]["plural"].text())) {
        if (!is_deleted(object)) losses_.push_back(kind_and_name(object) + ", with its CRD");
        undefined_.insert(identity_of(object));
      }
    }
  }

  bool is_deleted(const Value& object) {
    return goes_(object) || undefined_.contains(identity_of(object)) || !last_owner(object).empty();
  }

  /// The owner with which the garbage collector takes the object, or "" if one of them stays.
  std::string last_owner(const Value& object) {
    // Owners may form a circle.
    if (!asking_.insert(identity_of(object)).second) return {};
    std::string last;
    for (const Value& reference : object["metadata"]["ownerReferences"].items()) {
      const Value& owner = find_owner(reference, object["metadata"]["namespace"]);
      if (owner.is_null()) continue;
      last = is_deleted(owner) ? kind_and_name(owner) : "";
      if (last.empty()) break;
    }
    asking_.erase(identity_of(object));
    return last;
  }

  const Value& find_owner(Value reference, const Value& space) {
    reference.set("metadata", Value::map({{"name", reference["name"]}, {"namespace", space}}));
    const auto path = cluster_.kube().path_of(reference);
    static const Value none;
    return path ? cluster_.at(*path) : none;
  }

  bool is_guarded(const Value& space) {
    if (!space["metadata"]["annotations"].contains(gitops::claim_guard_annotation)) return false;
    const auto stays = [&](const char* plural) {
      const Value& part = cluster_.at(fmt::format("/apis/admissionregistration.k8s.io/v1/{}/{}",
                                                  plural, gitops::claim_guard_name));
      return !part.is_null() && !goes_(part);
    };
    return stays("validatingadmissionpolicies") && stays("validatingadmissionpolicybindings");
  }

  void add_claim(const Value& claim) {
    if (is_scratch(claim)) return;
    const std::string title = "claim " + full_name(claim);
    const auto space =
        std::ranges::find(namespaces(), claim["metadata"]["namespace"].text(), name_of);
    const bool has_space = space != namespaces().end();
    if (goes_(claim) || (has_space && goes_(*space))) {
      losses_.push_back(title);
    } else if (const std::string owner = last_owner(claim);
               !owner.empty() && !(has_space && is_guarded(*space))) {
      losses_.push_back(fmt::format("{}, with its owner, {}", title, owner));
    }
  }

  /// The objects without which the volume's storage system no longer has it.
  std::vector<const Value*> keepers_of(const Value& volume) {
    std::vector<const Value*> keepers;
    const std::string& driver = driver_of(volume);
    if (driver == "driver.longhorn.io") {
      for (const Value& manager :
           cluster_.all("apps/v1", "DaemonSet", "daemonsets", "metadata.name=longhorn-manager")) {
        keepers.push_back(&manager);
      }
    }
    if (!driver.ends_with(".csi.ceph.com")) return keepers;
    const Value& attributes = volume["spec"]["csi"]["volumeAttributes"];
    // What the volume does not say may be any.
    const auto may_be = [&](const char* attribute, const Value& name) {
      return !attributes.contains(attribute) || attributes[attribute] == name;
    };
    const auto add = [&](const std::vector<Value>& objects, const char* named_by) {
      for (const Value& object : objects) {
        const Value& metadata = object["metadata"];
        if (may_be("clusterID", metadata["namespace"]) && may_be(named_by, metadata["name"]))
          keepers.push_back(&object);
      }
    };
    add(all_ceph_clusters(cluster_), "");
    if (driver.ends_with(".rbd.csi.ceph.com")) {
      add(cluster_.all("ceph.rook.io/v1", "CephBlockPool", "cephblockpools"), "pool");
    } else {
      add(cluster_.all("ceph.rook.io/v1", "CephFilesystem", "cephfilesystems"), "fsName");
    }
    return keepers;
  }

  void add_volume(const Value& volume) {
    if (goes_(volume)) return losses_.push_back(title_of_volume(volume));
    for (const Value* keeper : keepers_of(volume)) {
      if (!is_deleted(*keeper)) continue;
      return losses_.push_back(
          fmt::format("{}, with {}", title_of_volume(volume), kind_and_name(*keeper)));
    }
  }

  Listings& cluster_;
  const Goes& goes_;
  /// The objects whose CRD goes, and those whose owners are being asked about.
  std::set<std::string> undefined_;
  std::set<std::string> asking_;
  Losses losses_;
};

}  // namespace

Goes one_of(const std::vector<Value>& objects) {
  std::set<std::string> identities;
  for (Value object : objects) {
    // A manifest may give a namespace to a kind that has none, or leave `default` out.
    if (object["metadata"]["namespace"].text().empty())
      object.at("metadata").set("namespace", "default");
    identities.insert(identity_of(object));
    object.at("metadata").erase("namespace");
    identities.insert(identity_of(object));
  }
  return [identities](const Value& live) { return identities.contains(identity_of(live)); };
}

Losses Survey::of_objects(const Goes& goes) {
  return ask([&](Listings& cluster) { return ObjectQuestion(cluster, goes).answer(); });
}

}  // namespace slipway::stake

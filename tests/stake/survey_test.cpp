// What counts as data, and what does not.

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "stake/stake.hpp"
#include "tests/stake/support.hpp"

namespace slipway::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Survey : public testing::Test, private HttpTransport {
 protected:
  void SetUp() override {
    ASSERT_TRUE(apply_with(world_).is(0));
    api_.emplace(world_.kube("a"));
    api_->patch({"v1", "Namespace", "", "default"},
                parse_yaml("metadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}"));
  }

  stake::Losses on(const stake::Files& files) { return stake::Survey(&client_).of_files(files); }
  /// Each is as "apps/v1 StatefulSet db".
  stake::Losses without(const Words& names) {
    std::vector<Value> objects;
    for (const std::string& name : names) {
      const Words parts = split(name, ' ');
      objects.push_back(lab::kube::new_object(parts[0], parts[1], "", parts[2]));
    }
    return stake::Survey(&client_).of_objects(stake::one_of(objects));
  }
  void give(const lab::kube::Ref& owned, const std::vector<lab::kube::Ref>& owners) {
    Value patch;
    for (const lab::kube::Ref& owner : owners) {
      patch.at("metadata")
          .at("ownerReferences")
          .push(Value::map({{"apiVersion", owner.api_version},
                            {"kind", owner.kind},
                            {"name", owner.name},
                            {"uid", api_->get(owner).value()["metadata"]["uid"]}}));
    }
    api_->patch(owned, patch);
  }

  World world_{fleet_with("controlPlane: {count: 1}, workers: {w: {count: 2}}")};
  std::optional<lab::kube::Api> api_;
  bool is_down_ = false;
  kube::Client client_{*this, [] { return Words{"https://a"}; }, {}};

 private:
  HttpResponse send(const HttpRequest& request) override {
    if (is_down_) throw TransportError::closed_port("refused");
    const Url url = Url::parse(request.url).value();
    const lab::kube::ApiReply reply = api_->send({"GET", url.path, decode_parameters(url.query)});
    return {reply.status, "", {}, reply.body.is_string() ? reply.body.text() : to_json(reply.body)};
  }
};

lab::kube::Ref claim_named(const std::string& name) {
  return {"v1", "PersistentVolumeClaim", "", name};
}

TEST_F(Survey, AVolumeCountsOnTheNodeAndInTheFolderWhereItIs) {
  const auto tied_by = [](const std::string& key, const std::string& value) {
    return "csi: {driver: x}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: "
           "[{key: " +
           key + ", operator: In, values: [" + value + "]}]}]}}";
  };
  api_->patch({"v1", "Node", "", "a-w-1"}, parse_yaml("metadata: {labels: {example.net/zone: z}}"));
  plant(world_,
        volume("db", local_on("a-w-1")) + volume("old", local_on("a-w-1", "/var/mnt/x/y")) +
            volume("scratch", local_on("a-w-1")) + volume("far", "nfs: {path: /x}") +
            volume("lvm", tied_by("kubernetes.io/hostname", "a-w-2")) +
            volume("zonal", tied_by("example.net/zone", "z")) +
            volume("unlisted", local_on("a-w-9")) + pod_on("a-w-1", "name: job", "emptyDir: {}") +
            "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: unused}, spec: {" +
            local_on("a-w-1") + "}}\n");
  give(claim_named("scratch"), {{"v1", "Pod", "", "job"}});
  api_->remove(claim_named("old"));
  world_.pass(2s);

  const char* db = "claim default/db, in /var/lib/db on a-w-1";
  const char* old = "volume pv-old of the deleted claim default/old, in /var/mnt/x/y on a-w-1";
  EXPECT_THAT(on({{"a-w-1"}}), ElementsAre(db, old));
  EXPECT_THAT(on({{"a-w-1"}, {"/var/mnt/x"}}), ElementsAre(old));
  EXPECT_THAT(on({{"a-w-1"}, {"/var/mnt/xy", "/var/lib/d"}}), IsEmpty());
  EXPECT_THAT(on({.nodes = {"a-w-1"}, .kept = {"/var/mnt"}}), ElementsAre(db));
  EXPECT_THAT(on({{"a-w-2"}}), ElementsAre("claim default/lvm, on a-w-2"));
  EXPECT_THAT(on({{"a-w-9"}}), ElementsAre(HasSubstr("default/unlisted")));
  EXPECT_THAT(on({{"a-cp-1"}}), IsEmpty());
}

TEST_F(Survey, AHostPathIsWhereItsPodIsUnlessItIsTheSystems) {
  plant(world_, volume("loose", "hostPath: {path: /srv/loose}"));
  EXPECT_THAT(on({{"a-w-2"}}), ElementsAre(HasSubstr("default/loose")));
  plant(world_,
        pod_on("a-w-1", "name: user", "persistentVolumeClaim: {claimName: loose}") +
            pod_on("a-w-1", "name: dns", "hostPath: {path: /etc/pihole}") +
            pod_on("a-w-2", "name: logs", "hostPath: {path: /var/log/pods}") +
            pod_on("a-w-2", "name: root", "hostPath: {path: /}") +
            pod_on("a-w-2", "name: osd, labels: {rook_cluster: x}", "hostPath: {path: /x}"));
  EXPECT_THAT(on({{"a-w-1"}}), ElementsAre("claim default/loose, in /srv/loose on a-w-1",
                                           "hostPath /etc/pihole of pod default/dns, on a-w-1"));
  EXPECT_THAT(on({{"a-w-2"}}), IsEmpty());
  EXPECT_THAT(on({.nodes = {"a-w-1"}, .follows_pods = false}), IsEmpty());
}

TEST_F(Survey, ALastReplicaCountsUnlessItCanBeMovedAndAMonitorUnlessAMajorityStays) {
  const auto replica = [](const std::string& name, const std::string& node, const char* more = "") {
    return "---\n{apiVersion: longhorn.io/v1beta2, kind: Replica, metadata: {name: " + name + node +
           "}, spec: {volumeName: pv-" + name + ", nodeID: " + node + ", healthyAt: then" + more +
           "}}\n";
  };
  plant(world_, definition("longhorn.io/v1beta2", "Replica") + volume("one", "csi: {driver: x}") +
                    replica("one", "a-w-1") + replica("one", "a-w-2", ", failedAt: now") +
                    replica("two", "a-w-1") + replica("two", "a-w-2") +
                    definition("ceph.rook.io/v1", "CephCluster") + R"(---
{apiVersion: ceph.rook.io/v1, kind: CephCluster, metadata: {name: ceph}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rook-ceph-mon-endpoints}
data: {mapping: '{"node":{"a":{"Name":"a-cp-1"},"b":{"Name":"a-w-2"},"c":null}}'}
)");
  const char* one = "claim default/one, whose last Longhorn replica is on a-w-1";
  EXPECT_THAT(on({{"a-w-1"}}), ElementsAre(one));
  EXPECT_THAT(on({.nodes = {"a-w-1"}, .are_replicas_moved = true}), IsEmpty());
  EXPECT_THAT(on({{"a-w-2"}}), IsEmpty());
  EXPECT_THAT(
      on({{"a-cp-1", "a-w-2"}}),
      ElementsAre("every volume of Ceph cluster default/ceph, with 2 of its 3 monitors: a on "
                  "a-cp-1, b on a-w-2"));

  world_.fault({"stop", "a-w-1"});
  world_.pass(2min);
  EXPECT_THAT(on({.nodes = {"a-w-1"}, .are_replicas_moved = true}), ElementsAre(one));
  EXPECT_THAT(on({{"a-w-2"}}), ElementsAre(HasSubstr("default/one"), HasSubstr("volume pv-two")));
}

TEST_F(Survey, AClaimGoesWithItsLastOwnerItsNamespaceOrItsStorageSystem) {
  const lab::kube::Ref photos = {"example.net/v1", "Database", "", "photos"};
  const lab::kube::Ref shard = {"v1", "ConfigMap", "", "shard"};
  const lab::kube::Ref other = {"v1", "ConfigMap", "", "other"};
  plant(world_,
        definition("example.net/v1", "Database") + definition("example.net/v1", "Unused") +
            definition("ceph.rook.io/v1", "CephBlockPool") + volume("own", "nfs: {}") +
            volume("shared", "csi: {driver: x.rbd.csi.ceph.com, volumeAttributes: {pool: fast}}") +
            R"(---
{apiVersion: example.net/v1, kind: Database, metadata: {name: photos}}
---
{apiVersion: ceph.rook.io/v1, kind: CephBlockPool, metadata: {name: fast}}
---
{apiVersion: ceph.rook.io/v1, kind: CephBlockPool, metadata: {name: slow}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shard}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}
)");
  give(shard, {photos});
  give(other, {other});
  give(claim_named("own"), {shard});
  give(claim_named("shared"), {shard, other});

  const char* own = "claim default/own, with its owner, ConfigMap default/shard";
  const std::string crd = "apiextensions.k8s.io/v1 CustomResourceDefinition ";
  EXPECT_THAT(without({"example.net/v2 Database photos"}), ElementsAre(own));
  EXPECT_THAT(without({crd + "databases.example.net"}),
              ElementsAre("Database default/photos, with its CRD", own));
  EXPECT_THAT(without({crd + "unuseds.example.net", "v1 ConfigMap other",
                       "ceph.rook.io/v1 CephBlockPool slow"}),
              IsEmpty());
  EXPECT_THAT(without({"ceph.rook.io/v1 CephBlockPool fast"}),
              ElementsAre("claim default/shared, with CephBlockPool default/fast"));
  EXPECT_THAT(without({"v1 Namespace default"}),
              ElementsAre("all in namespace default", "claim default/own", "claim default/shared"));

  is_down_ = true;
  EXPECT_THAT(without({"v1 ConfigMap other"}), ElementsAre(HasSubstr("cannot be asked")));
}

}  // namespace
}  // namespace slipway::test

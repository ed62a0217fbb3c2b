// What the stand-ins for in-cluster programs rely on.

#include <gmock/gmock.h>

#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "tests/lab_kube/conformance.hpp"

namespace slipway::lab::kube {

void check_token_review(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  api.create(new_object("v1", "ServiceAccount", "default", "reader"));
  const std::string token =
      api.send({"POST",
                "/api/v1/namespaces/default/serviceaccounts/reader/token",
                {},
                parse_yaml("{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, spec: {}}")})
          .body["status"]["token"]
          .text();
  Api reader = bed.client(bed.address(1), {.ca = bed.config.ca_certificate}, token);
  const auto review = [&](const std::string& shown) {
    Value body = parse_yaml("{apiVersion: authentication.k8s.io/v1, kind: TokenReview}");
    body.at("spec").set("token", shown);
    return reader.send({"POST", "/apis/authentication.k8s.io/v1/tokenreviews", {}, body});
  };
  EXPECT_EQ(review(token).status, 403);
  api.create(parse_yaml(R"(
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: reader}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
    subjects: [{kind: ServiceAccount, namespace: default, name: reader}])"));
  ASSERT_TRUE(bed.eventually([&] { return review(token).status == 201; }));
  EXPECT_EQ(review(token).body["status"]["user"]["username"],
            "system:serviceaccount:default:reader");
  EXPECT_FALSE(review("forged").body["status"]["authenticated"].is_true());
}

void check_unserved_webhook(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  Value configuration = parse_yaml(R"(
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: ranges}
    webhooks:
      - name: validate.lab.example
        rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [limitranges]}]
        clientConfig: {service: {namespace: default, name: missing}}
        sideEffects: None
        admissionReviewVersions: [v1])");
  api.apply(configuration, "test");
  int count = 0;
  const auto create = [&] {
    const std::string name = "range-" + std::to_string(++count);
    return refusal_of([&] { api.create(new_object("v1", "LimitRange", "default", name)); });
  };
  ASSERT_TRUE(bed.eventually([&] { return create() != "accepted"; }));
  EXPECT_THAT(create(), testing::AllOf(testing::StartsWith("500 InternalError: Internal error "
                                                           "occurred: failed calling webhook"),
                                       testing::EndsWith(R"(service "missing" not found)")));
  configuration.at("webhooks")
      .edit_items()[0]
      .set("matchConditions", parse_yaml(R"([{name: served, expression: "false"}])"));
  api.apply(configuration, "test");
  EXPECT_TRUE(bed.eventually([&] { return create() == "accepted"; }));
}

void check_claims(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  const Value claim = api.create(parse_yaml(R"(
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})"));
  EXPECT_EQ(claim["status"]["phase"], "Pending");
  Value volume = parse_yaml(R"(
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      hostPath: {path: /var/lib/lab/data}
      claimRef: {namespace: default, name: data})");
  volume.at("spec").at("claimRef").set("uid", claim["metadata"]["uid"]);
  api.create(volume);
  const auto reaches = [&](const Value& object, const char* phase) {
    return bed.eventually(
        [&] { return api.get(Ref::of(object)).value()["status"]["phase"] == phase; });
  };
  EXPECT_TRUE(reaches(claim, "Bound"));
  api.remove(Ref::of(claim));
  EXPECT_TRUE(reaches(volume, "Released"));
}

}  // namespace slipway::lab::kube

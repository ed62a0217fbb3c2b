#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/yaml.hpp"
#include "lab/kube/objects.hpp"
#include "tests/lab_kube/conformance.hpp"

namespace slipway::lab::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Value config_map(const std::string& name, const std::string& content) {
  Value object = new_object("v1", "ConfigMap", "default", name);
  merge_patch(object, parse_yaml(content));
  return object;
}

std::vector<std::string> names(const std::vector<Value>& objects) {
  std::vector<std::string> found;
  found.reserve(objects.size());
  for (const Value& object : objects) found.push_back(name_of(object));
  return found;
}

}  // namespace

void check_objects(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  EXPECT_EQ(api.send({"GET", "/version"}).body["major"].text(), "1");
  EXPECT_THAT(api.send({"GET", "/api"}).body["versions"].to_strings(), ElementsAre("v1"));
  EXPECT_FALSE(api.send({"GET", "/apis"}).body["groups"].empty());

  const Value first = api.create(config_map("a", "{metadata: {labels: {set: x, tier: web}}}"));
  api.create(config_map("b", "{metadata: {labels: {set: x}}, data: {k: v, gone: soon}}"));
  const auto selected = [&](const Selectors& selectors) {
    return names(api.list({"v1", "ConfigMap", "default"}, selectors));
  };
  EXPECT_THAT(selected({"set=x"}), ElementsAre("a", "b"));
  EXPECT_THAT(selected({"set,!tier"}), ElementsAre("b"));
  EXPECT_THAT(selected({"tier in (db, web),set!=y"}), ElementsAre("a"));
  EXPECT_THAT(selected({"set", "metadata.name!=a"}), ElementsAre("b"));
  EXPECT_FALSE(api.send({"GET", "/api/v1/configmaps"}).body["items"][0].contains("kind"));

  EXPECT_EQ(api.update(first)["metadata"]["resourceVersion"], first["metadata"]["resourceVersion"]);
  api.update(Value(first).set("data", parse_yaml("k: v")));
  EXPECT_THAT(refusal_of([&] { api.update(first); }),
              StartsWith("409 Conflict: Operation cannot be fulfilled on configmaps \"a\""));
  const Ref b{"v1", "ConfigMap", "default", "b"};
  EXPECT_EQ(api.patch(b, parse_yaml("data: {gone: null, more: x}"))["data"],
            parse_yaml("{k: v, more: x}"));

  api.patch(b, parse_yaml("metadata: {finalizers: [example.com/hold]}"));
  EXPECT_TRUE(api.remove(b));
  EXPECT_TRUE(is_terminating(api.get(b).value()));
  api.patch(b, parse_yaml("metadata: {finalizers: null}"));
  EXPECT_FALSE(api.remove(b));

  const Value secret =
      new_object("v1", "Secret", "default", "s").set("stringData", parse_yaml("k: v"));
  const Value stored = api.apply(secret, "one");
  EXPECT_EQ(stored["data"]["k"].text(), base64_encode("v"));
  EXPECT_FALSE(stored.contains("stringData"));
}

void check_server_side_apply(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  const Value wanted = config_map("applied", "data: {a: one, b: one, shared: same}");
  ApiRequest request{"PATCH",
                     "/api/v1/namespaces/default/configmaps/applied",
                     {{"fieldManager", "one"}, {"dryRun", "All"}},
                     wanted,
                     apply_patch_type};
  EXPECT_EQ(api.send(request).status, 201);
  EXPECT_FALSE(api.get(Ref::of(wanted)));
  request.query.pop_back();
  const ApiReply created = api.send(request);
  EXPECT_EQ(created.status, 201);
  EXPECT_EQ(created.body["metadata"]["managedFields"][0]["fieldsV1"],
            parse_yaml(R"("f:data": {"f:a": {}, "f:b": {}, "f:shared": {}})"));
  EXPECT_EQ(api.send(request).body, created.body);

  const Value rival = config_map("applied", "data: {a: two, shared: same}");
  EXPECT_EQ(refusal_of([&] { api.apply(rival, "two", false); }),
            R"(409 Conflict: Apply failed with 1 conflict: conflict with "one": .data.a)");
  api.apply(rival, "two");
  EXPECT_EQ(api.apply(config_map("applied", "data: {c: one}"), "one", false)["data"],
            parse_yaml("{a: two, c: one, shared: same}"));

  api.send({"PATCH",
            request.path,
            {{"fieldManager", "editor"}},
            parse_yaml("data: {c: edited}"),
            merge_patch_type});
  EXPECT_THAT(refusal_of([&] { api.apply(config_map("applied", "data: {c: one}"), "one", false); }),
              HasSubstr(R"(conflict with "editor" using v1: .data.c)"));

  const auto idle = [](const char* pod_spec) {
    Value deployment = workload("Deployment", "idle", pod_spec);
    deployment.at("spec").set("replicas", 0);
    return deployment;
  };
  api.apply(idle("containers: [{name: main, image: a}, {name: old, image: a}]"), "one");
  api.apply(idle("containers: [{name: added, image: a}]"), "two", false);
  const Value merged = api.apply(idle("containers: [{name: main, image: b}]"), "one", false);
  std::vector<std::string> containers;
  for (const Value& container : merged["spec"]["template"]["spec"]["containers"].items()) {
    containers.push_back(container["name"].text() + "=" + container["image"].text());
  }
  EXPECT_THAT(containers, testing::UnorderedElementsAre("main=b", "added=a"));
  EXPECT_EQ(merged["metadata"]["generation"].to_int(), 3);
}

void check_errors(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  api.create(config_map("taken", "{}"));
  const std::string maps = "/api/v1/namespaces/default/configmaps";
  const Parameters manager = {{"fieldManager", "one"}};
  Value mismatched = workload("Deployment", "x");
  mismatched.at("spec").at("selector").at("matchLabels").set("app", "other");
  const Value on_host =
      new_object("v1", "Pod", "default", "x")
          .set("spec", workload("Pod", "x", "hostPID: true")["spec"]["template"]["spec"]);
  ASSERT_TRUE(
      bed.eventually([&] { return api.get({"v1", "ServiceAccount", "", "default"}).has_value(); }));
  const struct {
    ApiRequest request;
    int status;
    const char* reason;
    const char* message;
  } cases[] = {
      {{"GET", maps + "/x"}, 404, "NotFound", R"(configmaps "x" not found)"},
      {{"GET", "/apis/apps/v1/namespaces/default/deployments/x"},
       404,
       "NotFound",
       R"(deployments.apps "x" not found)"},
      {{"POST", maps, {}, config_map("taken", "{}")},
       409,
       "AlreadyExists",
       R"(configmaps "taken" already exists)"},
      {{"POST", "/api/v1/namespaces/nope/configmaps", {}, new_object("v1", "ConfigMap", "", "x")},
       404,
       "NotFound",
       R"(namespaces "nope" not found)"},
      {{"POST", maps, {}, config_map("Not_Valid", "{}")},
       422,
       "Invalid",
       R"(ConfigMap "Not_Valid" is invalid: metadata.name: Invalid value)"},
      {{"POST", maps, {}, config_map("x", "metadata: {labels: {a: b c}}")},
       422,
       "Invalid",
       R"(metadata.labels: Invalid value: "b c")"},
      {{"POST", maps, {}, config_map("x", "data: {a: 1}")},
       400,
       "BadRequest",
       "cannot be handled as a ConfigMap"},
      {{"POST", maps, {{"fieldValidation", "Strict"}}, config_map("x", "bogus: 1")},
       400,
       "BadRequest",
       R"(strict decoding error: unknown field "bogus")"},
      {{"PUT", maps + "/taken", {}, config_map("x", "{}")},
       400,
       "BadRequest",
       "does not match the name on the URL"},
      {{"PATCH", maps + "/x", manager, config_map("x", "bogus: 1"), apply_patch_type},
       500,
       "",
       "(default/x; /v1, Kind=ConfigMap): .bogus: field not declared in schema"},
      {{"PATCH", maps + "/x", manager, config_map("x", "data: {a: true}"), apply_patch_type},
       500,
       "",
       ".data.a: expected string"},
      {{"PATCH", maps + "/x", {}, config_map("x", "{}"), apply_patch_type},
       422,
       "Invalid",
       "fieldManager: Required value"},
      {{"PATCH", maps + "/taken", {}, Value::map()},
       415,
       "UnsupportedMediaType",
       "Unsupported Media Type"},
      {{"PATCH", maps + "/x", {}, Value::map(), merge_patch_type}, 404, "NotFound", "not found"},
      {{"GET", maps, {{"fieldSelector", "data.a=b"}}}, 400, "BadRequest", "data.a"},
      {{"DELETE", maps + "/taken", {}, parse_yaml("preconditions: {uid: other}")},
       409,
       "Conflict",
       R"(on ConfigMap "taken": the UID in the precondition (other) does not match)"},
      {{"POST", "/apis/apps/v1/namespaces/default/deployments", {}, mismatched},
       422,
       "Invalid",
       "`selector` does not match template `labels`"},
      {{"POST", "/api/v1/namespaces/default/pods", {}, on_host},
       403,
       "Forbidden",
       R"(violates PodSecurity "baseline:latest": host namespaces)"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.message);
    const ApiReply reply = api.send(c.request);
    EXPECT_EQ(reply.status, c.status);
    EXPECT_EQ(reply.body["kind"].text(), "Status");
    EXPECT_EQ(reply.body["reason"].text(), c.reason);
    EXPECT_THAT(reply.body["message"].text(), HasSubstr(c.message));
  }
}

void check_custom_resources(Testbed& bed) {
  Api api = bed.admin(bed.address(1));
  const Value widget = new_object("example.com/v1", "Widget", "shop", "w")
                           .set("spec", parse_yaml("size: 1"))
                           .set("status", parse_yaml("state: forged"));
  EXPECT_THAT(refusal_of([&] { api.apply(widget, "one"); }), StartsWith("404 NoKindMatch"));
  api.create(new_object("v1", "Namespace", "", "shop"));
  const Value definition = api.apply(parse_yaml(R"(
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}})"),
                                     "one");
  EXPECT_TRUE(condition_of(definition, "Established").is_null());
  ASSERT_TRUE(bed.eventually([&] { return api.knows("example.com/v1", "Widget"); }));
  EXPECT_FALSE(api.apply(widget, "one").contains("status"));
  const Value updated = api.patch_status(Ref::of(widget), parse_yaml("state: made"));
  EXPECT_EQ(updated["status"]["state"].text(), "made");
  EXPECT_EQ(updated["metadata"]["generation"].to_int(), 1);
  EXPECT_THAT(names(api.list({"example.com/v1", "Widget"})), ElementsAre("w"));

  api.remove({"v1", "Namespace", "", "shop"});
  EXPECT_EQ(api.get({"v1", "Namespace", "", "shop"}).value()["status"]["phase"].text(),
            "Terminating");
  api.remove(Ref::of(definition));
  EXPECT_TRUE(bed.eventually([&] { return !api.knows("example.com/v1", "Widget"); }));
}

void check_authentication(Testbed& bed) {
  const Ipv4 at = bed.address(1);
  const TlsSettings no_identity{.ca = bed.config.ca_certificate};
  const auto outcome = [&](const TlsSettings& tls, const std::string& token = {}) {
    return bed.client(at, tls, token).send({"GET", "/api/v1/nodes"});
  };
  TlsSettings foreign = Testbed(Flavour::fake).credentials({"admin", {"system:masters"}});
  EXPECT_THROW(outcome(foreign), TransportError);
  foreign.ca = no_identity.ca;
  EXPECT_EQ(outcome(foreign).status, 401);
  EXPECT_EQ(outcome(no_identity).status, 401);
  EXPECT_EQ(outcome(no_identity, "unknown").status, 401);
  EXPECT_EQ(outcome(bed.credentials({"visitor"})).body["message"].text(),
            R"(nodes is forbidden: User "visitor" cannot list resource "nodes" in API group "" )"
            "at the cluster scope");
  EXPECT_TRUE(bed.eventually(
      [&] { return outcome(no_identity, bed.config.bootstrap_token.reveal()).status == 403; }));

  Api api = bed.admin(at);
  api.create(new_object("v1", "ServiceAccount", "default", "hub"));
  const Value secret = api.create(parse_yaml(R"(
    apiVersion: v1
    kind: Secret
    type: kubernetes.io/service-account-token
    metadata: {name: hub, annotations: {kubernetes.io/service-account.name: hub}})"));
  std::string token;
  ASSERT_TRUE(bed.eventually([&] {
    token = base64_decode(api.get(Ref::of(secret)).value()["data"]["token"].text()).value();
    return !token.empty();
  }));
  EXPECT_EQ(outcome(no_identity, token).status, 403);
  api.create(parse_yaml(R"(
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "lab:hub"}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: ServiceAccount, namespace: default, name: hub}])"));
  EXPECT_TRUE(bed.eventually([&] { return outcome(no_identity, token).status == 200; }));
}

}  // namespace slipway::lab::kube

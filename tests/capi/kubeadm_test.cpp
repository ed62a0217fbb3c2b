// Against the real kubeadm, with its files made as Cluster API's bootstrap provider makes them.

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "tests/capi/fleets.hpp"
#include "tests/support/paths.hpp"

namespace slipway::capi {
namespace {

Value kubeadm_document(const std::string& kind, Value content) {
  return content.set("apiVersion", "kubeadm.k8s.io/v1beta4").set("kind", kind);
}

std::string init_file(const std::vector<Value>& objects, const std::string& certificates) {
  const Value cluster = find_object(objects, "Cluster")["spec"];
  const Value plane = find_object(objects, "KubeadmControlPlane")["spec"];
  Value init = plane["kubeadmConfigSpec"]["initConfiguration"];
  init.at("localAPIEndpoint").set("advertiseAddress", "192.0.2.10");
  init.at("nodeRegistration").set("name", "node").set("criSocket", "unix:///run/none.sock");
  Value whole = plane["kubeadmConfigSpec"]["clusterConfiguration"];
  whole.set("kubernetesVersion", plane["version"])
      .set("certificatesDir", certificates)
      .set("controlPlaneEndpoint", cluster["controlPlaneEndpoint"]["host"].text() + ":6443")
      .at("networking")
      .set("podSubnet", cluster["clusterNetwork"]["pods"]["cidrBlocks"][0])
      .set("serviceSubnet", cluster["clusterNetwork"]["services"]["cidrBlocks"][0]);
  return to_yaml_documents({kubeadm_document("InitConfiguration", init),
                            kubeadm_document("ClusterConfiguration", whole)});
}

std::string join_file(const Value& config) {
  Value join = config["joinConfiguration"];
  join.at("nodeRegistration").set("name", "node").set("criSocket", "unix:///run/none.sock");
  join.set("discovery", parse_yaml(R"(bootstrapToken: {apiServerEndpoint: "192.0.2.10:6443",
      token: abcdef.0123456789abcdef, unsafeSkipCAVerification: true})"));
  return to_yaml(kubeadm_document("JoinConfiguration", join));
}

CommandResult kubeadm(const TempDir& folder, const std::string& words, const std::string& config) {
  write_file(folder / "kubeadm.yaml", config);
  std::vector<std::string> arguments = split(words, ' ');
  arguments.insert(arguments.begin(), test::tool("kubeadm"));
  arguments.insert(arguments.end(), {"--config", folder / "kubeadm.yaml"});
  return run({.arguments = arguments});
}

TEST(Kubeadm, AcceptsEveryEmbeddedConfiguration) {
  const TempDir folder;
  std::vector<std::string> files;
  for (const fleet::Fleet& fleet : {example_with(), elaborate_example()}) {
    const std::vector<Value> objects = objects_of(fleet, "lab1");
    files.push_back(init_file(objects, folder.path()));
    files.push_back(
        join_file(find_object(objects, "KubeadmControlPlane")["spec"]["kubeadmConfigSpec"]));
    files.push_back(
        join_file(find_object(objects, "KubeadmConfigTemplate")["spec"]["template"]["spec"]));
  }
  for (const std::string& file : files) {
    const CommandResult result = kubeadm(folder, "config validate", file);
    EXPECT_EQ(result.status, 0) << result.err << file;
  }
  const std::string misspelt = replace_all(files[0], "kubeletExtraArgs", "kubeletArgs");
  EXPECT_NE(kubeadm(folder, "config validate", misspelt).status, 0);
}

TEST(Kubeadm, IssuesEveryCertificateFromSlipwaysAuthorities) {
  const TempDir folder;
  const fleet::Fleet fleet = elaborate_example();
  const std::map<std::string, std::string> stems = {{"lab1-ca", "ca"},
                                                    {"lab1-etcd", "etcd/ca"},
                                                    {"lab1-proxy", "front-proxy-ca"},
                                                    {"lab1-sa", "sa"}};
  for (const SecretData& secret : sample_secrets(fleet, "lab1")) {
    if (!stems.contains(secret.name)) continue;
    const std::string stem = folder / stems.at(secret.name);
    write_file(stem + (secret.name == "lab1-sa" ? ".pub" : ".crt"),
               secret.keys.at("tls.crt").reveal());
    write_file(stem + ".key", secret.keys.at("tls.key").reveal());
  }
  const CommandResult result =
      kubeadm(folder, "init phase certs all", init_file(objects_of(fleet, "lab1"), folder.path()));
  ASSERT_EQ(result.status, 0) << result.err;
  for (const char* said : {"existing ca certificate authority", "existing etcd/ca certificate",
                           "existing front-proxy-ca certificate", "existing \"sa\" key",
                           "api.lab1.example.net", " lab1.example.net", "192.168.4.30"}) {
    EXPECT_THAT(result.out, testing::HasSubstr(said));
  }
}

}  // namespace
}  // namespace slipway::capi

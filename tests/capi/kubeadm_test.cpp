// Against the real kubeadm, with its files made as Cluster API's bootstrap provider makes them.

#include <filesystem>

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

constexpr const char* from_image = R"({clusters: {lab1: {template: null, kubernetes: null,
    image: {url: "https://images.example.net/debian.qcow2", sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef},
    components: {proxmox-ccm: {}}}}})";

/// Runs a worker's commands, with stand-ins that log their arguments for what would change this
/// machine. Returns that log, and then kubeadm's file.
std::string first_boot(const Value& config) {
  const TempDir root;
  const auto moved = [&](const std::string& text) {
    return replace_all(replace_all(text, "/usr/local/sbin", root.path()), "/run/kubeadm",
                       root.path());
  };
  const auto put_program = [](const std::string& path, const std::string& text) {
    write_file(path, text);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  };
  for (const std::string name : {"apt-get", "apt-mark", "curl", "modprobe", "rm", "sha256sum",
                                 "swapoff", "sysctl", "systemctl", "tar"})
    put_program(root / ("bin/" + name), "#!/bin/sh\necho " + name + " \"$@\"\n");
  put_program(root / "bin/ip",
              "#!/bin/sh\necho \"$5 dev eth0 src 192.168.4.31 uid 0 \\\\ cache\"\n");
  for (const Value& file : config["files"].items()) {
    if (file["permissions"] == "0755")
      put_program(moved(file["path"].text()), file["content"].text());
  }
  write_file(root / "join.yaml", join_file(config));
  const CommandResult result =
      run({.arguments = {"sh", "-ec", moved(join(config["preKubeadmCommands"].to_strings(), "\n"))},
           .environment = {{"PATH", root / "bin:/usr/bin:/bin"}, {"TMPDIR", root.path()}}});
  EXPECT_EQ(result.status, 0) << result.err;
  return result.out + read_file(root / "join.yaml");
}

TEST(Kubeadm, IsInstalledOnAStockImageAndToldItsAddressForTheCloudController) {
  const std::vector<Value> objects = objects_of(example_with(from_image), "lab1");
  EXPECT_EQ(find_object(objects, "KubeadmControlPlane")["spec"]["version"], "v1.36.3");
  const std::string done =
      first_boot(find_object(objects, "KubeadmConfigTemplate")["spec"]["template"]["spec"]);
  for (const char* part :
       {"/core:/stable:/v1.36/deb/Release.key", "kubeadm=1.36.3-* kubelet=1.36.3-*", "sha256sum -c",
        "enable --now containerd kubelet", "value: 192.168.4.31"}) {
    EXPECT_THAT(done, testing::HasSubstr(part));
  }
}

TEST(Kubeadm, BeyondWhatClusterApiSupportsIsRefused) {
  EXPECT_THAT(
      [] { example_with("{clusters: {lab1: {kubernetes: v1.37.1}}}"); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("cluster lab1 has Kubernetes 1.37")));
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

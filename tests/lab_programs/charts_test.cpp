#include "base/process.hpp"
#include "base/yaml.hpp"
#include "lab/charts/render.hpp"
#include "lab/server/http_server.hpp"
#include "tests/lab_programs/rig.hpp"
#include "tests/support/paths.hpp"

namespace slipway::lab {
namespace {

TEST(Charts, EachRendersWithItsDefaults) {
  for (const auto& [name, header] : charts::known_charts()) {
    // As the real one, it has nothing until it is asked.
    const char* values =
        name == "gateway-crds-helm" ? "{crds: {gatewayAPI: {enabled: true}}}" : "{}";
    const auto objects =
        charts::render({name, header["version"].text()}, {"release", "home", values, "v1.34.3"});
    EXPECT_FALSE(objects.empty()) << name;
    for (const Value& object : objects) EXPECT_NE(kube::name_of(object), "") << name << object;
  }
}

TEST(Charts, RealHelmFetchesThemByHttpAndFromARegistry) {
  charts::Repositories repositories;
  repositories.publish(parse_yaml("clusters: {a: {components: {traefik: {version: 9.9.9+up1}}}}"));
  const HttpServer server({},
                          [&](const HttpRequest& request) { return repositories.handle(request); });
  const std::string registry = "oci://127.0.0.1:" + std::to_string(server.port()) + "/org/charts";
  repositories.add_mirror(server.origin() + "/stable/");
  repositories.add_mirror(registry);
  const TempDir home;
  const auto helm = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {test::tool("helm"), "template", "edge"});
    const CommandResult result =
        run({words,
             {{"HOME", home.path()}, {"XDG_CACHE_HOME", home.path()}, {"no_proxy", "*"}},
             home.path()});
    return result.out + result.err;
  };
  const std::string repo = "--repo=" + server.origin() + "/stable";
  EXPECT_THAT(helm({"traefik", repo, "--version=9.9.9+up1"}), HasSubstr("traefik:9.9.9_up1"));
  EXPECT_THAT(helm({registry + "/traefik", "--plain-http", "--version=9.9.9+up1"}),
              HasSubstr("traefik:9.9.9_up1"));
  EXPECT_THAT(helm({"traefik", repo, "--version=9.9.8"}), HasSubstr("not found"));
  EXPECT_THAT(helm({registry + "/traefik", "--plain-http", "--version=9.9.8"}),
              HasSubstr("not found"));
}

TEST(Charts, AreOnlyWhereTheyArePublished) {
  charts::Repositories repositories;
  repositories.publish({});
  EXPECT_EQ(repositories.find("https://helm.cilium.io/", "cilium", "1.19.6").version, "1.19.6");
  EXPECT_THROW((void)repositories.find("https://helm.cilium.io", "traefik", "41.3.0"), Error);
  repositories.publish(parse_yaml("mirrors: {charts: 'https://charts.example.net'}"));
  EXPECT_THROW((void)repositories.find("https://helm.cilium.io", "cilium", "1.19.6"), Error);
  EXPECT_THAT(repositories.origins(), testing::ElementsAre("https://charts.example.net"));
}

TEST(Charts, KustomizeDownloadsNothing) {
  try {
    charts::kustomize({{"kustomization.yaml", "resources: ['http://127.0.0.1/base.yaml']"}}, "");
    ADD_FAILURE() << "it was built";
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("the lab cannot fetch"));
  }
}

}  // namespace
}  // namespace slipway::lab

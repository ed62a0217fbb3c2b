// Claims that the garbage collector would take with an object of a component.

#include "base/text.hpp"
#include "tests/stake/support.hpp"

namespace slipway::test {
namespace {

constexpr const char* with_shop =
    "controlPlane: {count: 1}, components: {shop: {manifests: shop}, nfs: {server: 10.1.0.9, path: "
    "/x}}";
constexpr const char* settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n";
constexpr const char* owned_claim =
    "loses claim shop/data-db-0, with its owner, StatefulSet shop/db";

std::size_t count_volumes(World& world) {
  world.pass(1min);
  return world.kube("a").list({"v1", "PersistentVolume"}).size();
}

TEST(Owners, WithNoEngineTheyGoOnlyByNameAloneOrWithTheirComponent) {
  World world(fleet_with(with_shop), {.files = {{"shop/all.yaml", database("Delete") + settings}}});
  const Platform platform(world);
  ASSERT_TRUE(apply_with(world).is(0));
  write_file(world.path("shop/all.yaml"), database("Delete"));
  ASSERT_TRUE(apply_with(world).is(0));
  write_file(world.path("shop/all.yaml"), settings);
  EXPECT_TRUE(apply_with(world).is(2, {owned_claim}));
  world.edit("shop: {manifests: shop}, ", "");
  EXPECT_TRUE(apply_with(world).is(2, {owned_claim}));
  EXPECT_EQ(count_volumes(world), 1U);
  ASSERT_TRUE(world.converges(losing_a));
  EXPECT_EQ(count_volumes(world), 0U);
}

class OwnersUnder : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Engine, OwnersUnder, testing::Values("argocd", "flux"));

TEST_P(OwnersUnder, APushByHandLeavesTheirClaimsAndOtherNamespacesAreAsBefore) {
  World world(
      fleet_with(with_shop, "gitops: {repo: 'https://git.example.net/me/site.git', engine: " +
                                GetParam() + "}"),
      {.files = {{"shop/all.yaml", database("Delete")}}});
  Platform platform(world);
  ASSERT_TRUE(apply_with(world, {"--push"}).is(0));
  plant(world, database("Delete"));
  ASSERT_EQ(count_volumes(world), 2U);
  world.kube("a").remove({"apps/v1", "StatefulSet", "default", "db"});
  EXPECT_EQ(count_volumes(world), 1U);

  world.edit("shop: {manifests: shop}, ", "");
  EXPECT_FALSE(contains(world.run({"plan"}).out, "LOSES DATA"));
  ASSERT_TRUE(world.run({"render"}).is(0));
  platform.push("Close the shop");
  ASSERT_TRUE(world.converges());
  EXPECT_FALSE(world.kube("a").get({"apps/v1", "StatefulSet", "shop", "db"}));
  EXPECT_EQ(count_volumes(world), 1U);
}

}  // namespace
}  // namespace slipway::test

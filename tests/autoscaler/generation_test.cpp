#include "autoscaler/upkeep/generation.hpp"

#include <gmock/gmock.h>

#include "base/yaml.hpp"

namespace slipway::autoscaler {
namespace {

const char* const known_makeup =
    "[{subnet: 10.0.0.0/24}, {cores: 2, labels: {}, disks: {a: {size: 8}}, taints: [{key: k}]}]";

TEST(Generation, KeysThatALaterBuildAddsCountOnlyOnceTheyChange) {
  Value known;
  const auto choose = [&](const Value& makeup, const std::string& name) {
    return choose_generation(known, inputs_in(makeup), name);
  };
  EXPECT_EQ(choose(parse_yaml(known_makeup), "first"), "first");
  Value wider = parse_yaml(
      "[{ipv6: null, subnet: 10.0.0.0/24}, {numa: false, cores: 2, labels: {}, "
      "disks: {a: {cache: none, size: 8}}, taints: [{key: k, seconds: 0}]}]");
  EXPECT_EQ(choose(wider, "second"), "first");
  wider.edit_items()[1].at("disks").at("a").set("cache", "writeback");
  EXPECT_EQ(choose(wider, "third"), "third");
  wider.edit_items()[1].at("disks").at("a").set("cache", "none");
  EXPECT_EQ(choose(wider, "fourth"), "first") << "the edit was taken back";
}

TEST(Generation, ANewMemberIsNoNewKey) {
  for (const char* edit : {"{labels: {tier: spot}}", "{disks: {a: {size: 8}, b: {size: 8}}}",
                           "{disks: {b: {size: 8}}}", "{disks: null}", "{nics: {n: {vlan: 2}}}",
                           "{pci: [{mapping: gpu}]}", "{taints: null}"}) {
    Value makeup = parse_yaml(known_makeup);
    Value known;
    choose_generation(known, inputs_in(makeup), "before");
    const Value changes = parse_yaml(edit);
    for (const Value::Entry& entry : changes.entries())
      makeup.edit_items()[1].set(entry.key, entry.value);
    EXPECT_EQ(choose_generation(known, inputs_in(makeup), "after"), "after") << edit;
  }
}

}  // namespace
}  // namespace slipway::autoscaler

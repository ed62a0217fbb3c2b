#include "nodeconfig/talos/merging.hpp"

#include <gmock/gmock.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "nodeconfig/talos/credentials.hpp"

namespace slipway::nodeconfig {
namespace {

Value config_for(const std::string& host, const std::string& ca, const std::string& token) {
  return kubeconfig("home", "https://" + host + ":6443", ca, Secret(token));
}

Value with_text(const Value& config, const std::string& from, const std::string& to) {
  return parse_json(replace_all(to_json(config), from, to));
}

/// The server and the token that kubectl would use.
std::string reached_by(const Value& file, const std::string& context) {
  const auto find = [&](const char* list, const Value& name) {
    for (const Value& item : file[list].items()) {
      if (item["name"] == name) return item;
    }
    return Value();
  };
  const Value used = find("contexts", context)["context"];
  return find("clusters", used["cluster"])["cluster"]["server"].text() + " " +
         find("users", used["user"])["user"]["token"].text();
}

const Value minted = config_for("10.0.0.2", "our CA", "new");

TEST(Merging, RefusesEachNamesakeOfAnotherCluster) {
  const Value other = config_for("old.example.net", "their CA", "theirs");
  const Value renamed = with_text(other, R"("home")", R"("old")");
  Value user_alone = renamed;
  user_alone.at("contexts").edit_items()[0].set("name", "old");
  Value context_alone = renamed;
  context_alone.at("users").edit_items()[0].set("name", "old");
  for (Value file : {other, renamed, user_alone, context_alone}) {
    EXPECT_THROW(check_hides_nothing(file, minted, "later"), Error) << file;
    EXPECT_THROW(merge_kubeconfig(file, minted, "config"), Error) << file;
  }
}

TEST(Merging, KeepsAForerunnerAtTheSameAddressUnderAnotherName) {
  Value file = config_for("10.0.0.2", "first CA", "first");
  merge_kubeconfig(file, config_for("10.0.0.2", "second CA", "second"), "config");
  merge_kubeconfig(file, minted, "config");
  EXPECT_EQ(reached_by(file, file["current-context"].text()), "https://10.0.0.2:6443 new");
  EXPECT_EQ(reached_by(file, "admin@home-old-1"), "https://10.0.0.2:6443 first");
  EXPECT_EQ(reached_by(file, "admin@home-old-2"), "https://10.0.0.2:6443 second");
}

TEST(Merging, RenewsOurOwnCredentialsAndKeepsTheUsersTunnel) {
  Value file = config_for("127.0.0.1", "our CA", "expired");
  check_hides_nothing(file, minted, "later");
  merge_kubeconfig(file, minted, "config");
  EXPECT_EQ(reached_by(file, "admin@home"), "https://127.0.0.1:6443 new");
  EXPECT_EQ(file["users"].size(), 1U);
}

TEST(Merging, LosesNoContextOfTalosctl) {
  const auto config = [](const std::string& ca, const std::string& endpoint) {
    return parse_yaml("{context: home, contexts: {home: {ca: " + base64_encode(ca) +
                      ", endpoints: [" + endpoint + "]}}}");
  };
  Value file = config("theirs", "10.0.0.3");
  EXPECT_THROW(merge_talosconfig(file, config("ours", "10.9.9.9"), "config"), Error);
  merge_talosconfig(file, config("ours", "10.0.0.3"), "config");
  merge_talosconfig(file, config("ours", "10.0.0.4"), "config");
  EXPECT_EQ(file["contexts"].size(), 2U);
  EXPECT_EQ(file["contexts"]["home-old-1"]["ca"], base64_encode("theirs"));
}

}  // namespace
}  // namespace slipway::nodeconfig

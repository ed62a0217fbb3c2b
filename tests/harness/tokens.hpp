#pragma once

// For tests of what a Proxmox token may do.

#include <functional>
#include <string>

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "base/text.hpp"
#include "clients/proxmox/api.hpp"
#include "tests/harness/world.hpp"

namespace slipway::test {

/// The operator's token is as `pveum user token add` leaves it.
inline void withhold_all_grants(lab::Scenario& scenario) {
  scenario.site.proxmox.acls.clear();
  scenario.site.proxmox.tokens.at(0).privilege_separation = true;
}

/// Does what the `pveum` lines in the text say, and counts them.
inline int run_pveum_lines(World& world, const std::string& text) {
  int count = 0;
  for (const std::string& line : split(text, '\n')) {
    const Words words = split(replace_all(trim(line), "'", ""), ' ');
    if (words.size() < 6 || words[0] != "pveum") continue;
    Parameters parameters;
    for (std::size_t at = 4; at + 1 < words.size(); at += 2)
      parameters.emplace_back(words[at].substr(2), words[at + 1]);
    if (words[1] == "role" && words[2] == "modify") {
      world.proxmox().administer("PUT", "/access/roles/" + words[3], parameters);
    } else if (words[1] == "role") {
      parameters.emplace_back("roleid", words[3]);
      world.proxmox().administer("POST", "/access/roles", parameters);
    } else {
      parameters.emplace_back("path", words[3]);
      world.proxmox().administer("PUT", "/access/acl", parameters);
    }
    ++count;
  }
  return count;
}

/// Runs `doctor`'s lines, at most that many times, until it prints none.
inline testing::AssertionResult follows_doctor(World& world, int rounds = 1) {
  for (int round = 0;; ++round) {
    const Outcome doctor = world.run({"doctor"});
    if (run_pveum_lines(world, doctor.out + doctor.err) == 0) {
      return doctor.is(doctor.status, {"ok   privileges"});
    }
    if (round == rounds) return testing::AssertionFailure() << doctor.out << doctor.err;
  }
}

/// A second token of the user that was minted for that controller, which may do just the same.
inline proxmox::Api minted_api(World& world, const std::string& cluster, const std::string& role) {
  const Value users = world.proxmox().snapshot()["users"];
  for (const Value::Entry& user : users.entries()) {
    if (!user.key.starts_with(join({"slipway", cluster, role, ""}, "-"))) continue;
    const Value token = world.proxmox().administer(
        "POST", "/access/users/" + user.key + "/token/t" + random_text(6), {{"privsep", "0"}});
    return {world.site(),
            {world.run({"validate", "--json"}).json()["proxmox"]["endpoint"].to_strings(),
             {.ca = world.site().ca().certificate},
             Secret(token["full-tokenid"].text() + "=" + token["value"].text())}};
  }
  throw Error("no user was minted for " + role);
}

/// Proxmox answers the call with a 403.
inline testing::AssertionResult is_denied(const std::function<void()>& call) {
  try {
    call();
  } catch (const proxmox::ApiError& error) {
    if (contains(error.what(), "Permission check failed")) return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it was allowed";
}

/// Gives the token all that any controller ever had, on `/`.
inline void widen(World& world, const proxmox::Api& minted) {
  const std::string id = minted.token_id().substr(0, minted.token_id().find('@'));
  world.proxmox().administer(
      "PUT", "/access/roles/" + id,
      {{"append", "1"},
       {"privs", "Datastore.Allocate,Datastore.AllocateSpace,VM.Allocate,VM.Config.Disk"}});
}

}  // namespace slipway::test

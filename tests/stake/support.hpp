#pragma once

#include <string>

#include <gmock/gmock.h>

#include "tests/harness/platform/platform.hpp"

namespace slipway::test {

/// The cluster `a`. `cluster` is keys of a flow map, and `top` whole lines.
std::string fleet_with(const std::string& cluster, const std::string& top = {});
/// Creates each document, and lets the controllers see it before the next.
void plant(World& world, const std::string& documents);
Outcome apply_with(World& world, const Words& flags = {});

/// A claim in `default` and its bound volume, whose spec also has these keys.
std::string volume(const std::string& name, const std::string& keys);
/// Keys for that: a folder on that node.
std::string local_on(const std::string& node, const std::string& path = "/var/lib/db");
/// A pod with that one volume. `metadata` is keys of a flow map.
std::string pod_on(const std::string& node, const std::string& metadata, const std::string& source);
std::string definition(const std::string& api_version, const std::string& kind);
/// The StatefulSet `db` with one pod, whose claim `data-db-0` is of the default class.
std::string database(const std::string& when_deleted = "Retain");

inline const Words losing_a = {"--allow-data-loss", "a"};

}  // namespace slipway::test

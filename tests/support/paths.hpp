#pragma once

#include <string>

#include <gtest/gtest.h>

namespace slipway::test {

/// A path inside the checkout.
std::string source_path(const std::string& relative);
/// `slipway` or `slipway-lab`, as just built.
std::string built_program(const std::string& name);
/// A pinned program that scripts/test installs, such as `talosctl`. Throws if it is missing.
std::string tool(const std::string& name);
/// A path among other projects' schemas: under SLIPWAY_UPSTREAM, else ../shared/upstream.
std::string upstream_path(const std::string& relative);

bool has_upstream();
bool is_ci();

}  // namespace slipway::test

/// The only way for a test to skip. Under CI it fails instead.
#define SKIP_UNLESS(condition, why)                                         \
  if (!(condition)) {                                                       \
    ASSERT_FALSE(::slipway::test::is_ci()) << "CI may not skip: " << (why); \
    GTEST_SKIP() << (why);                                                  \
  }                                                                         \
  static_assert(true)

/// Their licences keep the upstream schemas out of this repository, so a checkout may lack them.
#define REQUIRE_UPSTREAM()             \
  SKIP_UNLESS(                         \
      ::slipway::test::has_upstream(), \
      "no upstream schemas in " + ::slipway::test::upstream_path("") + "; see tests/upstream.md")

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

/// Their licences keep the upstream schemas out of this repository, so a checkout may lack them.
#define REQUIRE_UPSTREAM()                                                           \
  if (!::slipway::test::has_upstream()) {                                            \
    ASSERT_FALSE(::slipway::test::is_ci()) << "CI needs the upstream schemas";       \
    GTEST_SKIP() << "no upstream schemas in " << ::slipway::test::upstream_path(""); \
  }                                                                                  \
  static_assert(true)

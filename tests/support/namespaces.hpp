#pragma once

#include <gtest/gtest.h>

#include "base/process.hpp"

namespace slipway::test {

inline bool namespaces_are_allowed() {
  return run({{"unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "true"}})
             .status == 0;
}

}  // namespace slipway::test

/// For a test that runs slipway-lab on a fleet with addresses beyond loopback.
#define REQUIRE_NAMESPACES()                                 \
  if (!::slipway::test::namespaces_are_allowed()) {          \
    GTEST_SKIP() << "this system allows no user namespaces"; \
  }                                                          \
  static_assert(true)

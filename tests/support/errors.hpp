#pragma once

#include <functional>
#include <string>

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace slipway::test {

/// The Error that the call throws. The test fails if there is none.
inline Error error_from(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "expected an error";
  return Error("no error was thrown");
}

}  // namespace slipway::test

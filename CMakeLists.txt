cmake_minimum_required(VERSION 3.25)
project(slipway VERSION 0.1.0 LANGUAGES C CXX)

option(SLIPWAY_BUILD_TESTS "Build the tests" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

slipway_add_folders(src)
slipway_add_folders(lab)
include(cmake/Install.cmake)
if(SLIPWAY_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  slipway_add_folders(fuzz)
  slipway_add_folders(tests)
endif()

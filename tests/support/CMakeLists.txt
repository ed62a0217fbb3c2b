slipway_library(test_support PUBLIC base GTest::gmock)
# Only one file sees the checkout's path, so the compiler's cache serves every other checkout.
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "SLIPWAY_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SLIPWAY_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

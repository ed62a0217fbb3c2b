slipway_test(reliability test_harness)
# See file_writes.cpp.
target_link_options(reliability_test PRIVATE LINKER:--wrap=rename,--wrap=fsync)

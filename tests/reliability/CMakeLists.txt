slipway_test(reliability autoscaler_service lab_scaler test_platform)
# See file_writes.cpp and pem_cache.cpp.
target_link_options(reliability_test PRIVATE LINKER:--wrap=rename,--wrap=fsync
                    LINKER:--wrap=PEM_read_bio_PrivateKey,--wrap=PEM_read_bio_X509)
# The linker would take this folder's unoptimised copies of std::string for the whole program.
target_compile_options(reliability_test PRIVATE $<$<CONFIG:Release>:-O2>)

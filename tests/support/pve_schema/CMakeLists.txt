pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
slipway_library(test_pve_schema PUBLIC base PRIVATE test_support PkgConfig::pcre2)

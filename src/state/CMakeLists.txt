slipway_library(state PUBLIC base clients_s3 PRIVATE PkgConfig::sodium)

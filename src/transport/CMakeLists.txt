slipway_library(transport PUBLIC base PRIVATE CURL::libcurl OpenSSL::SSL PkgConfig::grpc)

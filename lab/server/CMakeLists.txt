slipway_library(lab_server PUBLIC base PRIVATE Boost::headers OpenSSL::SSL PkgConfig::grpc)

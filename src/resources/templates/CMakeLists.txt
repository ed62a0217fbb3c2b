slipway_library(resources_templates PUBLIC resources_vm PRIVATE OpenSSL::Crypto)

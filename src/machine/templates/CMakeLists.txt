slipway_library(machine_templates PUBLIC machine_vm PRIVATE OpenSSL::Crypto)

slipway_library(pki PUBLIC base PRIVATE OpenSSL::Crypto)

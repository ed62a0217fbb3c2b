slipway_library(nodeconfig_talos PUBLIC fleet nodeconfig_seed pki)

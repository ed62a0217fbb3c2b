slipway_library(nodeconfig_talos PUBLIC nodeconfig_seed pki)
slipway_embed(nodeconfig_talos talos_keys.inc STEM data/keys.txt)

slipway_library(fleet_model PUBLIC base)
slipway_embed(fleet_model talos_keys.inc STEM data/talos_keys.txt)
slipway_embed(fleet_model kubernetes_removals.inc STEM data/kubernetes_removals.txt)

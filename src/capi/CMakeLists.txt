slipway_library(capi PUBLIC delivery node_cluster)

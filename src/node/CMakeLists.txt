slipway_library(node PUBLIC node_storage)

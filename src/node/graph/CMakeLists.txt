slipway_library(node_graph PUBLIC node workspace)

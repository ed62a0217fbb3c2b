slipway_library(distro_talos PUBLIC node_graph)

slipway_library(workspace PUBLIC node_cluster nodeconfig_k3s site)

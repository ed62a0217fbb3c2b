slipway_library(cli_map PUBLIC gitops)

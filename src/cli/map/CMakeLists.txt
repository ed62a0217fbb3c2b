slipway_library(cli_map PUBLIC fleet PRIVATE gitops)

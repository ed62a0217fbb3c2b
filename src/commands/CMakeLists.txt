slipway_library(commands PUBLIC distro preflight site_graph)

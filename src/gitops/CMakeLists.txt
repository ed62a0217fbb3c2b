slipway_library(gitops PUBLIC fleet PRIVATE catalog)

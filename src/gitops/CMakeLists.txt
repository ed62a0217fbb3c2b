slipway_library(gitops PUBLIC fleet PRIVATE gitops_capi catalog)

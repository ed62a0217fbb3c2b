slipway_library(gitops PUBLIC gitops_capi)

slipway_library(gitops_capi PUBLIC fleet PRIVATE catalog)
slipway_embed(gitops_capi capi_files.inc FILENAME data/*.*)

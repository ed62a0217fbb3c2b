slipway_library(gitops_capi PUBLIC platform)
slipway_embed(gitops_capi capi_files.inc FILENAME data/*.*)

slipway_library(gitops_watchdog PUBLIC catalog)
slipway_embed(gitops_watchdog watchdog_files.inc FILENAME data/*.*)

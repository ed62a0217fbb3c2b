slipway_library(lab_charts PUBLIC base PRIVATE lab_process PkgConfig::archive)
slipway_embed(lab_charts chart_files.inc STEM data/*)

slipway_library(catalog PUBLIC base)
slipway_embed(catalog catalog_files.inc STEM ${PROJECT_SOURCE_DIR}/catalog/*.yaml)

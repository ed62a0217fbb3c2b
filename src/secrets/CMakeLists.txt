slipway_library(secrets PUBLIC fleet PRIVATE fmt::fmt)

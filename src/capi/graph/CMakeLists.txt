slipway_library(capi_graph PUBLIC capi delivery_graph)

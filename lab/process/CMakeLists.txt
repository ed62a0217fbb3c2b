slipway_library(lab_process PUBLIC base PRIVATE CURL::libcurl)

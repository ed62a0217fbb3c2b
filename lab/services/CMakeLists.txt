slipway_library(lab_services PUBLIC base lab_process PRIVATE pki lab_server)

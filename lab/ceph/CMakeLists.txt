slipway_library(lab_ceph PUBLIC base)

slipway_library(test_harness
  PUBLIC cli lab_kube_fake lab_scenario test_support
  PRIVATE test_pve_schema)

slipway_test(lab_talos lab_site lab_kube_fake lab_server PkgConfig::archive)

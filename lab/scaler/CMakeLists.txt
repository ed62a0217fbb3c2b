slipway_library(lab_scaler PUBLIC lab_kube PRIVATE lab_inside lab_pods lab_server PkgConfig::grpc)

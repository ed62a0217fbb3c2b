slipway_library(lab_pods PUBLIC lab_kube lab_process PRIVATE lab_kube_real lab_server)
slipway_embed(lab_pods pods_files.inc STEM data/*)

slipway_test(gitops gitops catalog pki lab_kube_real lab_process)

cluster:
  apiServer:
    admissionControl: [{name: PodSecurity, $patch: delete}]
    auditPolicy: {rules: [{level: None}]}
  etcd: {extraArgs: {quota-backend-bytes: 8000000000}}
  inlineManifests: [{name: a, contents: "kind: Namespace"}]

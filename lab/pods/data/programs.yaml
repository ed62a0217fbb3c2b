# The programs that `slipway-lab run --real NAME=PATH` can run. NAME is the last part of the name of
# the program's image.
#
#   needs        the real chart or manifests whose pods hold it
#   env          further variables; $command is the name of what its image would run
#   arguments    further ones
#   containers   those that run, by name. Pods share the lab's network, so each port that one opens
#                has the argument that moves it to $port

source-controller:
  needs: flux2
  # Nothing takes its events here, and each would be tried for 15 s.
  arguments: &no-events [--events-addr=]
  containers:
    manager: {<<: &flux {8080: "--metrics-addr=:$port", 9440: "--health-addr=:$port"}, 9090: "--storage-addr=:$port"}
kustomize-controller: {needs: flux2, arguments: *no-events, containers: {manager: *flux}}
helm-controller: {needs: flux2, arguments: *no-events, containers: {manager: *flux}}

argocd:
  needs: argo-cd
  env: {ARGOCD_BINARY_NAME: $command, ARGOCD_GPG_ENABLED: "false"}
  containers:
    application-controller: {8082: --metrics-port=$port}
    repo-server: {8081: --port=$port, 8084: --metrics-port=$port}
    secret-init: {}
redis: {needs: argo-cd, containers: {redis: {6379: --port $port}}}
python: {containers: {watchdog: {}}}

external-secrets:
  needs: external-secrets
  containers:
    external-secrets: {8080: "--metrics-addr=:$port", 8082: "--live-addr=:$port"}
    cert-controller: &eso {8080: "--metrics-addr=:$port", 8081: "--healthz-addr=:$port"}
    webhook: {<<: *eso, 10250: --port=$port}

cluster-api-controller:
  needs: core-components
  containers: &capi
    manager: {8443: "--diagnostics-address=:$port", 9440: "--health-addr=:$port", 9443: --webhook-port=$port}
kubeadm-bootstrap-controller: {needs: bootstrap-components, containers: *capi}
kubeadm-control-plane-controller: {needs: control-plane-components, containers: *capi}
cluster-api-ipam-in-cluster-controller:
  needs: ipam-components
  containers:
    manager: &provider
      {8081: "--health-probe-bind-address=:$port", 8443: "--diagnostics-address=:$port", 9443: --webhook-port=$port}
# Its webhook's port cannot move, so only one cluster of a lab can run it.
cluster-api-provider-proxmox:
  needs: infrastructure-components
  containers:
    manager: {8081: "--health-probe-bind-address=:$port", 8443: "--diagnostics-address=:$port"}

# With the stand-in chart, it runs for the native provider alone.
cluster-autoscaler:
  containers:
    clusterapi-cluster-autoscaler: {8085: "--address=:$port"}

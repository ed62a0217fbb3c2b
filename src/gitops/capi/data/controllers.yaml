autoscaler:
  cloudProvider: clusterapi
  autoDiscovery: {clusterName: $name, namespace: $namespace}
  $unless kubeadm:
    clusterAPIMode: incluster-incluster
  # In the manager, with no rights there beyond the cluster's own namespace.
  $if kubeadm:
    clusterAPIMode: kubeconfig-incluster
    clusterAPIKubeconfigSecret: {$join: [$name, -kubeconfig]}
  rbac:
    $if kubeadm: {clusterScoped: false}
    additionalRules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        resources: [proxmoxmachinetemplates]
        verbs: [get, list, watch]
  extraArgs:
    # Each scan asks for every group's scale, and at the default 10s its client throttles itself.
    scan-interval: 30s
    balance-similar-node-groups: true
    balancing-label: $shapeLabel
    enforce-node-group-min-size: true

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

watchdog:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: &own {name: watchdog, namespace: $namespace}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: *own
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [proxmoxmachines], verbs: [list]}
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        resources: [proxmoxmachines/status]
        verbs: [patch]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *own
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: watchdog}
    subjects: [{kind: ServiceAccount, name: watchdog, namespace: $namespace}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: *own
    data: {watchdog.py: $script}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: *own
    spec:
      replicas: 1
      selector:
        matchLabels: &labels {app.kubernetes.io/name: watchdog}
      template:
        metadata:
          labels: *labels
          annotations: {slipway.dev/script: $checksum}
        spec:
          serviceAccountName: watchdog
          nodeSelector: $placement.selector
          tolerations: $placement.tolerations
          # As process 1 it ignores SIGTERM, and it has nothing to finish.
          terminationGracePeriodSeconds: 1
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: watchdog
              image: docker.io/library/python:3.13-alpine
              command: [python3, -u, /watchdog/watchdog.py]
              resources:
                requests: {cpu: 5m, memory: 32Mi}
                limits: {memory: 128Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts: [{name: script, mountPath: /watchdog}]
          volumes: [{name: script, configMap: {name: watchdog}}]

summary: Longhorn, replicated volumes on the disks marked for it
version: 1.12.1
kubernetes: {oldest: 25}
leastNode: {memory: 4Gi, cores: 2}
namespace: longhorn-system
podSecurity: privileged
provides: [storage-class]
crdGroups: [longhorn.io]
storage: true
timeoutMinutes: 20

keys:
  default: {type: flag, about: "Be the default storage class, among several."}

checks:
  - $unless disks.longhorn.nodes:
      problem: longhorn has no disk to keep volumes on
      hint: "give a fixed pool a disk, as in disks: {data: {size: 100Gi, use: longhorn}}"
  - $if disks.longhorn.nodes values.persistence.defaultClassReplicaCount>$disks.longhorn.count:
      key: values
      problem:
        $join:
          - "longhorn is to keep "
          - $values.persistence.defaultClassReplicaCount
          - " replicas, but the number of nodes with a longhorn disk is "
          - $disks.longhorn.count
      hint: add nodes, or lower persistence.defaultClassReplicaCount
  - $if has.default-storage-class !isDefaultStorage values.persistence.defaultClass:
      key: values
      problem: "two default storage classes: these values make longhorn a second one"
      hint: 'remove persistence.defaultClass, and choose with the key "default"'
  - $if values.ingress.enabled !values.ingress.annotations: &no-login
      key: values
      problem: these values expose longhorn's UI, which has no login and can delete every volume
      hint: 'use expose: {ingress: HOST}, which adds a password'
  - $if values.service.ui.type=LoadBalancer: *no-login
  - $if values.service.ui.type=NodePort: *no-login

charts:
  - repo: https://charts.longhorn.io
    name: longhorn
    values:
      # A Helm hook that Argo CD would run before the first install, where it fails.
      preUpgradeChecker: {jobEnabled: false}
      persistence:
        defaultClass: $isDefaultStorage
        defaultClassReplicaCount: $disks.longhorn.replicas
      defaultSettings:
        createDefaultDiskLabeledNodes: true
        upgradeChecker: false
        taintToleration: $pools.taints
      # Any node that mounts a volume must run it.
      global: {tolerations: $pools.tolerations}
    ready:
      - DaemonSet/longhorn-manager
      - Deployment/longhorn-driver-deployer
      # Longhorn itself makes these three.
      - DaemonSet/longhorn-csi-plugin
      - Deployment/csi-provisioner
      - StorageClass/longhorn

services:
  ui: {name: longhorn-frontend, port: 80, noLogin: true}

monitors:
  - apiVersion: monitoring.coreos.com/v1
    kind: ServiceMonitor
    metadata: {name: longhorn, namespace: $namespace}
    spec:
      selector:
        matchLabels: {app: longhorn-manager}
      endpoints: [{port: manager}]

nodes:
  talosExtensions: [siderolabs/iscsi-tools, siderolabs/util-linux-tools]
  packages: [open-iscsi, nfs-common]
  $if isDefaultStorage:
    k3sConfig: {disable: [local-storage]}
  $if node.disks.longhorn:
    labels: {node.longhorn.io/create-default-disk: config}
    annotations:
      node.longhorn.io/default-disks-config:
        $json:
          - $each node.disks.longhorn: {name: $item.name, path: $item.path, allowScheduling: true}

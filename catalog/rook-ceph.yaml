summary: Rook with a Ceph cluster on the disks marked for it, and a block storage class
version: v1.19.10
newestKubernetes: 35
namespace: rook-ceph
podSecurity: privileged
provides: [storage-class]
crdGroups: [ceph.rook.io, csi.ceph.io, objectbucket.io]
storage: true
timeoutMinutes: 30

keys:
  default: {type: flag, about: "Be the default storage class, among several."}

checks:
  - $if disks.ceph.count<3:
      problem:
        $join: ["rook-ceph needs 3 nodes with a ceph disk, and has ", $disks.ceph.count]
      hint: "give three fixed nodes a disk, as in disks: {osd: {size: 100Gi, use: ceph}}"
  # The chart asks for 4Gi and a core for each OSD, and a core for each monitor.
  - $if disks.ceph.count>2 !values.cephClusterSpec.resources.osd:
      - $if disks.ceph.memoryEach<4096:
          warning: >-
            Ceph will not start on a node with less than 4Gi to spare for each ceph disk;
            with one disk, give it memory: 8Gi
      - $if disks.ceph.coresEach<2 !cluster.untainted>$disks.ceph.count:
          warning: >-
            Ceph's nodes may lack a core for each ceph disk and each monitor;
            with one disk, give them cores: 4
  - $if cluster.untainted<1:
      problem: rook-ceph's CSI operator tolerates no taint, and every fixed node has one
      hint: add a pool without taints, or make the control plane schedulable

charts:
  - repo: https://charts.rook.io/release
    name: rook-ceph
    values:
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
      csi:
        pluginTolerations: $pools.tolerations
        provisionerTolerations: $placement.tolerations
    ready: [Deployment/rook-ceph-operator]

  - unit: rook-ceph-cluster
    repo: https://charts.rook.io/release
    name: rook-ceph-cluster
    takes:
      [cephBlockPools, cephBlockPoolsVolumeSnapshotClass, cephClusterMetadata, cephClusterSpec,
       cephFileSystems, cephFileSystemVolumeSnapshotClass, cephImage, cephObjectStores,
       configOverride, ingress, route, toolbox]
    values:
      operatorNamespace: $namespace
      cephClusterSpec:
        # The chart would take every blank disk of every node.
        storage:
          useAllNodes: false
          useAllDevices: false
          nodes:
            - $each disks.ceph.nodes:
                name: $item.name
                devices:
                  - $each item.disks: {name: $item.device}
        # The CSI keys are of a type that Ceph warns of, since no other works before Linux 7.0.
        $if version>v1.19.9 !version=v1.20.0 !version=v1.20.1:
          healthCheck:
            muteHealthWarning:
              AUTH_INSECURE_CLIENT_KEY_TYPE: &mute {policy: mute}
              AUTH_INSECURE_KEYS_ALLOWED: *mute
              AUTH_INSECURE_KEYS_CREATABLE: *mute
              AUTH_INSECURE_ROTATING_SERVICE_KEY_TYPE: *mute
        placement:
          all: {tolerations: $pools.tolerations}
      cephBlockPools:
        - name: ceph-blockpool
          spec:
            failureDomain: host
            replicated: {size: 3}
          storageClass:
            enabled: true
            name: ceph-block
            isDefault: $isDefaultStorage
            reclaimPolicy: Delete
            allowVolumeExpansion: true
            volumeBindingMode: Immediate
            parameters:
              imageFormat: "2"
              imageFeatures: layering
              csi.storage.k8s.io/fstype: ext4
              csi.storage.k8s.io/provisioner-secret-name: rook-csi-rbd-provisioner
              csi.storage.k8s.io/provisioner-secret-namespace: $namespace
              csi.storage.k8s.io/controller-expand-secret-name: rook-csi-rbd-provisioner
              csi.storage.k8s.io/controller-expand-secret-namespace: $namespace
              csi.storage.k8s.io/controller-publish-secret-name: rook-csi-rbd-provisioner
              csi.storage.k8s.io/controller-publish-secret-namespace: $namespace
              csi.storage.k8s.io/node-stage-secret-name: rook-csi-rbd-node
              csi.storage.k8s.io/node-stage-secret-namespace: $namespace
      cephFileSystems: []
      cephObjectStores: []
    ready:
      - &ceph
        {apiVersion: ceph.rook.io/v1, kind: CephCluster, name: $namespace, field: status.phase,
         equals: Ready}
      - {<<: *ceph, field: status.ceph.health, equals: HEALTH_OK}
      # The operator makes this one.
      - {$join: [DaemonSet/, $namespace, .rbd.csi.ceph.com-nodeplugin]}
      - $unless values.cephBlockPools: StorageClass/ceph-block

nodes:
  packages: [lvm2]
  $if isDefaultStorage:
    k3sConfig: {disable: [local-storage]}

summary: Rook with a Ceph cluster on the disks marked for it, and a block storage class
version: v1.20.6
kubernetes:
  $if version<v1.20.0: {newest: 35}
  $unless version<v1.20.0: {oldest: 31, newest: 36}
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
  - $if disks.ceph.count>2 disks.ceph.memoryEach<2560 !values.cephClusterSpec.resources.osd:
      problem: rook-ceph needs 2.5Gi of memory for each ceph disk of a node, and 1Gi for the node
      hint: "with one disk, give it memory: 4Gi at the least, and better 8Gi"
  - $if cluster.untainted<1 version<v1.20.0:
      problem: rook-ceph's CSI operator tolerates no taint, and every fixed node has one
      hint: add a pool without taints, or make the control plane schedulable

charts:
  - repo: https://charts.rook.io/release
    name: rook-ceph
    values:
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
      $if version<v1.20.0:
        csi:
          pluginTolerations: $pools.tolerations
          provisionerTolerations: $placement.tolerations
      $unless version<v1.20.0:
        ceph-csi-operator:
          controllerManager: {tolerations: $placement.tolerations}
    ready: [Deployment/rook-ceph-operator]

  - unit: ceph-csi-drivers
    repo: https://ceph.github.io/ceph-csi-operator
    name: ceph-csi-drivers
    version: 1.0.4
    # Before 1.20, Rook makes the drivers itself.
    $if version<v1.20.0: {skip: true}
    takes: [drivers, operatorConfig]
    values:
      operatorConfig:
        namespace: $namespace
        driverSpecDefaults:
          imageSet: &images {name: rook-csi-operator-image-set-configmap}
      drivers:
        rbd: &driver
          name: {$join: [$namespace, .rbd.csi.ceph.com]}
          imageSet: *images
          nodePlugin: {priorityClassName: system-node-critical, tolerations: $pools.tolerations}
          controllerPlugin:
            {priorityClassName: system-cluster-critical, tolerations: $placement.tolerations}
        cephfs: {<<: *driver, name: {$join: [$namespace, .cephfs.csi.ceph.com]}}
        nfs: {enabled: false}
        nvmeof: {enabled: false}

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
        # The chart asks for 4Gi and a core for each OSD, and 1Gi and a core for each monitor. On a
        # node of the default size, none could be scheduled.
        resources:
          $if disks.ceph.memoryEach<6144:
            osd: {requests: {memory: 1536Mi}}
            mon: {requests: {memory: 384Mi}}
            mgr: {requests: {memory: 256Mi}}
          $if disks.ceph.coresEach<3:
            osd: {requests: {cpu: 250m}}
            mon: &little {requests: {cpu: 100m}}
            mgr: *little
            prepareosd: *little
            cmd-reporter: *little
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
      # Other warnings, such as an old crash report, say nothing of whether it can store data.
      - {<<: *ceph, field: status.ceph.health, equals: [HEALTH_OK, HEALTH_WARN]}
      - <<: *ceph
        field: status.ceph.details
        lacks: [TOO_FEW_OSDS, OSD_DOWN, OSD_HOST_DOWN, MON_DOWN, PG_AVAILABILITY, PG_DEGRADED]
      # The operator makes this one.
      - {$join: [DaemonSet/, $namespace, .rbd.csi.ceph.com-nodeplugin]}
      - $unless values.cephBlockPools: StorageClass/ceph-block

nodes:
  packages: [lvm2]
  $if isDefaultStorage:
    k3sConfig: {disable: [local-storage]}

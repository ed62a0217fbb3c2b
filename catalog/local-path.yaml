summary: Volumes as folders on a data disk of the node that runs the pod
version: 0.0.37
kubernetes: {oldest: 12}
namespace: local-path-storage
# For the pods that make and delete the folders.
podSecurity: privileged
provides: [storage-class]
storage: true

keys:
  default: {type: flag, about: "Be the default storage class, among several."}
  disk: {type: disk, required: true, about: The data disk that holds the volumes.}

checks:
  - $if settings.disk !disks.named.nodes:
      key: disk
      problem: {$join: ['no fixed node has a disk "', $settings.disk, '" for local-path']}
      hint: 'give a pool one with no "use", as in disks: {data: {size: 100Gi}}'

charts:
  - repo: oci://ghcr.io/rancher/local-path-provisioner/charts
    name: local-path-provisioner
    release: local-path-provisioner
    values:
      storageClass:
        provisionerName: rancher.io/local-path
        defaultClass: $isDefaultStorage
        # A hostPath would ignore a pod's fsGroup, and come back empty if its disk were missing.
        defaultVolumeType: local
        # On any other node the folder would be on the system disk.
        allowedTopologies:
          - matchLabelExpressions: [{key: slipway.dev/local-path, values: [$settings.disk]}]
      nodePathMap:
        - node: DEFAULT_PATH_FOR_NON_LISTED_NODES
          paths: [{$join: [/var/mnt/, $settings.disk]}]
      configmap:
        helperPod:
          tolerations: [{operator: Exists}]
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready:
      - Deployment/local-path-provisioner
      - $unless values.storageClass.name: StorageClass/local-path

nodes:
  k3sConfig: {disable: [local-storage]}
  $if node.disks.named:
    labels: {slipway.dev/local-path: $settings.disk}

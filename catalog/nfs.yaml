summary: Volumes as folders of an existing NFS export
version: 4.0.18
kubernetes: {oldest: 9}
namespace: nfs-storage
podSecurity: baseline
provides: [storage-class]
storage: true

keys:
  default: {type: flag, about: "Be the default storage class, among several."}
  server: {type: dnsName, required: true, about: The NFS server.}
  path: {type: absolutePath, required: true, about: The export.}

checks:
  - $if has.default-storage-class !isDefaultStorage values.storageClass.defaultClass:
      key: values
      problem: "two default storage classes: these values make nfs a second one"
      hint: 'remove storageClass.defaultClass, and choose with the key "default"'

charts:
  - repo: https://kubernetes-sigs.github.io/nfs-subdir-external-provisioner/
    name: nfs-subdir-external-provisioner
    release: nfs-subdir-external-provisioner
    values:
      nfs:
        server: $settings.server
        path: $settings.path
      storageClass: {defaultClass: $isDefaultStorage}
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready:
      - Deployment/nfs-subdir-external-provisioner
      - $unless values.storageClass.name: StorageClass/nfs-client

nodes:
  packages: [nfs-common]
  $if isDefaultStorage:
    k3sConfig: {disable: [local-storage]}

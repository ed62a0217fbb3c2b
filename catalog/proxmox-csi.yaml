summary: The Proxmox CSI driver, whose volumes are disks on Proxmox storages
version: 0.5.9
namespace: csi-proxmox
podSecurity: privileged
provides: [storage-class]
storage: true

keys:
  default: {type: flag, about: "Be the default storage class, among several."}
  storages: {type: storage, list: true, about: Storages to offer as classes.}

checks:
  - $if proxmox.tls.pinned:
      problem: proxmox-csi cannot check Proxmox's certificate by fingerprint
      hint: give proxmox.tls a "ca" instead, such as a copy of /etc/pve/pve-root-ca.pem
  - $unless proxmox.storages:
      problem: proxmox-csi has no storage to make volumes on
      hint: list them under "storages"

proxmoxRole:
  [Datastore.Allocate, Datastore.AllocateSpace, Datastore.Audit, VM.Audit, VM.Config.Disk]
proxmoxStorages:
  - $each values.storageClass: $item.storage
  - $unless values.storageClass:
      - $each proxmox.storages: $item.name

charts:
  - repo: oci://ghcr.io/sergelogvinov/charts
    name: proxmox-csi-plugin
    release: proxmox-csi-plugin
    values:
      existingConfigSecret: proxmox-csi
      storageClass:
        - $each proxmox.storages:
            name: $item.class
            storage: $item.name
            fstype: ext4
            reclaimPolicy: Delete
            $if isDefaultStorage item.first:
              annotations: {storageclass.kubernetes.io/is-default-class: "true"}
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
      $if pools.tolerations:
        node:
          tolerations: [{operator: Exists}]
      $if proxmox.tls.ca:
        extraVolumes: [{name: proxmox-ca, configMap: {name: proxmox-csi-ca}}]
        extraVolumeMounts:
          - {name: proxmox-ca, mountPath: /etc/ssl/certs/proxmox.pem, subPath: ca.crt}
    ready:
      - Deployment/proxmox-csi-plugin-controller
      - DaemonSet/proxmox-csi-plugin-node
      - $unless values.storageClass:
          - $each proxmox.storages: {$join: [StorageClass/, $item.class]}

secrets:
  proxmox-csi:
    keys:
      config.yaml:
        $if cluster.clusterApi:
          features: {provider: capmox}
        clusters:
          - url: {from: proxmoxUrl}
            insecure: $proxmox.tls.insecure
            token_id: {from: proxmoxTokenId}
            token_secret: {from: proxmoxTokenSecret}
            region: {from: proxmoxRegion}
  $if proxmox.tls.ca:
    proxmox-csi-ca:
      configMap: true
      keys: {ca.crt: $proxmox.tls.ca}

nodes:
  $if isDefaultStorage:
    k3sConfig: {disable: [local-storage]}

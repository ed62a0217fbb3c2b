repository: https://charts.rancher.io
version: 109.0.7+up10.0.8
components: [rancher-backup]
values: {}
crds:
  - api: resources.cattle.io/v1
    clusterKinds: {Backup: backups, ResourceSet: resourcesets, Restore: restores}
---
- crds: {}

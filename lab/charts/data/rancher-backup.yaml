repository: https://charts.rancher.io
version: 109.0.7+up10.0.8
components: [rancher-backup]
values: {}
---
- {apiVersion: resources.cattle.io/v1, kind: ResourceSet, metadata: {name: rancher-resource-set-basic}}
- workload: Deployment
  name: rancher-backup
  from: [.]
  readies: [{apiVersion: resources.cattle.io/v1, kind: Backup, conditions: [Ready]}]

repository: https://helm.doppler.com
version: 1.7.1
components: [doppler-operator]
values: {}
crdsInFolder: true
crds:
  - {api: secrets.doppler.com/v1alpha1, kinds: {DopplerSecret: dopplersecrets}}
---
- {apiVersion: v1, kind: Namespace, metadata: {name: doppler-operator-system}}
- {workload: Deployment, name: doppler-operator-controller-manager, namespace: doppler-operator-system}

repository: https://releases.rancher.com/server-charts/latest
version: 2.14.4
components: [rancher]
kubeVersion: < 1.36.0-0
values:
  replicas: 3
  tls: ingress
  extraTolerations: []
crds:
  - {api: management.cattle.io/v3, clusterKinds: {Cluster: clusters}}
  - {api: catalog.cattle.io/v1, kinds: {App: apps}}
  - {api: provisioning.cattle.io/v1, kinds: {Cluster: clusters}}
  - {api: fleet.cattle.io/v1alpha1, kinds: {GitRepo: gitrepos}}
---
{{- $_ := set .Values "tolerations" .Values.extraTolerations }}
- workload: Deployment
  name: rancher
  namespace: none
  from: [.]
  creates:
    - crds: {}
    - {workload: Deployment, name: rancher-webhook, tolerates: [node-role.kubernetes.io/control-plane]}
- {service: rancher, namespace: none, ports: [80, 443], from: [service]}
{{- if eq .Values.tls "ingress" }}
- {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: rancher}, spec: {ca: {secretName: tls-rancher}}}
{{- end }}

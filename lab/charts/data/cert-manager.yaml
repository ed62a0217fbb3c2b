repository: oci://quay.io/jetstack/charts
version: v1.21.1
components: [cert-manager]
values:
  crds: {enabled: false}
crds:
  - api: cert-manager.io/v1
    kinds: {Certificate: certificates, Issuer: issuers}
    clusterKinds: {ClusterIssuer: clusterissuers}
  - {api: acme.cert-manager.io/v1, kinds: {Order: orders}}
---
{{- if .Values.crds.enabled }}
- crds: {helm.sh/resource-policy: keep}
{{- end }}
- {workload: Deployment, name: cert-manager, from: [global, .], settings: {{ .Values.config | default dict | toJson }}}
- {workload: Deployment, name: cert-manager-webhook, from: [global, webhook]}
- {workload: Deployment, name: cert-manager-cainjector, from: [global, cainjector]}
- {workload: Job, name: cert-manager-startupapicheck, hook: post-install, from: [global, startupapicheck]}
- webhook: cert-manager-webhook
  servedBy: cert-manager-webhook
  group: cert-manager.io
  resources: [certificates, issuers, clusterissuers]

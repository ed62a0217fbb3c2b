repository: https://charts.external-secrets.io
version: 2.9.0
earlier: [2.6.0]
components: [external-secrets]
values:
  installCRDs: true
  certController: {create: true}
crds:
  - {api: external-secrets.io/v1, kinds: {ExternalSecret: externalsecrets}}
  - api: external-secrets.io/v1
    kinds: {SecretStore: secretstores}
    clusterKinds: {ClusterSecretStore: clustersecretstores}
    large: true
  - {api: generators.external-secrets.io/v1alpha1, kinds: {Password: passwords}}
---
{{- if .Values.installCRDs }}
- crds: {}
{{- end }}
- {workload: Deployment, name: external-secrets, from: [global, .]}
- {workload: Deployment, name: external-secrets-webhook, from: [global, webhook]}
{{- if .Values.certController.create }}
- {workload: Deployment, name: external-secrets-cert-controller, from: [global, certController]}
{{- end }}
- webhook: secretstore-validate
  servedBy: external-secrets-webhook
  group: external-secrets.io
  resources: [externalsecrets, secretstores, clustersecretstores]

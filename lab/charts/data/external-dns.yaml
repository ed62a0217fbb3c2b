repository: https://kubernetes-sigs.github.io/external-dns/
version: 1.21.1
components: [external-dns-cloudflare, external-dns-unifi]
values:
  provider: {name: aws, webhook: {}}
  policy: upsert-only
  txtOwnerId: default
  sources: [service, ingress]
crdsInFolder: true
crds:
  - {api: externaldns.k8s.io/v1alpha1, kinds: {DNSEndpoint: dnsendpoints}}
---
- workload: Deployment
  name: {{ .Values.fullnameOverride | default .Release.Name }}
  program: external-dns
  from: [.]
  env: {{ toJson .Values.provider.webhook.env }}
  settings: {{ pick .Values "domainFilters" "excludeDomains" "policy" "txtOwnerId" "txtPrefix" "sources" | merge (dict "provider" .Values.provider.name) | toJson }}

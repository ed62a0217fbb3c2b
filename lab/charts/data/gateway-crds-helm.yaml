repository: oci://docker.io/envoyproxy
version: 1.9.0
components: [gateway-api]
values:
  crds:
    gatewayAPI: {enabled: false}
crds:
  - api: gateway.networking.k8s.io/v1
    kinds: {Gateway: gateways, HTTPRoute: httproutes, ReferenceGrant: referencegrants}
    clusterKinds: {GatewayClass: gatewayclasses}
---
{{- if .Values.crds.gatewayAPI.enabled }}
- crds: {}
{{- end }}

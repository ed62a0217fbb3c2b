repository: https://kubernetes.github.io/autoscaler
version: 9.59.0
components: [cluster-autoscaler]
values:
  cloudProvider: aws
  autoDiscovery: {}
  extraArgs: {}
  extraVolumeSecrets: {}
---
{{- if or .Values.autoDiscovery.clusterName .Values.autoDiscovery.namespace .Values.autoDiscovery.labels }}
- workload: Deployment
  name: cluster-autoscaler
  from: [.]
  admin: true
  volumes:
    {{- range $volume, $secret := .Values.extraVolumeSecrets }}
    - {name: {{ $volume }}, secret: {secretName: {{ $secret.name }}}}
    {{- end }}
  settings:
    provider: {{ .Values.cloudProvider }}
    flags: {{ toJson .Values.extraArgs }}
    secrets: {{ toJson .Values.extraVolumeSecrets }}
{{- end }}
- service: cluster-autoscaler
  ports: [8085]

repository: https://grafana.github.io/helm-charts
version: 1.11.1
components: [alloy]
values:
  controller: {type: daemonset}
  alloy: {mounts: {varlog: false}}
crdsInFolder: true
crds:
  - {api: monitoring.grafana.com/v1alpha2, kinds: {PodLogs: podlogs}}
---
- workload: {{ get (dict "daemonset" "DaemonSet" "deployment" "Deployment" "statefulset" "StatefulSet") .Values.controller.type }}
  name: alloy
  from: [controller]
  {{- if .Values.alloy.mounts.varlog }}
  volumes: [{name: varlog, hostPath: {path: /var/log}}]
  {{- end }}
- {service: alloy, ports: [12345], from: [service]}

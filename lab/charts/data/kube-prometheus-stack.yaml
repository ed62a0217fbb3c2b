repository: oci://ghcr.io/prometheus-community/charts
version: 88.5.3
components: [kube-prometheus-stack]
values:
  prometheus: {enabled: true}
  alertmanager: {enabled: true}
  nodeExporter: {enabled: true}
  grafana: {enabled: true, admin: {existingSecret: ""}}
crdsInFolder: true
crds:
  - api: monitoring.coreos.com/v1
    kinds: {PodMonitor: podmonitors, PrometheusRule: prometheusrules, ServiceMonitor: servicemonitors}
  - api: monitoring.coreos.com/v1
    kinds: {Alertmanager: alertmanagers, Prometheus: prometheuses}
    large: true
---
- workload: Deployment
  name: kube-prometheus-stack-operator
  from: [prometheusOperator]
  readies:
    - {apiVersion: monitoring.coreos.com/v1, kind: Prometheus, conditions: [Available]}
    - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, conditions: [Available]}
  creates:
    {{- if .Values.prometheus.enabled }}
    - {workload: StatefulSet, name: prometheus-kube-prometheus-stack, from: [prometheus.prometheusSpec]}
    {{- end }}
    {{- if .Values.alertmanager.enabled }}
    - {workload: StatefulSet, name: alertmanager-kube-prometheus-stack, from: [alertmanager.alertmanagerSpec]}
    {{- end }}
- {workload: Deployment, name: kube-prometheus-stack-kube-state-metrics, from: [kube-state-metrics]}
{{- if .Values.nodeExporter.enabled }}
- {workload: DaemonSet, name: kube-prometheus-stack-prometheus-node-exporter, host: true, tolerates: all}
{{- end }}
{{- if .Values.prometheus.enabled }}
- apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  metadata: {name: kube-prometheus-stack-prometheus, namespace: {{ .Release.Namespace }}}
  spec: {replicas: 1}
- service: kube-prometheus-stack-prometheus
  selects: prometheus-kube-prometheus-stack
  ports: [9090]
  portKey: port
  from: [prometheus.service]
{{- end }}
{{- if .Values.alertmanager.enabled }}
- service: kube-prometheus-stack-alertmanager
  selects: alertmanager-kube-prometheus-stack
  ports: [9093]
  portKey: port
  from: [alertmanager.service]
{{- end }}
{{- if .Values.grafana.enabled }}
- workload: Deployment
  name: kube-prometheus-stack-grafana
  from: [grafana]
  {{- with .Values.grafana.admin.existingSecret }}
  env:
    - {name: GF_SECURITY_ADMIN_USER, valueFrom: {secretKeyRef: {name: {{ . }}, key: admin-user}}}
    - {name: GF_SECURITY_ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: {{ . }}, key: admin-password}}}
  {{- end }}
- {service: kube-prometheus-stack-grafana, ports: [80], portKey: port, from: [grafana.service]}
{{- end }}

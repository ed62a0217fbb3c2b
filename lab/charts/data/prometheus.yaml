repository: oci://ghcr.io/prometheus-community/charts
version: 29.27.0
components: [prometheus]
values:
  server:
    statefulSet: {enabled: false}
    persistentVolume: {enabled: true, annotations: {}}
  alertmanager: {enabled: true}
  kube-state-metrics: {enabled: true}
  prometheus-node-exporter: {enabled: true}
  prometheus-pushgateway: {enabled: true}
---
- workload: {{ ternary "StatefulSet" "Deployment" .Values.server.statefulSet.enabled }}
  name: prometheus-server
  from: [server]
  {{- if .Values.server.persistentVolume.enabled }}
  volumes: [{name: storage, persistentVolumeClaim: {claimName: prometheus-server}}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: prometheus-server
    namespace: {{ .Release.Namespace }}
    annotations: {{ toJson .Values.server.persistentVolume.annotations }}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 8Gi}}
    {{- with .Values.server.persistentVolume.storageClass }}
    storageClassName: {{ . }}
    {{- end }}
  {{- end }}
- {service: prometheus-server, ports: [80], portKey: servicePort, from: [server.service]}
{{- if .Values.alertmanager.enabled }}
- {workload: StatefulSet, name: prometheus-alertmanager, from: [alertmanager]}
{{- end }}
{{- if index .Values "kube-state-metrics" "enabled" }}
- {workload: Deployment, name: prometheus-kube-state-metrics, from: [kube-state-metrics]}
{{- end }}
{{- if index .Values "prometheus-pushgateway" "enabled" }}
- {workload: Deployment, name: prometheus-prometheus-pushgateway, from: [prometheus-pushgateway]}
{{- end }}
{{- if index .Values "prometheus-node-exporter" "enabled" }}
- workload: DaemonSet
  name: prometheus-prometheus-node-exporter
  from: [prometheus-node-exporter]
  host: true
  tolerates: all
{{- end }}

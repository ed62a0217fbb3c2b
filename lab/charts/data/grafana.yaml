repository: https://grafana-community.github.io/helm-charts
version: 12.11.1
components: [grafana]
values:
  admin: {existingSecret: ""}
  persistence: {enabled: false, annotations: {}}
---
- workload: {{ ternary "StatefulSet" "Deployment" (not (not .Values.useStatefulSet)) }}
  name: grafana
  from: [.]
  {{- with .Values.admin.existingSecret }}
  env:
    - {name: GF_SECURITY_ADMIN_USER, valueFrom: {secretKeyRef: {name: {{ . }}, key: admin-user}}}
    - {name: GF_SECURITY_ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: {{ . }}, key: admin-password}}}
  {{- end }}
  {{- if .Values.persistence.enabled }}
  volumes: [{name: storage, persistentVolumeClaim: {claimName: grafana}}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: grafana
    namespace: {{ .Release.Namespace }}
    annotations: {{ toJson .Values.persistence.annotations }}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 10Gi}}
    {{- with .Values.persistence.storageClassName }}
    storageClassName: {{ . }}
    {{- end }}
  {{- end }}
- {service: grafana, ports: [80], portKey: port, from: [service]}

values: {}
---
# Like many charts, it leaves the namespace to whoever applies it.
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name)) }}
- {workload: Deployment, name: {{ $name }}, namespace: none, from: [.]}
- {service: {{ $name }}, namespace: none, ports: [80], portKey: port, from: [service]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: {{ $name }}-test
    annotations: {helm.sh/hook: test, lab.slipway.dev/waiting: Error}
  spec:
    restartPolicy: Never
    containers: [{name: test, image: lab.invalid/test}]

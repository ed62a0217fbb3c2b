repository: oci://ghcr.io/coredns/charts
version: 1.46.2
components: [coredns]
values:
  service: {name: coredns}
---
- {workload: Deployment, name: coredns, from: [.]}
- {service: {{ .Values.service.name }}, selects: coredns, ports: [53]}

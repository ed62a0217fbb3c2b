summary: Grafana Alloy, a collector on every node
version: 1.11.1
namespace: alloy
# Reading the nodes' logs takes host mounts.
podSecurity: privileged
crdGroups: [monitoring.grafana.com]

charts:
  - repo: https://grafana.github.io/helm-charts
    name: alloy
    values:
      alloy: {enableReporting: false}
      controller:
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
    ready:
      - $if !values.controller.type=deployment !values.controller.type=statefulset: DaemonSet/alloy
      - $if values.controller.type=deployment: Deployment/alloy
      - $if values.controller.type=statefulset: StatefulSet/alloy

services:
  alloy: {name: alloy, port: 12345, values: service}

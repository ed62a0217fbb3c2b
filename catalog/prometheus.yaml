summary: A plain Prometheus server, with node-exporter and kube-state-metrics
version: 29.27.0
kubernetes: {oldest: 19}
leastNode: {memory: 2Gi, cores: 1}
namespace: prometheus
# For node-exporter.
podSecurity: privileged

needs:
  - $if !values.server.persistentVolume.enabled=false !values.server.persistentVolume.storageClass:
      default-storage-class
  - $if !values.alertmanager.enabled=false !values.alertmanager.persistence.enabled=false:
      - $unless values.alertmanager.persistence.storageClass: default-storage-class

charts:
  - repo: oci://ghcr.io/prometheus-community/charts
    name: prometheus
    values:
      server:
        global:
          external_labels: {cluster: $cluster.name}
        service: {servicePort: 9090}
        persistentVolume: {annotations: $keepAnnotations}
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      alertmanager: &placed
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      kube-state-metrics: *placed
      prometheus-pushgateway: {enabled: false}
      # Two would fight over one host port.
      $if has.kube-prometheus-stack:
        prometheus-node-exporter: {enabled: false}
    ready:
      - $unless values.server.statefulSet.enabled: Deployment/prometheus-server
      - $if values.server.statefulSet.enabled: StatefulSet/prometheus-server
      - $if !has.kube-prometheus-stack !values.prometheus-node-exporter.enabled=false:
          DaemonSet/prometheus-prometheus-node-exporter

services:
  server: {name: prometheus-server, port: 9090, values: server.service, portKey: servicePort}

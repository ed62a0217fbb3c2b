summary: Grafana on its own
version: 12.11.1
kubernetes: {oldest: 25}
namespace: grafana
podSecurity: baseline

keys:
  dashboards: {type: folder, about: A folder of Grafana dashboards.}

needs:
  - $if values.persistence.enabled !values.persistence.storageClassName: default-storage-class

charts:
  - repo: https://grafana-community.github.io/helm-charts
    name: grafana
    values:
      # Without one, every render makes up a new password.
      admin: {existingSecret: grafana-admin}
      persistence: {annotations: $keepAnnotations}
      $if dashboards:
        sidecar:
          dashboards: {enabled: true}
      $if has.prometheus:
        datasources:
          slipway.yaml:
            apiVersion: 1
            datasources:
              - name: Prometheus
                type: prometheus
                access: proxy
                url: {$join: ["http://prometheus-server.", $namespaces.prometheus, ".svc:9090"]}
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready:
      - $unless values.useStatefulSet: Deployment/grafana
      - $if values.useStatefulSet: StatefulSet/grafana

secrets:
  grafana-admin:
    keys:
      admin-user: admin
      admin-password: {from: generated, name: grafana-admin}

config:
  - $each dashboards:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: {$join: [grafana-dashboard-, $item.name]}
        namespace: $namespace
        labels: {grafana_dashboard: "1"}
      data: {$item.file: $item.text}

services:
  grafana: {name: grafana, port: 80, values: service, portKey: port}

credentials:
  grafana-admin: {secret: grafana-admin, key: admin-password}

summary: The Prometheus operator, with Prometheus, Alertmanager and Grafana
version: 88.5.3
kubernetes: {oldest: 25}
leastNode: {memory: 4Gi, cores: 2}
namespace: monitoring
# For node-exporter.
podSecurity: privileged
crdGroups: [monitoring.coreos.com]
timeoutMinutes: 20

keys:
  dashboards: {type: folder, about: A folder of Grafana dashboards.}

needs:
  - $if values.prometheus.prometheusSpec.storageSpec.volumeClaimTemplate:
      - $unless values.prometheus.prometheusSpec.storageSpec.volumeClaimTemplate.spec.storageClassName:
          default-storage-class

charts:
  - repo: oci://ghcr.io/prometheus-community/charts
    name: kube-prometheus-stack
    values:
      prometheus:
        prometheusSpec:
          <<: &placed
            nodeSelector: $placement.selector
            tolerations: $placement.tolerations
          externalLabels: {cluster: $cluster.name}
          # So that other components' monitors count too.
          serviceMonitorSelectorNilUsesHelmValues: false
          podMonitorSelectorNilUsesHelmValues: false
          ruleSelectorNilUsesHelmValues: false
      prometheusOperator:
        <<: *placed
        admissionWebhooks: {patch: *placed}
      alertmanager: {alertmanagerSpec: *placed}
      kube-state-metrics: *placed
      grafana:
        <<: *placed
        # Without one, every render makes up a new password.
        admin: {existingSecret: kube-prometheus-stack-grafana-admin}
        persistence: {annotations: $keepAnnotations}
      # These serve metrics on loopback only, or on k3s are not pods at all.
      kubeControllerManager: {enabled: false}
      kubeScheduler: {enabled: false}
      kubeEtcd: {enabled: false}
      kubeProxy: {enabled: false}
    ready:
      - Deployment/kube-prometheus-stack-operator
      - $unless values.grafana.enabled=false: Deployment/kube-prometheus-stack-grafana
      - $unless values.prometheus.enabled=false:
          apiVersion: monitoring.coreos.com/v1
          kind: Prometheus
          name: kube-prometheus-stack-prometheus
          condition: Available

secrets:
  kube-prometheus-stack-grafana-admin:
    keys:
      admin-user: admin
      admin-password: {from: generated, name: kube-prometheus-stack-grafana-admin}

config:
  - $each dashboards:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: {$join: [kube-prometheus-stack-dashboard-, $item.name]}
        namespace: $namespace
        labels: {grafana_dashboard: "1"}
      data: {$item.file: $item.text}

services:
  grafana: {name: kube-prometheus-stack-grafana, port: 80, values: grafana.service, portKey: port}
  prometheus:
    {name: kube-prometheus-stack-prometheus, port: 9090, values: prometheus.service, portKey: port}
  alertmanager:
    name: kube-prometheus-stack-alertmanager
    # Anyone may silence every alert.
    noLogin: true
    port: 9093
    values: alertmanager.service
    portKey: port

credentials:
  # The plain name belongs to the grafana component where there is one.
  $unless has.grafana:
    grafana-admin: &admin {secret: kube-prometheus-stack-grafana-admin, key: admin-password}
  kube-prometheus-stack-grafana-admin: *admin

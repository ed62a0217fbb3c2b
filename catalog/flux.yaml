summary: Flux, a GitOps engine
version: 2.18.3
namespace: flux-system
fixedNamespace: true
podSecurity: baseline
crdGroups:
  - source.toolkit.fluxcd.io
  - kustomize.toolkit.fluxcd.io
  - helm.toolkit.fluxcd.io
  - notification.toolkit.fluxcd.io
keep: true

charts:
  - repo: https://fluxcd-community.github.io/helm-charts
    name: flux2
    values:
      imageAutomationController: {create: false}
      imageReflectionController: {create: false}
      sourceController: &placed
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      kustomizeController: *placed
      helmController: *placed
      notificationController: *placed
      # The Job that runs before the install.
      cli: *placed
    ready:
      - Deployment/source-controller
      - Deployment/kustomize-controller
      - Deployment/helm-controller

monitors:
  - apiVersion: monitoring.coreos.com/v1
    kind: PodMonitor
    metadata: {name: flux, namespace: $namespace}
    spec:
      selector:
        matchExpressions:
          - key: app
            operator: In
            values: [source-controller, kustomize-controller, helm-controller]
      podMetricsEndpoints: [{port: http-prom}]

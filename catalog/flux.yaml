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

checks:
  - $if cluster.minor<33 !version<2.18.0:
      problem: this version of flux needs Kubernetes 1.33 or newer, and would refuse to install
      hint: raise "kubernetes", or state an older "version" for it

charts:
  - repo: https://fluxcd-community.github.io/helm-charts
    name: flux2
    values:
      imageAutomationController: {create: false}
      imageReflectionController: {create: false}
      sourceController: &placed
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      kustomizeController: &reconciler
        <<: *placed
        # Or a pushed fix would wait until the check of what it fixes has timed out.
        $unless version<2.18.0:
          container: {additionalArgs: [--feature-gates=CancelHealthCheckOnNewRevision=true]}
      helmController: *reconciler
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

summary: Flux, a GitOps engine
version: 2.18.3
# Its chart runs `flux check --pre`.
kubernetes:
  $unless version<2.18.0: {oldest: 33}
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
      kustomizeController: &reconciler
        <<: *placed
        container:
          additionalArgs:
            # Each unit that waits for its health takes up a worker, of which there are only four.
            - --concurrent=16
            # A commit reaches a unit only after each that it depends on, at 30 s a step.
            - --requeue-dependency=3s
            # Or a pushed fix would wait until the check of what it fixes has timed out.
            - $unless version<2.18.0: --feature-gates=CancelHealthCheckOnNewRevision=true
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

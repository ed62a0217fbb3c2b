summary: Traefik, an ingress controller
version: 41.3.0
kubernetes: {oldest: 25}
namespace: traefik
podSecurity: baseline
provides: [ingress]
ingressClass: traefik
ingressLogin:
  annotations:
    traefik.ingress.kubernetes.io/router.middlewares: {$join: [$namespace, "-", $secret, "@kubernetescrd"]}
  objects:
    - apiVersion: traefik.io/v1alpha1
      kind: Middleware
      metadata: {name: $secret, namespace: $namespace}
      spec:
        basicAuth: {secret: $secret}
crdGroups: [traefik.io, hub.traefik.io]

keys:
  gateway:
    {type: flag, provides: [gateway], brings: gateway-api, about: "Serve the Gateway API, and make a Gateway."}

needs:
  - $if settings.gateway: gateway-api
  - $if !values.service.spec.type=ClusterIP !values.service.spec.type=NodePort: load-balancer

charts:
  - repo: https://traefik.github.io/charts
    name: traefik
    values:
      global: {checkNewVersion: false}
      ingressClass: {isDefaultClass: $isDefaultIngress}
      $if settings.gateway:
        providers:
          kubernetesGateway: {enabled: true}
        gateway: {enabled: false}
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready:
      - $unless values.deployment.kind=DaemonSet: Deployment/traefik
      - $if values.deployment.kind=DaemonSet: DaemonSet/traefik
      - IngressClass/traefik
      - $if !values.service.spec.type=ClusterIP !values.service.spec.type=NodePort: Service/traefik

# A listener names the port of an entry point, not that of the Service.
gateway:
  $if settings.gateway: {class: traefik, httpPort: 8000, httpsPort: 8443}

services:
  traefik: {name: traefik, port: 443, values: service, loadBalancerOnly: true}

monitors:
  - apiVersion: monitoring.coreos.com/v1
    kind: PodMonitor
    metadata: {name: traefik, namespace: $namespace}
    spec:
      selector:
        matchLabels: {app.kubernetes.io/name: traefik}
      podMetricsEndpoints: [{port: metrics}]

nodes:
  k3sConfig: {disable: [traefik]}

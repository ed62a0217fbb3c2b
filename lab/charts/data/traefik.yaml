repository: https://traefik.github.io/charts
version: 41.3.0
components: [traefik]
values:
  deployment: {kind: Deployment}
  ingressClass: {isDefaultClass: true}
crdsInFolder: true
crds:
  - {api: traefik.io/v1alpha1, kinds: {IngressRoute: ingressroutes, Middleware: middlewares}}
  - {api: hub.traefik.io/v1alpha1, kinds: {API: apis}}
---
- {workload: {{ .Values.deployment.kind }}, name: traefik, from: [., deployment]}
- {service: traefik, type: LoadBalancer, ports: [80, 443], from: [service, service.spec]}
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata:
    name: traefik
    annotations:
      ingressclass.kubernetes.io/is-default-class: {{ quote .Values.ingressClass.isDefaultClass }}
      lab.slipway.dev/service: {{ .Release.Namespace }}/traefik
  spec: {controller: traefik.io/ingress-controller}

repository: https://traefik.github.io/charts
version: 41.3.0
components: [traefik]
values:
  deployment: {kind: Deployment}
  ingressClass: {isDefaultClass: true}
  providers: {kubernetesGateway: {enabled: false}}
crdsInFolder: true
crds:
  - {api: traefik.io/v1alpha1, kinds: {IngressRoute: ingressroutes, Middleware: middlewares}}
  - {api: hub.traefik.io/v1alpha1, kinds: {API: apis}}
---
- workload: {{ .Values.deployment.kind }}
  name: traefik
  from: [., deployment]
{{- if .Values.providers.kubernetesGateway.enabled }}
  settings: {gateways: traefik.io/gateway-controller, service: traefik, ports: {"8000": 80, "8443": 443}}
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata: {name: traefik}
  spec: {controllerName: traefik.io/gateway-controller}
{{- end }}
- {service: traefik, type: LoadBalancer, ports: [80, 443], from: [service, service.spec]}
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata:
    name: traefik
    annotations:
      ingressclass.kubernetes.io/is-default-class: {{ quote .Values.ingressClass.isDefaultClass }}
      lab.slipway.dev/service: {{ .Release.Namespace }}/traefik
  spec: {controller: traefik.io/ingress-controller}

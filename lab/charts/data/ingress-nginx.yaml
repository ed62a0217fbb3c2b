repository: https://kubernetes.github.io/ingress-nginx
version: 4.15.1
components: [ingress-nginx]
values:
  controller:
    kind: Deployment
    ingressClassResource: {name: nginx, default: false}
---
- workload: Job
  name: ingress-nginx-admission-create
  hook: pre-install,pre-upgrade
  from: [controller.admissionWebhooks.patch]
  creates:
    - {apiVersion: v1, kind: Secret, metadata: {name: ingress-nginx-admission}, stringData: {key: <random>}}
- workload: {{ .Values.controller.kind }}
  name: ingress-nginx-controller
  from: [controller]
  volumes: [{name: webhook-cert, secret: {secretName: ingress-nginx-admission}}]
- {service: ingress-nginx-controller, type: LoadBalancer, ports: [80, 443], from: [controller.service]}
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata:
    name: {{ .Values.controller.ingressClassResource.name }}
    annotations:
      ingressclass.kubernetes.io/is-default-class: {{ quote .Values.controller.ingressClassResource.default }}
      lab.slipway.dev/service: {{ .Release.Namespace }}/ingress-nginx-controller
  spec: {controller: k8s.io/ingress-nginx}
- webhook: ingress-nginx-admission
  servedBy: ingress-nginx-controller
  group: networking.k8s.io
  resources: [ingresses]

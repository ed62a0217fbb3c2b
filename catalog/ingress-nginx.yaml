summary: ingress-nginx, an ingress controller that its project has retired
version: 4.15.1
kubernetes: {oldest: 21}
namespace: ingress-nginx
podSecurity: baseline
provides: [ingress]
ingressClass: nginx
ingressLogin:
  annotations:
    nginx.ingress.kubernetes.io/auth-type: basic
    nginx.ingress.kubernetes.io/auth-secret: $secret
retired: true

needs:
  - $if !values.controller.service.type=ClusterIP !values.controller.service.type=NodePort:
      load-balancer
checks:
  - warning: ingress-nginx is retired and gets no security fixes; traefik can serve its Ingresses

charts:
  - repo: https://kubernetes.github.io/ingress-nginx
    name: ingress-nginx
    values:
      controller:
        ingressClassResource: {default: $isDefaultIngress}
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
        admissionWebhooks:
          patch: {tolerations: $placement.tolerations}
    ready:
      - $unless values.controller.kind=DaemonSet: Deployment/ingress-nginx-controller
      - $if values.controller.kind=DaemonSet: DaemonSet/ingress-nginx-controller
      - IngressClass/nginx
      - $if !values.controller.service.type=ClusterIP !values.controller.service.type=NodePort:
          Service/ingress-nginx-controller

services:
  controller:
    {name: ingress-nginx-controller, port: 443, values: controller.service, loadBalancerOnly: true}

nodes:
  k3sConfig: {disable: [traefik]}

repository: https://pkgs.tailscale.com/helmcharts
version: 1.102.3
components: [tailscale]
values: {}
crds:
  - api: tailscale.com/v1alpha1
    clusterKinds: {Connector: connectors, ProxyClass: proxyclasses, ProxyGroup: proxygroups}
---
- crds: {}
- workload: Deployment
  name: operator
  program: tailscale-operator
  from: [operatorConfig]
  volumes: [{name: oauth, secret: {secretName: operator-oauth}}]
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: tailscale}
  spec: {controller: tailscale.com/ts-ingress}

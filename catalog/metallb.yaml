summary: MetalLB, announcing the cluster's load-balancer range at layer 2
version: 0.16.1
kubernetes: {oldest: 19}
namespace: metallb-system
podSecurity: privileged
provides: [load-balancer, address-pool]
addressAnnotation: metallb.io/loadBalancerIPs
crdGroups: [metallb.io]

checks:
  - $if !loadBalancers.free !loadBalancers.pinned:
      problem: metallb has no addresses to give out
      hint: state network.loadBalancers

charts:
  - repo: https://metallb.github.io/metallb
    name: metallb
    values:
      frrk8s: {enabled: false}
      controller:
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      speaker:
        tolerations: $pools.tolerations
        # Talos excludes control planes, which may be the only nodes.
        $if cluster.schedulable: {ignoreExcludeLB: true}
    ready: [Deployment/metallb-controller, DaemonSet/metallb-speaker]
    ignoreDifferences:
      - group: apiextensions.k8s.io
        kind: CustomResourceDefinition
        jsonPointers: [/spec/conversion/webhook/clientConfig/caBundle]

config:
  - $if loadBalancers.free:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata: {name: default, namespace: $namespace}
      spec: {addresses: $loadBalancers.free}
  # A pool of their own, or another Service could be given one first.
  - $if loadBalancers.pinned:
      apiVersion: metallb.io/v1beta1
      kind: IPAddressPool
      metadata: {name: pinned, namespace: $namespace}
      spec: {addresses: $loadBalancers.pinned, autoAssign: false}
  - apiVersion: metallb.io/v1beta1
    kind: L2Advertisement
    metadata: {name: default, namespace: $namespace}
    spec:
      ipAddressPools:
        - $if loadBalancers.free: default
        - $if loadBalancers.pinned: pinned

nodes:
  k3sConfig: {disable: [servicelb]}

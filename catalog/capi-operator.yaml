summary: The Cluster API operator, with the core, Proxmox and IPAM providers
version: 0.29.0
kubernetes:
  newest: 36
  $if version<0.29.0: {oldestTested: 31}
  $unless version<0.29.0: {oldestTested: 33}
namespace: cluster-api
# Roles that slipway renders name the core provider's ServiceAccount.
fixedNamespace: true
podSecurity: baseline
crdGroups:
  - operator.cluster.x-k8s.io
  - cluster.x-k8s.io
  - infrastructure.cluster.x-k8s.io
  - ipam.cluster.x-k8s.io
  - bootstrap.cluster.x-k8s.io
  - controlplane.cluster.x-k8s.io
# Without the providers, machines can be neither repaired nor deleted.
keep: true
timeoutMinutes: 20

needs: [certificates]

charts:
  - repo: https://kubernetes-sigs.github.io/cluster-api-operator
    name: cluster-api-operator
    values:
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready: [Deployment/capi-operator-cluster-api-operator]

# fleet.lock holds only the chart's version, so these may change only together with it. The Proxmox
# provider gets no credentials of its own: with any, it would ignore each cluster's.
config:
  - &provider
    apiVersion: operator.cluster.x-k8s.io/v1alpha2
    kind: CoreProvider
    metadata: {name: cluster-api, namespace: $namespace}
    spec:
      $if version<0.29.0: {version: v1.12.11}
      $unless version<0.29.0: {version: v1.14.2}
      deployment: &placed
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
  - <<: *provider
    kind: IPAMProvider
    metadata: {name: in-cluster, namespace: $namespace}
    spec: {version: v1.1.0, deployment: *placed}
  - <<: *provider
    kind: InfrastructureProvider
    metadata: {name: proxmox, namespace: $namespace}
    spec: {version: v0.9.0, deployment: *placed}
  - $if cluster.managesKubeadm:
      - {<<: *provider, kind: BootstrapProvider, metadata: &kubeadm {name: kubeadm, namespace: $namespace}}
      - {<<: *provider, kind: ControlPlaneProvider, metadata: *kubeadm}
configReady:
  - &ready
    {apiVersion: operator.cluster.x-k8s.io/v1alpha2, kind: CoreProvider, name: cluster-api,
     condition: Ready}
  - {<<: *ready, kind: IPAMProvider, name: in-cluster}
  - {<<: *ready, kind: InfrastructureProvider, name: proxmox}
  - $if cluster.managesKubeadm:
      - {<<: *ready, kind: BootstrapProvider, name: kubeadm}
      - {<<: *ready, kind: ControlPlaneProvider, name: kubeadm}

summary: CoreDNS from its chart, in place of the distribution's
version: 1.46.2
namespace: kube-system
fixedNamespace: true
provides: [dns]
bootstrap: true

checks:
  - $if kubeadm:
      problem: Cluster API keeps a kubeadm cluster's CoreDNS up to date itself
      hint: remove coredns

charts:
  - repo: oci://ghcr.io/coredns/charts
    name: coredns
    values:
      replicaCount: $cluster.replicas
      # Kubelets give pods this address, and monitors and policies look for these names.
      service: {name: kube-dns, clusterIP: $cluster.dnsAddress}
      k8sAppLabelOverride: kube-dns
      serviceAccount: {create: true}
      priorityClassName: system-cluster-critical
      nodeSelector: $placement.selector
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule}
        - $each placement.tolerations:
            - $unless item.key=node-role.kubernetes.io/control-plane: $item
    ready: [Deployment/coredns]

nodes:
  dns: none
  k3sConfig: {disable: [coredns]}

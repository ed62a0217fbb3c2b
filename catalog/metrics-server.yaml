summary: metrics-server, for kubectl top and pod autoscaling
version: 3.13.1
namespace: kube-system
podSecurity: baseline
crdGroups: [metrics.k8s.io]

charts:
  - repo: https://kubernetes-sigs.github.io/metrics-server/
    name: metrics-server
    values:
      # Only k3s gives kubelets a certificate from the cluster's CA.
      $unless k3s:
        args: [--kubelet-insecure-tls]
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready:
      - Deployment/metrics-server
      - apiVersion: apiregistration.k8s.io/v1
        kind: APIService
        name: v1beta1.metrics.k8s.io
        clusterScoped: true
        condition: Available

nodes:
  k3sConfig: {disable: [metrics-server]}

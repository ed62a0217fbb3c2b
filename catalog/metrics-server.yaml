summary: metrics-server, for kubectl top and pod autoscaling
version: 3.13.1
namespace: kube-system
podSecurity: baseline
crdGroups: [metrics.k8s.io]
after: [kubelet-serving-cert-approver]

keys:
  verifyKubelets:
    type: flag
    about: Have kubelets' certificates signed, and verify them. On where metrics-server is new.

charts:
  - repo: https://kubernetes-sigs.github.io/metrics-server/
    name: metrics-server
    values:
      # Left to themselves, only k3s's kubelets have a certificate from the cluster's CA.
      $if !k3s !has.kubelet-serving-cert-approver:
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

summary: Cilium, as the CNI and in place of kube-proxy
version: 1.19.6
namespace: kube-system
podSecurity: privileged
provides: [cni]
crdGroups: [cilium.io]
bootstrap: true

checks:
  - $if talosPatches.cni !talosPatches.cni=none:
      problem: {$join: ["two CNIs: cilium, and ", $talosPatches.cni, " from talos.patches"]}
      hint: remove cluster.network.cni from the patch, or remove cilium
  - $if k3sConfig.flannelBackend !k3sConfig.flannelBackend=none:
      problem: "two CNIs: cilium, and flannel from k3s.config"
      hint: remove flannel-backend from k3s.config, or remove cilium

charts:
  - repo: https://helm.cilium.io
    name: cilium
    values:
      # The chart's own pool is 10.0.0.0/8, which overlaps many node networks.
      ipam: {mode: kubernetes}
      kubeProxyReplacement: true
      # Hubble puts new private keys in every render.
      hubble: {enabled: false}
      $if cluster.nodes<2:
        operator: {replicas: 1}
      $if talos:
        k8sServiceHost: localhost
        k8sServicePort: 7445
        cgroup:
          autoMount: {enabled: false}
          hostRoot: /sys/fs/cgroup
        # The chart's lists without SYS_MODULE, which Talos grants to no pod.
        securityContext:
          capabilities:
            ciliumAgent:
              [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, SYS_RESOURCE, DAC_OVERRIDE,
               FOWNER, SETGID, SETUID]
            cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]
      $if k3s:
        k8sServiceHost: 127.0.0.1
        k8sServicePort: 6444
      $if kubeadm:
        k8sServiceHost: $cluster.vip
        k8sServicePort: 6443
    ready:
      - DaemonSet/cilium
      - $unless values.envoy.enabled=false: DaemonSet/cilium-envoy
      - Deployment/cilium-operator

nodes:
  cni: none
  kubeProxy: false

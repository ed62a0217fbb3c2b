version: 1
name: capi
proxmox:
  endpoint: https://pv1-1.example.net:8006
  hosts: [pv1-1, pv1-2]
  storage: local-lvm
  memoryOvercommit: 160%
gitops: {repo: https://git.example.net/me/capi.git}

clusters:
  mgmt:
    network: {subnet: 192.168.3.0/24, vlan: 3}
    controlPlane: {count: 1}
  edge:
    hub: mgmt
    engine: none
    network: {subnet: 192.168.5.0/24, vlan: 5}
    controlPlane: {count: 1}
    autoscaler: {provider: capi}
    workers:
      general: {count: 1}
      burst: {autoscale: {min: 0, max: 2}, cores: 2, memory: 4Gi}
  lab1:
    distribution: kubeadm
    kubernetes: v1.35.9
    managedBy: mgmt
    hub: mgmt
    engine: none
    template: ubuntu-2404-kube-v1.35.9
    network:
      subnet: 192.168.4.0/24
      vlan: 4
      vip: 192.168.4.30
      nodes: 192.168.4.31-192.168.4.50
    controlPlane: {count: 1, hosts: [pv1-1]}
    workers:
      pv1-1: {autoscale: {min: 0, max: 6}, hosts: [pv1-1], cores: 4, memory: 2Gi}
      pv1-2: {autoscale: {min: 0, max: 12}, hosts: [pv1-2], cores: 4, memory: 2Gi}
    components:
      cilium: {}

version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm, pool: k8s}
clusters:
  home:
    distribution: k3s
    template: 9000
    network: {subnet: 10.9.0.0/24}
    controlPlane: {count: 1}
    autoscaler: {image: "registry.example.net/slipway:0.1.0"}
    workers:
      burst: {autoscale: {max: 4}, memory: 4Gi}
      rich:
        autoscale: {max: 2}
        cores: 4
        labels: {tier: spot}
        taints: ["spot=yes:NoSchedule"]
        disks: {scratch: {size: 8Gi}}
        nics: {storage: {bridge: vmbr0, vlan: 20, subnet: 10.20.0.0/24}}

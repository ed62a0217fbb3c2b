version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
clusters:
  a:
    distribution: k3s
    template: 9000
    kubernetes: v1.33.6
    network: {subnet: 192.0.2.0/24}
    controlPlane: {count: 3, memory: 4Gi}
    workers:
      w: {count: 1, memory: 4Gi}

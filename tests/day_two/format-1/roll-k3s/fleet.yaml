version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
clusters:
  a:
    distribution: k3s
    template: 9000
    network: {subnet: 10.1.0.0/24}
    controlPlane: {count: 1}
    workers:
      w: {count: 3, memory: 6Gi}

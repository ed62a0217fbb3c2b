version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
clusters:
  a:
    distribution: k3s
    template: 9000
    network: {subnet: 10.1.0.0/24, vlan: 11, searchDomain: example.net}
    cloudInit: {runcmd: [echo hello]}
    controlPlane: {count: 3}
    workers:
      w:
        count: 1
        labels: {tier: general}
        taints: ["own=yes:NoSchedule"]
        disks: {data: {size: 8Gi}}

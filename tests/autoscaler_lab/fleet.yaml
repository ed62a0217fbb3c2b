version: 1
name: site
proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm}
clusters:
  home:
    network: {subnet: 10.9.0.0/24}
    controlPlane: {count: 1}
    autoscaler:
      image: registry.example.net/slipway:0.1.0
      flags:
        scan-interval: 2s
        scale-down-unneeded-time: 6s
        scale-down-delay-after-add: 1s
        scale-down-delay-after-failure: 1s
        node-delete-delay-after-taint: 1s
    workers:
      east: {autoscale: {max: 6}, hosts: [pve1]}
      west: {autoscale: {max: 6}, hosts: [pve2, pve3]}

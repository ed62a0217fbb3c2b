# The quickstart with every address on loopback, for `slipway-lab` on a system that allows no
# namespaces. It describes no real site.
version: 1
name: homelab
proxmox:
  endpoint: https://127.77.0.10:8006
  storage: local-lvm
mirrors: {imageFactory: https://127.77.0.20:8443}
clusters:
  home:
    network: {subnet: 127.77.1.0/24, vip: 127.77.1.40, nodes: 127.77.1.41-127.77.1.59}
    controlPlane: {count: 3}
    workers:
      general: {count: 3, cores: 4, memory: 8Gi}

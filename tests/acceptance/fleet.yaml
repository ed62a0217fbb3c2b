# Never applied. It only gives the lab a subnet, a vnet and a PCI mapping.
version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
clusters:
  unused:
    network: {subnet: 10.8.0.0/24}
    controlPlane:
      count: 1
      pci: [{mapping: gpu}]
      nics: {sdn: {bridge: vnet1}}
      disks: {spare: {size: 1Gi, storage: tank-zfs}}

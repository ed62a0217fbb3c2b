version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: lvm, vmids: 200-299, hosts: [a, b], pool: k8s}
mirrors: {registries: {docker.io: ["https://mirror.example.net/v2/hub"]}, imageFactory: "http://factory.example.net"}
clusters:
  a:
    talos:
      version: v1.12.6
      extensions: [iscsi-tools]
      kernelArgs: [quiet]
      patches: [{machine: {sysctls: {a: "1"}}}, "machine: {time: {disabled: true}}"]
    network:
      subnet: 192.0.2.0/24
      gateway: 192.0.2.1
      vip: 192.0.2.5
      nodes: 192.0.2.10-192.0.2.39
      dhcp: 192.0.2.64/27
      loadBalancers: [192.0.2.200-192.0.2.210]
      pods: 10.200.0.0/16
      ntp: [time.example.net]
      mtu: 1400
    controlPlane: {count: 3, schedulable: no}
    workers:
      w:
        count: 3
        memory: 1.5Gi
        firmware: uefi
        labels: {example.net/a: b}
        taints: ["a=b:NoSchedule"]
        pci: [{mapping: gpu, pcie: true}]
        vm: {onboot: true}
        disks: {data: {size: 8Gi, options: {discard: true}}}
        nics: {fast: {vlan: 7, subnet: 198.51.100.0/24}}
        nodes: {1: {host: a, vmid: 250, address: 192.0.2.20, mac: "BC:24:11:00:00:01"}, 2: {absent: true}}

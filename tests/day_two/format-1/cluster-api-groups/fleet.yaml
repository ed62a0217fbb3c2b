version: 1
name: capi
proxmox:
  endpoint: https://pv1-1.example.net:8006
  hosts: [pv1-1, pv1-2]
  storage: local-lvm
  vmids: 500-599
  pool: kubernetes
gitops: {repo: https://git.example.net/me/capi.git}
mirrors:
  tls: {insecure: true}
  registries: {docker.io: ["https://mirror.example.net/v2/hub"], "*": ["https://all.example.net"]}
clusters:
  mgmt:
    network: {subnet: 192.168.3.0/24}
    controlPlane: {count: 1}
  lab1:
    distribution: kubeadm
    kubernetes: v1.35.9
    managedBy: mgmt
    hub: mgmt
    engine: none
    template: ubuntu-2404-kube-v1.35.9
    sshKeys: [{env: SSH_KEY}]
    prePull: ["registry.example.net/app:1"]
    network:
      subnet: 192.168.4.0/24
      vlan: 4
      mtu: 1400
      vip: 192.168.4.30
      nodes: 192.168.4.31-192.168.4.90
      endpoint: api.lab1.example.net
      certSANs: [lab1.example.net]
      ntp: [time.example.net]
    cloudInit:
      bootcmd: [[echo, "it's up"]]
      runcmd: ["echo '{{ not jinja }}'"]
      write_files: [{path: /etc/motd, content: "hello\n", permissions: "0644", append: true}]
    controlPlane: {count: 3, hosts: [pv1-1, pv1-2], taints: ["own=yes:NoExecute"]}
    workers:
      fixed: {count: 1, hosts: [pv1-1], labels: {node-role.kubernetes.io/worker: ""}}
      burst: {autoscale: {max: 2}, hosts: [pv1-2], labels: {tier: spot}, taints: ["spot=yes:NoSchedule"]}
    components:
      cilium: {}
      proxmox-ccm: {}
      nfs: {server: nas.example.net, path: /export}

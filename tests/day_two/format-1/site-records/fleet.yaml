version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm, pool: k8s}
s3: {minio: {endpoint: "https://s3.example.net:9000"}}
publish: {s3: minio, bucket: configs}
secrets: {openbao: {address: "https://bao.example.net:8200", mount: kv}}
unifi: {endpoint: "https://unifi.example.net"}
vlanSubnets: 10.77.0.0/16
clusters:
  a:
    network: {vlan: 10, endpoint: a.example.net, unifi: [network, route, dns]}
    controlPlane: {count: 1}
    components: {external-secrets: {}, proxmox-ccm: {}, proxmox-csi: {}}

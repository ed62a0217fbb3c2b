version: 1
name: threads
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
s3:
  minio: {endpoint: "https://s3.example.net:9000"}
state: {s3: minio, bucket: state}
gitops: {repo: "https://git.example.net/me/platform.git"}
clusters:
  talos:
    network: {subnet: 10.1.0.0/24}
    controlPlane: {count: 3}
    workers:
      general: {count: 4, memory: 4Gi, maxUnavailable: 2}
    components: {cilium: , metallb: , metrics-server: }
  k3s:
    distribution: k3s
    template: debian-12
    engine: none
    network: {subnet: 10.2.0.0/24}
    controlPlane: {count: 1}
    workers:
      general: {count: 4, memory: 4Gi, maxUnavailable: 2}
    components: {cert-manager: }

version: 1
name: site
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
gitops: {repo: "https://git.example.net/me/site.git", engine: flux}
clusters:
  a:
    network: {subnet: 10.1.0.0/24}
    controlPlane: {count: 1}
    components:
      cilium: {}
      metallb: {}
      metrics-server: {}
      proxmox-csi: {}
      web:
        chart: {repo: "https://charts.example.net", name: web, version: 1.0.0}
        values: {replicaCount: 2}

# For engines.py, which puts the engine's name in the place of ENGINE.
version: 1
name: site
proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm}
gitops: {repo: https://git.example.net/me/site.git, engine: ENGINE}
components:
  ENGINE: {runOn: controlPlane}
  podinfo:
    chart: {repo: https://charts.example.net, name: podinfo, version: 1.0.0}

clusters:
  hub:
    kubernetes: v1.34.3
    network: {subnet: 10.1.0.0/24}
    controlPlane: {count: 1, schedulable: true}
    workers:
      spare: {count: 1, taints: ["spare:NoSchedule"]}
    components:
      cilium: {}
      metallb: {}
      traefik: {}
      cert-manager: {values: {replicaCount: 1}}
      nfs: {server: nas.example.net, path: /export}
      podinfo: {values: {replicas: 1}}
  full:
    hub: hub
    kubernetes: v1.34.3
    network: {subnet: 10.2.0.0/24}
    controlPlane: {count: 1}
    components: {metallb: {}, podinfo: {via: hub}}
  bare:
    hub: hub
    engine: none
    kubernetes: v1.34.3
    network: {subnet: 10.3.0.0/24}
    controlPlane: {count: 1}
    components: {podinfo: {}}

# Every catalogue component under each engine and distribution, with most conditions met somewhere.
version: 1
name: all
x-tls: &tls {ca: ca.pem}
proxmox: {endpoint: https://pve.example.net:8006, storage: local-lvm, tls: *tls}
s3:
  minio: {endpoint: https://s3.example.net:9000, tls: *tls}
secrets:
  openbao: {address: https://bao.example.net:8200, mount: kv, namespace: ops, tls: *tls}
  doppler: {project: site, config: prd}
unifi: {endpoint: https://unifi.example.net, tls: *tls}
gitops:
  repo: https://git.example.net/me/all.git
  tls: *tls
  password: {env: GIT_PASSWORD}
vlanSubnets: 10.77.0.0/16

components:
  argocd: {runOn: controlPlane, expose: {ingress: "argocd.{cluster}.example.net"}}
  flux: {runOn: controlPlane}

defaults:
  controlPlane: {count: 3}
  workers:
    general:
      count: 3
      memory: 8Gi
      cores: 4
      disks:
        data: {size: 50Gi, use: longhorn}
        osd: {size: 50Gi, use: ceph}
        files: {size: 50Gi}
        scratch: {size: 50Gi, use: raw}
    infra: {count: 1, taints: ["dedicated=infra:NoSchedule"]}

x-everything: &everything
  cilium: {}
  coredns: {runOn: infra}
  cloudflared: {runOn: infra, token: {env: TUNNEL_TOKEN}}
  local-path: {runOn: infra, disk: files}
  proxmox-ccm: {runOn: infra}
  metallb: {runOn: infra}
  traefik: {runOn: infra, gateway: true, expose: {loadBalancer: auto}}
  ingress-nginx: {runOn: infra, expose: {loadBalancer: auto}}
  external-secrets: {runOn: infra}
  cert-manager:
    runOn: infra
    acme: {email: ops@example.net, cloudflareToken: {openbao: "dns/cloudflare#token"}}
  external-dns-cloudflare: {runOn: infra, domains: [example.net], token: {doppler: CLOUDFLARE}}
  external-dns-unifi: {runOn: infra, domains: [lan.example.net]}
  longhorn: {expose: {tailscale: "longhorn-{cluster}"}}
  rook-ceph: {runOn: infra}
  nfs: {runOn: infra, server: nas.example.net, path: /export}
  proxmox-csi: {runOn: infra, default: true, storages: [local-lvm, Fast_NVMe]}
  metrics-server: {runOn: infra}
  capi-operator: {runOn: infra}
  prometheus: {runOn: infra, expose: {loadBalancer: auto}}
  kube-prometheus-stack:
    runOn: infra
    dashboards: dashboards
    expose:
      - {service: grafana, loadBalancer: auto}
      - {service: prometheus, loadBalancer: auto}
      - {service: alertmanager, tailscale: "alerts-{cluster}"}
  grafana: {runOn: infra, dashboards: dashboards, expose: {loadBalancer: auto}}
  alloy: {runOn: infra, expose: {loadBalancer: auto}}
  tailscale:
    runOn: infra
    clientId: {doppler: TS_ID}
    clientSecret: {doppler: TS_SECRET}
    tailnet: example.ts.net
  rancher: {runOn: infra, expose: {ingress: "rancher.{cluster}.example.net", loadBalancer: auto}}
  rancher-backup:
    runOn: infra
    to: {s3: minio, bucket: rancher, prefix: nightly}
    schedule: "0 3 * * *"
  site:
    manifests: site
    runOn: infra
    secrets: {site: {token: {env: SITE_TOKEN}}}
    expose: {ingress: "site.{cluster}.example.net", loadBalancer: auto}
  podinfo:
    chart: {repo: "oci://charts.example.net/apps", name: podinfo, version: 6.9.2}
    values: {ui: {message: null}}
    expose: {route: "podinfo.{cluster}.example.net", port: 9898}
  apps:
    git: {repo: https://git.example.net/me/apps.git, revision: v1.2.3, path: apps}

clusters:
  argo:
    network: {vlan: 10}
    components: {<<: *everything, doppler-operator: {}}
  flux:
    distribution: k3s
    template: 9000
    engine: flux
    network: {vlan: 11}
    components: *everything
  argo-spoke:
    hub: argo
    engine: none
    network: {vlan: 12}
    controlPlane: {count: 1}
    workers: {general: null, infra: null, burst: {autoscale: {max: 2}}}
    autoscaler: {image: registry.example.net/slipway:0.1.0}
    components: {cilium: {}, metallb: {}, prometheus: {}, nfs: {server: nas.example.net, path: /a}}
  flux-spoke:
    hub: flux
    engine: none
    network: {vlan: 13}
    components:
      cilium:
        gateway: true
        loadBalancer: {bgp: {asn: 4200000000, peers: [{address: 10.77.13.1, asn: 64512}]}}
      grafana: {expose: {loadBalancer: auto, route: grafana.example.net}}
      longhorn: {expose: null}
      metrics-server: {}

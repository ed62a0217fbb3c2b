summary: Rancher, behind an ingress or on a tailnet
version: 2.14.4
kubernetes: {newest: 35}
leastNode: {memory: 4Gi, cores: 2}
namespace: cattle-system
fixedNamespace: true
# For the pods that it starts later.
podSecurity: privileged
crdGroups: [management.cattle.io, catalog.cattle.io, provisioning.cattle.io, fleet.cattle.io]
# Its own CRDs hold the record of every cluster that it manages.
keep: true
timeoutMinutes: 30

keys:
  bootstrapPassword: {type: secret, about: The first password.}

checks:
  - $unless expose.host:
      problem: rancher needs a host name
      hint: "add expose: {ingress: rancher.example.net}, or {tailscale: rancher} with a tailnet"
  - $if cluster.untainted<1:
      problem: rancher's upgrade hook tolerates no taint, and every fixed node has one
      hint: add a pool without taints, or make the control plane schedulable

charts:
  - repo: https://releases.rancher.com/server-charts/latest
    name: rancher
    values:
      hostname: $expose.host
      # slipway writes the Ingress, and that ends TLS.
      tls: external
      ingress: {enabled: false}
      agentTLSMode: system-store
      replicas: $cluster.replicas
      # This hook would uninstall every release in Rancher's namespaces.
      postDelete: {enabled: false}
      extraEnv:
        - name: CATTLE_BOOTSTRAP_PASSWORD
          valueFrom:
            secretKeyRef: {name: rancher-bootstrap, key: password}
      extraNodeSelectorTerms: $placement.selectorTerms
      extraTolerations: $placement.tolerations
    ready:
      - Deployment/rancher
      # Rancher itself installs this one.
      - Deployment/rancher-webhook

secrets:
  rancher-bootstrap:
    keys:
      $if given.bootstrapPassword:
        password: {from: setting, name: bootstrapPassword}
      $unless given.bootstrapPassword:
        password: {from: generated, name: rancher-bootstrap}

services:
  rancher: {name: rancher, port: 80, values: service}

credentials:
  rancher-bootstrap: {secret: rancher-bootstrap, key: password}

summary: The Tailscale operator, which puts services on a tailnet
version: 1.102.3
namespace: tailscale
# For the proxies that it starts.
podSecurity: privileged
provides: [tailnet]
crdGroups: [tailscale.com]

keys:
  clientId: {type: secret, required: true, about: The OAuth client's id.}
  clientSecret: {type: secret, required: true, about: The OAuth client's secret.}
  tailnet: {type: dnsName, about: The tailnet's DNS name.}

charts:
  - repo: https://pkgs.tailscale.com/helmcharts
    name: tailscale-operator
    release: tailscale-operator
    values:
      operatorConfig:
        hostname: {$join: [$fleet.name, "-", $cluster.name, -operator]}
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
    ready: [Deployment/operator, IngressClass/tailscale]

secrets:
  operator-oauth:
    keys:
      client_id: {from: setting, name: clientId}
      client_secret: {from: setting, name: clientSecret}

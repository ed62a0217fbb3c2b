summary: external-dns, writing public records to Cloudflare
version: 1.21.1
namespace: external-dns
podSecurity: baseline
crdGroups: [externaldns.k8s.io]

keys:
  domains: {type: dnsName, list: true, about: The zones that it manages.}
  token: {type: secret, required: true, about: A Cloudflare token.}

after: [gateway-api]

charts:
  - repo: https://kubernetes-sigs.github.io/external-dns/
    name: external-dns
    values:
      fullnameOverride: external-dns-cloudflare
      provider: {name: cloudflare}
      env:
        - name: CF_API_TOKEN
          valueFrom:
            secretKeyRef: {name: external-dns-cloudflare, key: api-token}
      $if has.gateway-api:
        sources: [service, ingress, gateway-httproute]
      domainFilters: $settings.domains
      # Keeps a local zone under a public one out of public DNS.
      excludeDomains: $subzones
      # It deletes only records whose TXT record names this owner.
      policy: sync
      txtOwnerId: {$join: [$fleet.name, ., $cluster.name]}
      txtPrefix: k8s.
      # The default changes in 0.22.
      annotationPrefix: external-dns.alpha.kubernetes.io/
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready: [Deployment/external-dns-cloudflare]

secrets:
  external-dns-cloudflare:
    keys:
      api-token: {from: setting, name: token}

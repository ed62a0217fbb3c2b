summary: external-dns, writing local records to a UniFi gateway
version: 1.21.1
namespace: external-dns
podSecurity: baseline
crdGroups: [externaldns.k8s.io]

keys:
  domains: {type: dnsName, list: true, about: The zones that it manages.}
  webhook: {type: text, default: v0.8.2, about: "The webhook's version. From 0.10.0 it needs UniFi Network 10.3.58."}

after: [external-dns-cloudflare, gateway-api]
checks:
  - $unless unifi:
      problem: external-dns-unifi needs the top-level "unifi" settings
      hint: "add unifi: {endpoint: https://...}"
  - $if unifi.tls.pinned:
      problem: external-dns-unifi cannot check a certificate by fingerprint
      hint: give unifi.tls a "ca" instead

charts:
  - repo: https://kubernetes-sigs.github.io/external-dns/
    name: external-dns
    skipCrds: $has.external-dns-cloudflare
    values:
      fullnameOverride: external-dns-unifi
      provider:
        name: webhook
        webhook:
          image:
            $if settings.webhook<0.10.0: {repository: ghcr.io/kashalls/external-dns-unifi-webhook}
            $unless settings.webhook<0.10.0:
              repository: ghcr.io/home-operations/external-dns-unifi-webhook
            tag: $settings.webhook
          readinessProbe:
            httpGet: {path: /readyz}
          env:
            - {name: UNIFI_HOST, value: $unifi.endpoint}
            - {name: UNIFI_SITE, value: $unifi.site}
            # The webhook's own default is to skip.
            - {name: UNIFI_SKIP_TLS_VERIFY, value: {$json: $unifi.tls.insecure}}
            - name: UNIFI_API_KEY
              valueFrom:
                secretKeyRef: {name: external-dns-unifi, key: api-key}
            - $if unifi.tls.ca: {name: SSL_CERT_FILE, value: /etc/unifi-ca/ca.crt}
          $if unifi.tls.ca:
            extraVolumeMounts: [{name: unifi-ca, mountPath: /etc/unifi-ca, readOnly: true}]
      $if unifi.tls.ca:
        extraVolumes: [{name: unifi-ca, configMap: {name: unifi-ca}}]
      $if has.gateway-api:
        sources: [service, ingress, gateway-httproute]
      domainFilters: $settings.domains
      # It deletes only records whose TXT record names this owner.
      policy: sync
      txtOwnerId: {$join: [$fleet.name, ., $cluster.name]}
      txtPrefix: k8s.
      # The default changes in 0.22.
      annotationPrefix: external-dns.alpha.kubernetes.io/
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready: [Deployment/external-dns-unifi]

secrets:
  $if unifi:
    external-dns-unifi:
      keys:
        api-key: {from: fleet, name: unifi.apiKey}
  $if unifi.tls.ca:
    unifi-ca:
      configMap: true
      keys: {ca.crt: $unifi.tls.ca}

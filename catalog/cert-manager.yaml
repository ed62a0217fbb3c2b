summary: cert-manager, with a Let's Encrypt issuer that answers DNS-01 through Cloudflare
version: v1.21.1
kubernetes: {oldest: 22}
namespace: cert-manager
podSecurity: baseline
provides: [certificates]
crdGroups: [cert-manager.io, acme.cert-manager.io]

keys:
  acme:
    about: Issue through Let's Encrypt.
    keys:
      email: {type: email, required: true, about: The Let's Encrypt account's address.}
      cloudflareToken: {type: secret, about: "A Cloudflare token, for DNS-01 challenges."}
      staging: {type: flag, default: false, about: Use the staging service.}

after: [gateway-api]
checks:
  - $if settings.acme !given.acme.cloudflareToken:
      key: acme
      problem: acme answers DNS-01 challenges through Cloudflare, and has no token for that
      hint: "add cloudflareToken: {env: CLOUDFLARE_API_TOKEN}"

charts:
  - repo: oci://quay.io/jetstack/charts
    name: cert-manager
    values:
      crds: {enabled: true}
      # A local resolver that serves the same zone would never show the challenge record.
      $if settings.acme:
        dns01RecursiveNameserversOnly: true
        dns01RecursiveNameservers: "1.1.1.1:53,1.0.0.1:53"
      $if has.gateway-api:
        config:
          apiVersion: controller.config.cert-manager.io/v1alpha1
          kind: ControllerConfiguration
          $if version<v1.21.0: {enableGatewayAPI: true}
          $unless version<v1.21.0:
            gatewayAPI: {enabled: true}
      global: {nodeSelector: $placement.selector}
      tolerations: $placement.tolerations
      webhook: &tolerant {tolerations: $placement.tolerations}
      cainjector: *tolerant
      startupapicheck: *tolerant
    ready:
      - Deployment/cert-manager
      - Deployment/cert-manager-webhook
      - Deployment/cert-manager-cainjector

secrets:
  $if settings.acme:
    cloudflare-api-token:
      keys:
        api-token: {from: setting, name: acme.cloudflareToken}

config:
  - $if settings.acme:
      apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      metadata: {name: letsencrypt}
      spec:
        acme:
          email: $settings.acme.email
          $if settings.acme.staging:
            server: https://acme-staging-v02.api.letsencrypt.org/directory
          $unless settings.acme.staging:
            server: https://acme-v02.api.letsencrypt.org/directory
          privateKeySecretRef: {name: letsencrypt-account}
          solvers:
            - dns01:
                cloudflare:
                  apiTokenSecretRef: {name: cloudflare-api-token, key: api-token}
configReady:
  - $if settings.acme:
      apiVersion: cert-manager.io/v1
      kind: ClusterIssuer
      name: letsencrypt
      clusterScoped: true
      condition: Ready

monitors:
  - apiVersion: monitoring.coreos.com/v1
    kind: PodMonitor
    metadata: {name: cert-manager, namespace: $namespace}
    spec:
      selector:
        matchLabels: {app.kubernetes.io/name: cert-manager}
      podMetricsEndpoints: [{port: http-metrics}]

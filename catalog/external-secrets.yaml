summary: External Secrets, with a ClusterSecretStore for each of the fleet's stores
version: 2.9.0
kubernetes: {oldest: 19}
namespace: external-secrets
# OpenBao's role names the ServiceAccount and its namespace.
fixedNamespace: true
podSecurity: baseline
provides: [secret-store]
crdGroups: [external-secrets.io, generators.external-secrets.io]

checks:
  - $if openbao.tls.pinned:
      problem: external-secrets cannot check OpenBao's certificate by fingerprint
      hint: give secrets.openbao.tls a "ca" instead
  - $if openbao.tls.insecure:
      problem: external-secrets always checks OpenBao's certificate
      hint: give secrets.openbao.tls a "ca" instead of "insecure"

charts:
  - repo: https://charts.external-secrets.io
    name: external-secrets
    values:
      global:
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
    ready:
      - Deployment/external-secrets
      - Deployment/external-secrets-webhook
      - $unless values.certController.create=false: Deployment/external-secrets-cert-controller

secrets:
  $if doppler !has.doppler-operator:
    doppler-token:
      keys:
        token: {from: fleet, name: secrets.doppler.token}

config:
  - $if openbao:
      # OpenBao checks a login with the very token that logs in, so it stores none.
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: external-secrets-token-review}
        roleRef:
          {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
        subjects: [{kind: ServiceAccount, name: external-secrets, namespace: $namespace}]
      - apiVersion: external-secrets.io/v1
        kind: ClusterSecretStore
        metadata: {name: openbao}
        spec:
          provider:
            vault:
              server: $openbao.address
              path: $openbao.mount
              namespace: $openbao.namespace
              caBundle: $openbao.tls.caBase64
              auth:
                kubernetes:
                  mountPath: $openbao.authMount
                  role: external-secrets
                  serviceAccountRef: {name: external-secrets, namespace: $namespace}
  - $if doppler !has.doppler-operator:
      apiVersion: external-secrets.io/v1
      kind: ClusterSecretStore
      metadata: {name: doppler}
      spec:
        provider:
          doppler:
            project: $doppler.project
            config: $doppler.config
            auth:
              secretRef:
                dopplerToken: {name: doppler-token, key: token, namespace: $namespace}
configReady:
  - $if openbao: &store
      apiVersion: external-secrets.io/v1
      kind: ClusterSecretStore
      name: openbao
      clusterScoped: true
      condition: Ready
  - $if doppler !has.doppler-operator: {<<: *store, name: doppler}

summary: A Cloudflare Tunnel's connector, whose routes are set at Cloudflare
version: 2026.8.2
namespace: cloudflared
podSecurity: restricted

keys:
  token: {type: secret, required: true, about: The tunnel's token.}

# Its project keeps no chart up to date.
objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: &name cloudflared, namespace: $namespace}
    spec:
      replicas: $cluster.replicas
      selector:
        matchLabels: &labels {app.kubernetes.io/name: *name}
      template:
        metadata: {labels: *labels}
        spec:
          automountServiceAccountToken: false
          nodeSelector: $placement.selector
          tolerations: $placement.tolerations
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: *name
              image: {$join: ["docker.io/cloudflare/cloudflared:", $version]}
              args: [tunnel, --no-autoupdate, --metrics, "0.0.0.0:2000", run]
              env:
                - name: TUNNEL_TOKEN
                  valueFrom:
                    secretKeyRef: {name: *name, key: token}
              ports: [{name: metrics, containerPort: 2000}]
              resources:
                requests: {cpu: 10m, memory: 32Mi}
              # Ready once it has a connection to Cloudflare.
              readinessProbe:
                httpGet: {path: /ready, port: metrics}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
ready: [Deployment/cloudflared]

secrets:
  cloudflared:
    keys:
      token: {from: setting, name: token}

summary: Argo CD, a GitOps engine
version: 10.1.1
namespace: argocd
fixedNamespace: true
podSecurity: baseline
crdGroups: [argoproj.io]
keep: true

charts:
  - repo: https://argoproj.github.io/argo-helm
    name: argo-cd
    values:
      global:
        domain: $expose.host
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      dex: {enabled: false}
      notifications: {enabled: false}
      configs:
        cm:
          # Without a health check for Applications, a root's waves wait for nothing. Healthy alone
          # is also true of a half-created one, and Synced alone never comes to one that drifts. A
          # root contains itself, so it must not wait for its own health. A waiting root sees no new
          # commit, not even the fix, so after ten minutes the wait fails and the retry takes over.
          resource.customizations.health.argoproj.io_Application: |
            if (obj.metadata.labels or {})["slipway.dev/root"] ~= nil then
              return {status = "Healthy"}
            end
            local status = obj.status or {}
            local health = (status.health or {}).status
            local applied = (status.sync or {}).status == "Synced"
              or (status.operationState or {}).phase == "Succeeded"
            if health == "Healthy" and applied then
              return {status = "Healthy"}
            end
            if health == "Degraded" then
              return {status = "Degraded", message = "the application is degraded"}
            end
            local os = require("os")
            local since = (status.health or {}).lastTransitionTime
            if since ~= nil and since < os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - 600) then
              return {status = "Degraded", message = "the application is still not ready"}
            end
            return {status = "Progressing", message = "waiting for the application"}
        params:
          # Otherwise the defaults that a CRD fills in inside a list show as drift for ever.
          controller.diff.server.side: true
          # The ingress ends TLS.
          $if expose.host: {server.insecure: true}
        $if isEngine:
          # The host keys may come by reference, so slipway writes that ConfigMap.
          $if git.knownHosts:
            ssh: {create: false}
          tls:
            certificates:
              $if git.tls.ca: {$git.host: $git.tls.ca}
              $if chartMirror.tls.ca: {$chartMirror.host: $chartMirror.tls.ca}
    ready:
      - StatefulSet/argocd-application-controller
      - Deployment/argocd-repo-server
      - $unless values.redis-ha.enabled: Deployment/argocd-redis
      - Deployment/argocd-server
      - $unless values.applicationSet.replicas=0: Deployment/argocd-applicationset-controller

secrets:
  $if isEngine git.knownHosts:
    argocd-ssh-known-hosts-cm:
      configMap: true
      labels: {app.kubernetes.io/part-of: argocd}
      keys:
        ssh_known_hosts: {from: fleet, name: gitops.knownHosts}

services:
  server: {name: argocd-server, port: 80, values: server.service}

credentials:
  argocd-admin: {secret: argocd-initial-admin-secret, key: password}

summary: Argo CD, a GitOps engine
version: 10.1.1
kubernetes: {oldest: 25}
leastNode: {memory: 2Gi, cores: 1}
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
          # Without a health check for Applications, a root's waves wait for nothing.
          resource.customizations.health.argoproj.io_Application: |
            -- A root contains itself, so it must not wait for its own health.
            if (obj.metadata.labels or {})["slipway.dev/root"] ~= nil then
              return {status = "Healthy"}
            end
            local status = obj.status or {}
            local sync, operation = status.sync or {}, status.operationState or {}
            local function is_current(report)
              local seen, wanted = (report or {}).source or {}, obj.spec.source or {}
              return seen.targetRevision == wanted.targetRevision
                and (seen.helm or {}).values == (wanted.helm or {}).values
            end
            -- Healthy alone is also true of a half-created one, and one that drifts is never Synced.
            local applied = (sync.status == "Synced" and is_current(sync.comparedTo))
              or (operation.phase == "Succeeded" and is_current(operation.syncResult))
            local health = (status.health or {}).status
            -- One that has come up holds back no later wave, as it would while a node is down.
            local settled = (obj.metadata.annotations or {})["slipway.dev/settled"]
            if applied and (health == "Healthy" or settled == (operation.startedAt or "never")) then
              return {status = "Healthy"}
            end
            if health == "Degraded" then
              return {status = "Degraded", message = "the application is degraded"}
            end
            -- A waiting root sees no new commit unless the watchdog ends its sync. This does without.
            local os = require("os")
            local since = (status.health or {}).lastTransitionTime
            if since ~= nil and since < os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - 600) then
              return {status = "Degraded", message = "the application is still not ready"}
            end
            return {status = "Progressing", message = "waiting for the application"}
          # Argo CD's own takes any warning, such as an old crash report, for a failure.
          resource.customizations.health.ceph.rook.io_CephCluster: |
            local status = obj.status or {}
            local health = (status.ceph or {}).health
            local message = "Ceph reports " .. (health or "nothing yet")
            if health == "HEALTH_ERR" or status.phase == "Failure" then
              return {status = "Degraded", message = message}
            end
            local runs = health ~= nil and (status.phase == "Ready" or status.phase == "Connected")
            return {status = runs and "Healthy" or "Progressing", message = message}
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

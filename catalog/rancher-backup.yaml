summary: Scheduled backups of Rancher to a bucket
version: 109.0.7+up10.0.8
kubernetes:
  newest: 35
  $unless version<109.0.0: {oldest: 33}
namespace: cattle-resources-system
fixedNamespace: true
podSecurity: baseline
crdGroups: [resources.cattle.io]

keys:
  to: {type: location, required: true, about: Where backups go.}
  schedule: {type: schedule, about: "When, as a cron schedule."}

needs: [rancher]
checks:
  - $if bucket.tls.pinned:
      key: to
      problem: rancher-backup cannot check the store's certificate by fingerprint
      hint: give that s3 endpoint's tls a "ca" instead

charts:
  - unit: rancher-backup-crd
    repo: https://charts.rancher.io
    name: rancher-backup-crd

  - repo: https://charts.rancher.io
    name: rancher-backup
    values:
      s3:
        enabled: true
        endpoint: $bucket.host
        region: $bucket.region
        bucketName: $bucket.name
        folder: $bucket.folder
        endpointCA: $bucket.tls.caBase64
        insecureTLSSkipVerify: $bucket.tls.insecure
        credentialSecretName: rancher-backup-credentials
        credentialSecretNamespace: $namespace
      nodeSelector: $placement.selector
      tolerations: $placement.tolerations
    ready: [Deployment/rancher-backup]

secrets:
  $if bucket:
    rancher-backup-credentials:
      keys:
        accessKey: {from: fleet, name: s3.accessKey}
        secretKey: {from: fleet, name: s3.secretKey}

config:
  - $if settings.schedule:
      apiVersion: resources.cattle.io/v1
      kind: Backup
      metadata: {name: scheduled}
      spec:
        # The full set holds Secrets, which this would store unencrypted.
        resourceSetName: rancher-resource-set-basic
        schedule: $settings.schedule
        retentionCount: 10

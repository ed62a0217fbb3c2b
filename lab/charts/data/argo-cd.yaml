repository: https://argoproj.github.io/argo-helm
version: 10.1.1
components: [argocd]
values:
  dex: {enabled: true}
  notifications: {enabled: true}
  configs:
    cm: {}
    ssh: {create: true, extraHosts: ""}
crds:
  - {api: argoproj.io/v1alpha1, kinds: {Application: applications, AppProject: appprojects}, noStatus: true}
  - {api: argoproj.io/v1alpha1, kinds: {ApplicationSet: applicationsets}, large: true}
---
- crds: {helm.sh/resource-policy: keep}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: argocd-cm, namespace: {{ .Release.Namespace }}}
  data:
    application.instanceLabelKey: argocd.argoproj.io/instance
    {{- range $key, $value := .Values.configs.cm }}
    {{ toJson $key }}: {{ toString $value | toJson }}
    {{- end }}
{{- if .Values.configs.ssh.create }}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: argocd-ssh-known-hosts-cm, namespace: {{ .Release.Namespace }}}
  data:
    ssh_known_hosts: {{ printf "bitbucket.org\ngithub.com\ngitlab.com\nssh.dev.azure.com\n%s" .Values.configs.ssh.extraHosts | toJson }}
{{- end }}
- workload: Job
  name: argocd-redis-secret-init
  hook: pre-install,pre-upgrade
  from: [global, redisSecretInit]
  creates:
    - {apiVersion: v1, kind: Secret, metadata: {name: argocd-redis}, stringData: {auth: <random>}}
- workload: Deployment
  name: argocd-redis
  from: [global, redis]
  env: [{name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: argocd-redis, key: auth}}}]
- {workload: StatefulSet, name: argocd-application-controller, admin: true, from: [global, controller]}
- workload: Deployment
  name: argocd-repo-server
  from: [global, repoServer]
  volumes: [{name: ssh-known-hosts, configMap: {name: argocd-ssh-known-hosts-cm}}]
- workload: Deployment
  name: argocd-server
  from: [global, server]
  creates:
    - apiVersion: v1
      kind: Secret
      metadata: {name: argocd-initial-admin-secret}
      stringData: {password: <random>}
    - apiVersion: argoproj.io/v1alpha1
      kind: AppProject
      metadata: {name: default}
      spec:
        sourceRepos: ["*"]
        destinations: [{server: "*", namespace: "*"}]
        clusterResourceWhitelist: [{group: "*", kind: "*"}]
- {service: argocd-server, ports: [80, 443], from: [server.service]}
- {workload: Deployment, name: argocd-applicationset-controller, from: [global, applicationSet]}
{{- if .Values.dex.enabled }}
- {workload: Deployment, name: argocd-dex-server, from: [global, dex]}
{{- end }}
{{- if .Values.notifications.enabled }}
- {workload: Deployment, name: argocd-notifications-controller, from: [global, notifications]}
{{- end }}

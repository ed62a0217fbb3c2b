repository: https://charts.longhorn.io
version: 1.12.1
earlier: [1.11.3]
components: [longhorn]
values:
  persistence: {defaultClass: true, defaultClassReplicaCount: 3}
  defaultSettings: {}
  preUpgradeChecker: {jobEnabled: true}
crds:
  - {api: longhorn.io/v1beta2, kinds: {Node: nodes, Setting: settings, Volume: volumes}}
---
- crds: {}
{{- if .Values.preUpgradeChecker.jobEnabled }}
# It cannot succeed before the first install, which is when Argo CD runs it.
- workload: Job
  name: longhorn-pre-upgrade
  hook: pre-upgrade
  from: [global]
  volumes: [{name: installed, configMap: {name: longhorn-storageclass}}]
{{- end }}
- {workload: Job, name: longhorn-uninstall, hook: pre-delete, from: [global], gated: true}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: longhorn-storageclass, namespace: {{ .Release.Namespace }}}
- workload: DaemonSet
  name: longhorn-manager
  from: [global, longhornManager]
  privileged: true
  gated: true
  settings: {{ merge (dict "provisions" "driver.longhorn.io") .Values.defaultSettings | toJson }}
  creates:
    - apiVersion: storage.k8s.io/v1
      kind: StorageClass
      metadata:
        name: longhorn
        annotations:
          storageclass.kubernetes.io/is-default-class: {{ quote .Values.persistence.defaultClass }}
      provisioner: driver.longhorn.io
      parameters: {numberOfReplicas: {{ quote .Values.persistence.defaultClassReplicaCount }}}
- workload: Deployment
  name: longhorn-driver-deployer
  from: [global, longhornDriver]
  creates:
    - {workload: DaemonSet, name: longhorn-csi-plugin, from: [global], privileged: true}
    - {workload: Deployment, name: csi-provisioner, from: [global]}
- {workload: Deployment, name: longhorn-ui, from: [global, longhornUI]}
- {service: longhorn-frontend, selects: longhorn-ui, ports: [80], from: [service.ui]}

repository: oci://ghcr.io/rancher/local-path-provisioner/charts
version: 0.0.37
components: [local-path]
values:
  storageClass: {name: local-path, defaultClass: false, provisionerName: cluster.local/local-path-provisioner}
  nodePathMap: [{node: DEFAULT_PATH_FOR_NON_LISTED_NODES, paths: [/opt/local-path-provisioner]}]
---
- workload: Deployment
  name: local-path-provisioner
  from: [.]
  settings: {path: {{ index (first .Values.nodePathMap).paths 0 | toJson }}}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: {{ .Values.storageClass.name }}
    annotations: {storageclass.kubernetes.io/is-default-class: {{ quote .Values.storageClass.defaultClass }}}
  provisioner: {{ .Values.storageClass.provisionerName }}
  volumeBindingMode: WaitForFirstConsumer
  reclaimPolicy: Delete
  {{- with .Values.storageClass.allowedTopologies }}
  allowedTopologies: {{ toJson . }}
  {{- end }}

repository: oci://ghcr.io/sergelogvinov/charts
version: 0.5.9
components: [proxmox-csi]
values:
  existingConfigSecret: proxmox-csi-plugin
  storageClass: []
---
- workload: Deployment
  name: proxmox-csi-plugin-controller
  from: [.]
  volumes: [{name: cloud-config, secret: {secretName: {{ .Values.existingConfigSecret }}}}]
  settings: {provisions: csi.proxmox.sinextra.dev}
- {workload: DaemonSet, name: proxmox-csi-plugin-node, from: [node], privileged: true}
{{- range .Values.storageClass }}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {{ pick . "name" "annotations" | toJson }}
  provisioner: csi.proxmox.sinextra.dev
  parameters: {storage: {{ toJson .storage }}}
{{- end }}

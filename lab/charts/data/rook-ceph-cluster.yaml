repository: https://charts.rook.io/release
version: v1.20.6
earlier: [v1.19.10]
components: [rook-ceph]
values:
  operatorNamespace: rook-ceph
  cephClusterSpec:
    mon: {count: 3}
    security: {cephx: {csi: {keyType: aes}}}
    storage: {useAllNodes: true, useAllDevices: true}
  cephBlockPools:
    - name: ceph-blockpool
      spec: {replicated: {size: 3}}
      storageClass: {enabled: true, name: ceph-block, isDefault: true}
---
- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  metadata: {name: {{ .Release.Namespace }}, namespace: {{ .Release.Namespace }}}
  spec: {{ toJson .Values.cephClusterSpec }}
{{- range .Values.cephBlockPools }}
- apiVersion: ceph.rook.io/v1
  kind: CephBlockPool
  metadata: {name: {{ .name }}, namespace: {{ $.Release.Namespace }}}
  spec: {{ toJson .spec }}
{{- if .storageClass.enabled }}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: {{ .storageClass.name }}
    annotations:
      storageclass.kubernetes.io/is-default-class: {{ ternary "true" "false" (not (not .storageClass.isDefault)) | quote }}
  provisioner: {{ $.Values.operatorNamespace }}.rbd.csi.ceph.com
{{- end }}
{{- end }}

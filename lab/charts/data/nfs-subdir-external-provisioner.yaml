repository: https://kubernetes-sigs.github.io/nfs-subdir-external-provisioner/
version: 4.0.18
components: [nfs]
values:
  nfs: {path: /nfs-storage}
  storageClass: {name: nfs-client, defaultClass: false}
---
- workload: Deployment
  name: nfs-subdir-external-provisioner
  namespace: none
  from: [.]
  volumes: [{name: root, nfs: {{ pick .Values.nfs "server" "path" | toJson }}}]
  settings: {provisions: cluster.local/nfs-subdir-external-provisioner}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    name: {{ .Values.storageClass.name }}
    annotations:
      storageclass.kubernetes.io/is-default-class: {{ quote .Values.storageClass.defaultClass }}
  provisioner: cluster.local/nfs-subdir-external-provisioner

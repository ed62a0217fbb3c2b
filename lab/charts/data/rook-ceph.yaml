repository: https://charts.rook.io/release
version: v1.20.6
earlier: [v1.19.10]
components: [rook-ceph]
values:
  csi: {}
crds:
  - api: ceph.rook.io/v1
    kinds:
      CephBlockPool: cephblockpools
      CephCluster: cephclusters
      CephFilesystem: cephfilesystems
      CephObjectStore: cephobjectstores
  - {api: csi.ceph.io/v1, kinds: {Driver: drivers}}
  - {api: objectbucket.io/v1alpha1, kinds: {ObjectBucketClaim: objectbucketclaims}}
---
{{- $_ := set .Values.csi "tolerations" .Values.csi.pluginTolerations }}
- crds: {helm.sh/resource-policy: keep}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: rook-ceph-default, namespace: {{ .Release.Namespace }} }}
- workload: Deployment
  name: rook-ceph-operator
  from: [.]
  {{- if semverCompare "<1.20.0" .Chart.Version }}
  creates:
    - workload: DaemonSet
      name: {{ .Release.Namespace }}.rbd.csi.ceph.com-nodeplugin
      from: [csi]
      privileged: true
      settings: {provisions: {{ .Release.Namespace }}.rbd.csi.ceph.com}
  {{- end }}

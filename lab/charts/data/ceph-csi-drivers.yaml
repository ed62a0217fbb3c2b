repository: https://ceph.github.io/ceph-csi-operator
version: 1.0.4
values:
  drivers:
    rbd: {name: rbd.csi.ceph.com}
---
- apiVersion: csi.ceph.io/v1
  kind: Driver
  metadata: {name: {{ .Values.drivers.rbd.name }}, namespace: {{ .Release.Namespace }}}
# The CSI operator would make this from the Driver.
- workload: DaemonSet
  name: {{ .Values.drivers.rbd.name }}-nodeplugin
  from: [drivers.rbd.nodePlugin]
  privileged: true
  settings: {provisions: {{ .Values.drivers.rbd.name }}}

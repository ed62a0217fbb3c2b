repository: oci://ghcr.io/sergelogvinov/charts
version: 0.2.28
earlier: [0.2.27]
components: [proxmox-ccm]
values:
  useDaemonSet: false
  existingConfigSecret: proxmox-cloud-controller-manager
  existingConfigSecretKey: config.yaml
---
- workload: {{ ternary "DaemonSet" "Deployment" .Values.useDaemonSet }}
  name: proxmox-cloud-controller-manager
  from: [.]
  host: {{ .Values.useDaemonSet }}
  tolerates:
    - node-role.kubernetes.io/control-plane
    - node.cloudprovider.kubernetes.io/uninitialized
  volumes: [{name: cloud-config, secret: {secretName: {{ .Values.existingConfigSecret }}}}]
  settings: {secret: {{ .Values.existingConfigSecret }}, key: {{ .Values.existingConfigSecretKey }}, dnsPolicy: {{ semverCompare ">=0.2.28" .Chart.Version | ternary .Values.dnsPolicy "" | toJson }}}

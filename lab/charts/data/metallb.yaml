repository: https://metallb.github.io/metallb
version: 0.16.1
components: [metallb]
values:
  speaker: {ignoreExcludeLB: false, tolerations: []}
crds:
  - api: metallb.io/v1beta1
    kinds: {IPAddressPool: ipaddresspools, L2Advertisement: l2advertisements}
---
{{- $_ := set .Values.speaker "tolerations" (append .Values.speaker.tolerations (dict "key" "node-role.kubernetes.io/control-plane" "operator" "Exists")) }}
- crds: {}
- {workload: Deployment, name: metallb-controller, from: [controller]}
- workload: DaemonSet
  name: metallb-speaker
  from: [speaker]
  host: true
  settings: {ignoreExcludeLB: {{ .Values.speaker.ignoreExcludeLB }}}
- webhook: metallb-webhook-configuration
  servedBy: metallb-controller
  group: metallb.io
  resources: [ipaddresspools, l2advertisements]

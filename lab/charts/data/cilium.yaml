repository: https://helm.cilium.io
version: 1.19.6
components: [cilium]
values:
  envoy: {enabled: true}
  hubble: {enabled: true}
  l2announcements: {enabled: false}
  securityContext:
    capabilities:
      ciliumAgent: [NET_ADMIN, NET_RAW, SYS_MODULE, SYS_ADMIN]
crds:
  - api: cilium.io/v2
    kinds: {CiliumNetworkPolicy: ciliumnetworkpolicies}
    clusterKinds: {CiliumLoadBalancerIPPool: ciliumloadbalancerippools}
  - api: cilium.io/v2alpha1
    clusterKinds: {CiliumL2AnnouncementPolicy: ciliuml2announcementpolicies}
---
- workload: DaemonSet
  name: cilium
  from: [.]
  host: true
  tolerates: all
  capabilities: {{ toJson .Values.securityContext.capabilities.ciliumAgent }}
  settings: {announces: {{ .Values.l2announcements.enabled }}}
  annotations:
    lab.slipway.dev/cni: "true"
    # With no kube-proxy, nothing leads the API server's cluster address anywhere.
    {{- if and (eq (toString .Values.kubeProxyReplacement) "true") (not .Values.k8sServiceHost) }}
    lab.slipway.dev/waiting: CrashLoopBackOff
    {{- end }}
{{- if .Values.envoy.enabled }}
- {workload: DaemonSet, name: cilium-envoy, from: [envoy], host: true, tolerates: all}
{{- end }}
- workload: Deployment
  name: cilium-operator
  from: [operator]
  replicas: 2
  host: true
  tolerates:
    - node-role.kubernetes.io/control-plane
    - node.kubernetes.io/not-ready
    - node.cloudprovider.kubernetes.io/uninitialized
  creates: [{crds: {}}]
{{- if .Values.hubble.enabled }}
- apiVersion: v1
  kind: Secret
  metadata: {name: cilium-ca, namespace: {{ .Release.Namespace }}}
  data: {ca.key: {{ randAlphaNum 32 | b64enc | quote }}}
{{- end }}

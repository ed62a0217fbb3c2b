repository: https://helm.cilium.io
version: 1.20.6
earlier: [1.19.6]
components: [cilium]
values:
  envoy: {enabled: true}
  hubble: {enabled: true}
  l2announcements: {enabled: false}
  bgpControlPlane: {enabled: false}
  gatewayAPI: {enabled: false, gatewayClass: {create: auto}}
  securityContext:
    capabilities:
      ciliumAgent: [NET_ADMIN, NET_RAW, SYS_MODULE, SYS_ADMIN]
crds:
  - api: cilium.io/v2
    kinds: {CiliumNetworkPolicy: ciliumnetworkpolicies}
    clusterKinds:
      CiliumBGPAdvertisement: ciliumbgpadvertisements
      CiliumBGPClusterConfig: ciliumbgpclusterconfigs
      CiliumBGPPeerConfig: ciliumbgppeerconfigs
      CiliumLoadBalancerIPPool: ciliumloadbalancerippools
  - api: cilium.io/v2alpha1
    clusterKinds: {CiliumL2AnnouncementPolicy: ciliuml2announcementpolicies}
---
- workload: DaemonSet
  name: cilium
  from: [.]
  host: true
  tolerates: all
  capabilities: {{ toJson .Values.securityContext.capabilities.ciliumAgent }}
  settings: {announces: {{ .Values.l2announcements.enabled }}, bgp: {{ .Values.bgpControlPlane.enabled }}}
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
  {{- if .Values.gatewayAPI.enabled }}
  settings: {gateways: io.cilium/gateway-controller}
  {{- end }}
{{- if and .Values.gatewayAPI.enabled (eq (toString .Values.gatewayAPI.gatewayClass.create) "true") }}
- apiVersion: gateway.networking.k8s.io/v1
  kind: GatewayClass
  metadata: {name: cilium}
  spec: {controllerName: io.cilium/gateway-controller}
{{- end }}
{{- if .Values.hubble.enabled }}
- apiVersion: v1
  kind: Secret
  metadata: {name: cilium-ca, namespace: {{ .Release.Namespace }}}
  data: {ca.key: {{ randAlphaNum 32 | b64enc | quote }}}
{{- end }}

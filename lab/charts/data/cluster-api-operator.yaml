# Unless they are real, the providers install their CRDs and a pod each, and reconcile nothing: no machine is ever made.
repository: https://kubernetes-sigs.github.io/cluster-api-operator
version: 0.29.0
earlier: [0.28.0]
components: [capi-operator]
values:
  tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
crds:
  - api: operator.cluster.x-k8s.io/v1alpha2
    kinds:
      BootstrapProvider: bootstrapproviders
      ControlPlaneProvider: controlplaneproviders
      CoreProvider: coreproviders
      IPAMProvider: ipamproviders
      InfrastructureProvider: infrastructureproviders
  - api: cluster.x-k8s.io/v1beta2
    kinds:
      Cluster: clusters
      Machine: machines
      MachineDeployment: machinedeployments
      MachineHealthCheck: machinehealthchecks
  - api: infrastructure.cluster.x-k8s.io/v1alpha2
    kinds:
      ProxmoxCluster: proxmoxclusters
      ProxmoxMachine: proxmoxmachines
      ProxmoxMachineTemplate: proxmoxmachinetemplates
  - {api: ipam.cluster.x-k8s.io/v1alpha2, kinds: {InClusterIPPool: inclusterippools}}
  - {api: bootstrap.cluster.x-k8s.io/v1beta2, kinds: {KubeadmConfigTemplate: kubeadmconfigtemplates}}
  - {api: controlplane.cluster.x-k8s.io/v1beta2, kinds: {KubeadmControlPlane: kubeadmcontrolplanes}}
---
{{- $name := printf "%s-cluster-api-operator" .Release.Name }}
- crds: {helm.sh/resource-policy: keep}
  groups: [operator.cluster.x-k8s.io]
- apiVersion: cert-manager.io/v1
  kind: Issuer
  metadata: {name: capi-operator-selfsigned-issuer, namespace: {{ .Release.Namespace }}}
  spec: {selfSigned: {}}
- webhook: capi-operator-validating-webhook-configuration
  servedBy: {{ $name }}
  group: operator.cluster.x-k8s.io
  resources: [bootstrapproviders, controlplaneproviders, coreproviders, ipamproviders, infrastructureproviders]
- workload: Deployment
  name: {{ $name }}
  from: [.]
  readies:
    {{- range $kind, $provider := dict "CoreProvider" (list "cluster-api" "capi" "" "core") "InfrastructureProvider" (list "proxmox" "capmox" "infrastructure." "infrastructure") "IPAMProvider" (list "in-cluster" "capi-ipam-in-cluster" "ipam." "ipam") "BootstrapProvider" (list "kubeadm" "capi-kubeadm-bootstrap" "bootstrap." "bootstrap") "ControlPlaneProvider" (list "kubeadm" "capi-kubeadm-control-plane" "controlplane." "control-plane") }}
    - apiVersion: operator.cluster.x-k8s.io/v1alpha2
      kind: {{ $kind }}
      name: {{ index $provider 0 }}
      real: {{ index $provider 3 }}-components
      conditions: [ProviderInstalled, Ready]
      creates:
        - {crds: {}, groups: [{{ index $provider 2 }}cluster.x-k8s.io]}
        - {workload: Deployment, name: {{ index $provider 1 }}-controller-manager, from: [.]}
    {{- end }}

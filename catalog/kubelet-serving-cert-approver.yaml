summary: An approver for kubelets' server certificates, so that clients can verify them
version: 0.11.0
namespace: kube-system

checks:
  - $if k3s:
      problem: k3s signs its kubelets' certificates itself
      hint: remove kubelet-serving-cert-approver

# Its project publishes no chart.
objects:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: &name kubelet-serving-cert-approver, namespace: $namespace}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: &role "slipway:kubelet-serving-cert-approver"}
    rules:
      - apiGroups: &certificates [certificates.k8s.io]
        resources: [certificatesigningrequests]
        verbs: [get, list, watch]
      - {apiGroups: *certificates, resources: [certificatesigningrequests/approval], verbs: [update]}
      - apiGroups: *certificates
        resources: [signers]
        resourceNames: [kubernetes.io/kubelet-serving]
        verbs: [approve]
      - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
      - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: *role}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: *role}
    subjects: [{kind: ServiceAccount, name: *name, namespace: $namespace}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: *name, namespace: $namespace}
    spec:
      selector:
        matchLabels: &labels {app.kubernetes.io/name: *name}
      template:
        metadata: {labels: *labels}
        spec:
          serviceAccountName: *name
          nodeSelector: $placement.selector
          tolerations: $placement.tolerations
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: approver
              image: {$join: ["ghcr.io/alex1989hu/kubelet-serving-cert-approver:", $version]}
              args: [serve, --namespace, $namespace]
              resources:
                requests: {cpu: 10m, memory: 16Mi}
              readinessProbe:
                httpGet: {path: /readyz, port: 8080}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
ready: [Deployment/kubelet-serving-cert-approver]

nodes:
  kubeletCertificates: signed

- apiVersion: v1
  kind: ServiceAccount
  metadata: &own {name: $name, namespace: $namespace}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: *own
  rules:
    - $if job=machines:
        - {apiGroups: [infrastructure.cluster.x-k8s.io], resources: [proxmoxmachines], verbs: [list]}
        - apiGroups: [infrastructure.cluster.x-k8s.io]
          resources: [proxmoxmachines/status]
          verbs: [patch]
    - $if job=applications:
        - {apiGroups: [argoproj.io], resources: [applications], verbs: [list, patch]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: *own
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: $name}
  subjects: [{kind: ServiceAccount, name: $name, namespace: $namespace}]
- apiVersion: v1
  kind: ConfigMap
  metadata: *own
  data: $files
- apiVersion: apps/v1
  kind: Deployment
  metadata: *own
  spec:
    replicas: 1
    selector:
      matchLabels: &labels {app.kubernetes.io/name: $name}
    template:
      metadata:
        labels: *labels
        annotations: {slipway.dev/script: $checksum}
      spec:
        serviceAccountName: $name
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
        # As process 1 it ignores SIGTERM, and it has nothing to finish.
        terminationGracePeriodSeconds: 1
        securityContext:
          runAsNonRoot: true
          runAsUser: 65532
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: watchdog
            image: docker.io/library/python:3.13-alpine
            command: [python3, -u, /watchdog/watchdog.py]
            resources:
              requests: {cpu: 5m, memory: 32Mi}
              limits: {memory: 128Mi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts: [{name: script, mountPath: /watchdog}]
        volumes: [{name: script, configMap: {name: $name}}]

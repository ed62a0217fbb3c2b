summary: cluster-autoscaler, with slipway's provider for Proxmox
version: 9.59.0
kubernetes: {oldest: 30, newestTested: 36}
namespace: kube-system
podSecurity: baseline

checks:
  - $unless autoscaler:
      problem: cluster-autoscaler has no pool to scale
      hint: give a pool "autoscale", which turns it on; shared settings go in the top-level "components"
  - $if autoscaler.native !namespace=kube-system:
      problem: with the native provider, cluster-autoscaler must run in the namespace kube-system
      hint: remove "namespace"
      key: namespace
  - $if autoscaler.runsOnScaledPool:
      problem: cluster-autoscaler cannot run on a pool that it may scale away
      hint: remove "runOn", or name a pool with a count
      key: runOn

charts:
  - repo: https://kubernetes.github.io/autoscaler
    name: cluster-autoscaler
    values:
      fullnameOverride: cluster-autoscaler
      # It simulates the scheduler of its own minor version.
      image:
        $if cluster.minor=30: {tag: v1.30.7}
        $if cluster.minor=31: {tag: v1.31.5}
        $if cluster.minor=32: {tag: v1.32.7}
        $if cluster.minor=33: {tag: v1.33.6}
        $if cluster.minor=34: {tag: v1.34.5}
        $if cluster.minor=35: {tag: v1.35.2}
        $if cluster.minor>35: {tag: v1.36.1}
      $if placement.selector: &placed
        nodeSelector: $placement.selector
        tolerations: $placement.tolerations
      $unless placement.selector: &on-control-plane
        nodeSelector: $autoscaler.home.selector
        tolerations: $autoscaler.home.tolerations
      $if autoscaler.native:
        cloudProvider: externalgrpc
        # Without this the chart renders no Deployment.
        autoDiscovery: {clusterName: $cluster.name}
        extraVolumeSecrets:
          provider: {name: slipway-autoscaler-client, mountPath: /etc/slipway}
        extraArgs:
          cloud-config: {$join: [/etc/slipway/, $autoscaler.clientFile]}
          balance-similar-node-groups: true
          balancing-label: $autoscaler.balancingLabel
          enforce-node-group-min-size: true
          # By default it remembers an empty pool's last node for ever, whatever the pool becomes.
          node-info-cache-expire-time: 10m
          $if has.cilium: {startup-taint: node.cilium.io/agent-not-ready}
      $if autoscaler.flags: {extraArgs: $autoscaler.flags}
    ready: [Deployment/cluster-autoscaler]

# The provider. slipway writes its Secret, ConfigMap and Lease through the API.
config:
  - $if autoscaler.native:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: slipway-autoscaler}
        rules:
          # To learn which nodes hold data.
          - {apiGroups: [""], resources: [nodes, persistentvolumes, persistentvolumeclaims], verbs: [list]}
          - {apiGroups: [longhorn.io], resources: [replicas], verbs: [list]}
          - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list]}
          - {apiGroups: [""], resources: [configmaps], resourceNames: [rook-ceph-mon-endpoints], verbs: [get]}
          - {apiGroups: [""], resources: [nodes], verbs: [get, patch, delete]}
          - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: slipway-autoscaler}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-autoscaler}
        subjects: &subjects
          - $if autoscaler.image:
              {kind: ServiceAccount, name: slipway-autoscaler, namespace: kube-system}
          - $unless autoscaler.image:
              {apiGroup: rbac.authorization.k8s.io, kind: User, name: slipway-autoscaler}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: Role
        metadata: &provider {name: slipway-autoscaler, namespace: kube-system}
        rules:
          - {apiGroups: [""], resources: [secrets], resourceNames: [slipway-autoscaler], verbs: [get]}
          - apiGroups: [""]
            resources: [configmaps]
            resourceNames: [slipway-autoscaler]
            verbs: [get, patch]
          - apiGroups: [coordination.k8s.io]
            resources: [leases]
            resourceNames: [slipway-autoscaler]
            verbs: [get, patch]
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: *provider
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway-autoscaler}
        subjects: *subjects
  - $if autoscaler.image:
      - {apiVersion: v1, kind: ServiceAccount, metadata: *provider}
      - apiVersion: v1
        kind: Service
        metadata: *provider
        spec:
          selector: &labels {app.kubernetes.io/name: slipway-autoscaler}
          ports:
            - {name: grpc, port: 8086, targetPort: grpc}
            - {name: metrics, port: 8087, targetPort: metrics}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: *provider
        spec:
          replicas: 1
          # A new pod is Ready only once it holds the lease, which the old one must give up first.
          strategy: {type: Recreate}
          selector: {matchLabels: *labels}
          template:
            metadata:
              labels: *labels
              annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8087"}
            spec:
              serviceAccountName: slipway-autoscaler
              priorityClassName: system-cluster-critical
              $if placement.selector: *placed
              $unless placement.selector: *on-control-plane
              imagePullSecrets:
                - $each values.image.pullSecrets: {name: $item}
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                runAsGroup: 65532
                seccompProfile: {type: RuntimeDefault}
              containers:
                - name: provider
                  image: $autoscaler.image
                  args:
                    - autoscaler
                    - serve
                    - --service-account=/var/run/secrets/kubernetes.io/serviceaccount
                    - --listen=0.0.0.0:8086
                    - --metrics=0.0.0.0:8087
                  ports:
                    - {name: grpc, containerPort: 8086}
                    - {name: metrics, containerPort: 8087}
                  livenessProbe:
                    httpGet: {path: /healthz, port: metrics}
                  readinessProbe:
                    httpGet: {path: /readyz, port: metrics}
                    periodSeconds: 5
                  resources:
                    requests: {cpu: 10m, memory: 64Mi}
                    limits: {memory: 256Mi}
                  securityContext:
                    allowPrivilegeEscalation: false
                    readOnlyRootFilesystem: true
                    capabilities: {drop: [ALL]}
                  volumeMounts: [{name: tmp, mountPath: /tmp}]
              # libarchive builds a first-boot ISO in a temporary file.
              volumes: [{name: tmp, emptyDir: {medium: Memory}}]
configReady:
  - $if autoscaler.image: Deployment/slipway-autoscaler

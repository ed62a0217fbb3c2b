cluster:
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
    kind: ProxmoxCluster
    metadata: &own
      name: $name
      namespace: $namespace
      labels: &labels {cluster.x-k8s.io/cluster-name: $name}
    spec:
      controlPlaneEndpoint: &endpoint {host: $network.endpoint, port: 6443}
      # Until slipway writes this Secret, which it does last, no VM can be made.
      credentialsRef: {name: $credentials}
      ipv4Config: {addresses: $network.addresses, prefix: $network.prefix, gateway: $network.gateway}
      dnsServers: $network.nameservers
      # Any other value counts stopped VMs too, and they can leave a host with room for nothing.
      schedulerHints: {memoryAdjustment: 0}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata: *own
    spec:
      controlPlaneEndpoint: *endpoint
      clusterNetwork:
        pods: {cidrBlocks: [$network.pods]}
        services: {cidrBlocks: [$network.services]}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ProxmoxCluster, name: $name}
      $if kubeadm:
        controlPlaneRef:
          {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: {$join: [$name, -cp]}}
  # The provider never retries a machine that failed. With no condition listed, this replaces only
  # those that have no Node.
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineHealthCheck
    metadata: *own
    spec:
      clusterName: $name
      selector: {matchLabels: *labels}
      checks: {nodeStartupTimeoutSeconds: 1800}

machineTemplate:
  apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
  kind: ProxmoxMachineTemplate
  metadata: &group {name: $group.name, namespace: $namespace, labels: *labels}
  spec:
    template:
      spec:
        templateSelector: {matchTags: [$group.templateTag], matchPolicy: uniqueSubset}
        allowedNodes: $group.hosts
        full: true
        storage: $group.storage
        pool: $group.resourcePool
        vmIDRange: $group.vmids
        # Or the clone would keep its template's, with slipway's marker in it.
        description: {$join: ["Made by Cluster API for cluster ", $name, .]}
        # Also keeps the provider from finding nothing to change, after which it skips every step.
        tags: [$group.vmTag]
        numSockets: 1
        numCores: $group.cores
        memoryMiB: $group.memoryMiB
        disks:
          bootVolume: {disk: scsi0, sizeGb: $group.diskGiB}
        network:
          networkDevices:
            - name: net0
              defaultIPv4: true
              model: virtio
              bridge: $network.bridge
              vlan: $network.vlan
              mtu: $network.mtu
        # A Node is the better proof, and these would need a token that may run commands in any VM.
        checks: {skipCloudInitStatus: true, skipQemuGuestAgent: true}

configTemplate:
  apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
  kind: KubeadmConfigTemplate
  metadata: *group
  spec:
    template: {spec: $config}

controlPlane:
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata:
    <<: *group
    $unless kubeProxy:
      annotations: {controlplane.cluster.x-k8s.io/skip-kube-proxy: "true"}
  spec:
    version: $version
    replicas: $group.max
    machineNaming: &naming
      template: {$join: [$group.stem, "-{{ .random }}"]}
    # kubeadm's certificates last a year.
    rollout:
      before: {certificatesExpiryDays: 60}
    machineTemplate:
      metadata: {labels: $group.machineLabels}
      spec:
        infrastructureRef: &machine
          {apiGroup: infrastructure.cluster.x-k8s.io, kind: ProxmoxMachineTemplate, name: $machineTemplate}
    kubeadmConfigSpec: $config

deployment:
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    <<: *group
    # A template tells the autoscaler nothing, so without these it cannot grow a group from zero.
    $if group.autoscaled:
      annotations:
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: {$json: $group.min}
        cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: {$json: $group.max}
        capacity.cluster-autoscaler.kubernetes.io/cpu: {$json: $group.cores}
        capacity.cluster-autoscaler.kubernetes.io/memory: {$join: [$group.memoryMiB, Mi]}
        capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk: {$join: [$group.diskGiB, Gi]}
        capacity.cluster-autoscaler.kubernetes.io/maxPods: "110"
        capacity.cluster-autoscaler.kubernetes.io/labels: $group.nodeLabels
        capacity.cluster-autoscaler.kubernetes.io/taints: $group.taints
  spec:
    clusterName: $name
    $unless group.autoscaled: {replicas: $group.max}
    machineNaming: *naming
    selector:
      matchLabels: {<<: *labels, cluster.x-k8s.io/deployment-name: $group.name}
    rollout:
      strategy:
        $if kubeadm:
          type: RollingUpdate
          rollingUpdate: {maxSurge: 1, maxUnavailable: $group.maxUnavailable}
        # In a cluster with no control-plane Machines, a rollout would not drain.
        $unless kubeadm: {type: OnDelete}
    template:
      metadata: {labels: $group.machineLabels}
      spec:
        clusterName: $name
        infrastructureRef: *machine
        $if kubeadm:
          version: $version
          bootstrap:
            configRef:
              {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: $configTemplate}
        $unless kubeadm:
          bootstrap: {dataSecretName: $group.joinSecret}

# The core provider reaches even its own cluster through a kubeconfig. These are what it uses there.
ownAccess:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: slipway-cluster-api}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update, delete]}
      # It looks for its own pod, to learn that the cluster is its own.
      - {apiGroups: [""], resources: [pods], verbs: [get]}
      - {nonResourceURLs: [/], verbs: [get]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: slipway-cluster-api}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-cluster-api}
    subjects: [{kind: ServiceAccount, name: capi-manager, namespace: cluster-api}]

ownKubeconfig:
  apiVersion: v1
  kind: Config
  clusters:
    - name: $name
      cluster:
        server: https://kubernetes.default.svc
        certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
  users:
    - name: $name
      user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}
  contexts:
    - name: $name
      context: {cluster: $name, user: $name}
  current-context: $name

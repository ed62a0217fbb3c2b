summary: Cilium, as the CNI and in place of kube-proxy
version: 1.20.6
kubernetes:
  oldest: 21
  $unless version<1.20.0: {oldestTested: 33, newestTested: 36}
leastNode: {memory: 2Gi, cores: 1}
namespace: kube-system
podSecurity: privileged
provides: [cni]
crdGroups: [cilium.io]
addressAnnotation: lbipam.cilium.io/ips
bootstrap: true

keys:
  loadBalancer:
    about: "Serve network.loadBalancers: l2, or a map with bgp."
    provides: [load-balancer, address-pool]
    words: [l2]
    keys:
      bgp:
        about: Announce each address to routers.
        required: true
        keys:
          asn: {type: asNumber, required: true, about: The nodes' AS number.}
          peers:
            about: The routers, at least one.
            list: true
            keys:
              address: {type: address, required: true, about: Its address.}
              asn: {type: asNumber, required: true, about: Its AS number.}
  gateway:
    {type: flag, provides: [gateway], brings: gateway-api, about: "Serve the Gateway API, and make a Gateway."}

needs:
  - $if settings.gateway: gateway-api

checks:
  - $if settings.loadBalancer has.metallb:
      key: loadBalancer
      problem: "two load balancers would give out the same addresses: cilium and metallb"
      hint: remove one of them
  - $if settings.loadBalancer !loadBalancers.free !loadBalancers.pinned:
      key: loadBalancer
      problem: cilium has no addresses to give out
      hint: state network.loadBalancers
  - $if settings.loadBalancer.bgp !settings.loadBalancer.bgp.peers:
      key: loadBalancer
      problem: bgp has no peer to announce addresses to
      hint: 'add one, as in peers: [{address: 192.168.1.1, asn: 64512}]'
  - $if settings.loadBalancer version<1.18.0:
      key: loadBalancer
      problem: loadBalancer needs cilium 1.18 or newer
      hint: state a newer "version"
  - $if settings.gateway version<1.20.0:
      key: gateway
      problem: gateway needs cilium 1.20 or newer, which reads the current Gateway API
      hint: run `slipway update`, or state a newer "version"
  - $if talosPatches.cni !talosPatches.cni=none:
      problem: {$join: ["two CNIs: cilium, and ", $talosPatches.cni, " from talos.patches"]}
      hint: remove cluster.network.cni from the patch, or remove cilium
  - $if k3sConfig.flannelBackend !k3sConfig.flannelBackend=none:
      problem: "two CNIs: cilium, and flannel from k3s.config"
      hint: remove flannel-backend from k3s.config, or remove cilium

charts:
  - repo: https://helm.cilium.io
    name: cilium
    values:
      # The chart's own pool is 10.0.0.0/8, which overlaps many node networks.
      ipam: {mode: kubernetes}
      kubeProxyReplacement: true
      # Hubble puts new private keys in every render.
      hubble: {enabled: false}
      $if cluster.nodes<2:
        operator: {replicas: 1}
      $if settings.loadBalancer=l2:
        l2announcements: {enabled: true}
        # Each address has a lease, which is renewed every two seconds.
        k8sClientRateLimit: {qps: 50, burst: 100}
      $if settings.loadBalancer.bgp:
        bgpControlPlane: {enabled: true}
      $if settings.gateway:
        gatewayAPI:
          enabled: true
          # The default goes by the kinds that the cluster had when the chart was rendered.
          gatewayClass: {create: "true"}
        <<: &restarts
          # It reads its settings only when it starts.
          rollOutCiliumPods: true
          operator: {rollOutPods: true}
      $if settings.loadBalancer: *restarts
      $if talos:
        k8sServiceHost: localhost
        k8sServicePort: 7445
        cgroup:
          autoMount: {enabled: false}
          hostRoot: /sys/fs/cgroup
        # The chart's lists without SYS_MODULE, which Talos grants to no pod.
        securityContext:
          capabilities:
            ciliumAgent:
              [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, SYS_RESOURCE, DAC_OVERRIDE,
               FOWNER, SETGID, SETUID]
            cleanCiliumState: [NET_ADMIN, SYS_ADMIN, SYS_RESOURCE]
      $if k3s:
        k8sServiceHost: 127.0.0.1
        k8sServicePort: 6444
      $if kubeadm:
        k8sServiceHost: $cluster.vip
        k8sServicePort: 6443
    ready:
      - DaemonSet/cilium
      - $unless values.envoy.enabled=false: DaemonSet/cilium-envoy
      - Deployment/cilium-operator

config:
  - $if settings.loadBalancer loadBalancers.free: &pool
      apiVersion: cilium.io/v2
      kind: CiliumLoadBalancerIPPool
      metadata: {name: default}
      spec: {blocks: $loadBalancers.freeBlocks}
  # A pool for each, or another Service could be given the address first.
  - $if settings.loadBalancer:
      - $each loadBalancers.pins:
          <<: *pool
          metadata:
            name: {$join: [pinned-, $item.address]}
          spec:
            blocks: [{start: $item.address, stop: $item.address}]
            serviceSelector:
              matchLabels:
                io.kubernetes.service.namespace: $item.namespace
                io.kubernetes.service.name: $item.service
  - $if settings.loadBalancer=l2:
      apiVersion: cilium.io/v2alpha1
      kind: CiliumL2AnnouncementPolicy
      metadata: {name: default}
      spec: {loadBalancerIPs: true}
  - $if settings.loadBalancer.bgp:
      - apiVersion: cilium.io/v2
        kind: CiliumBGPAdvertisement
        metadata: {name: default, labels: &advertised {slipway.dev/advertise: bgp}}
        spec:
          advertisements:
            - advertisementType: Service
              service: {addresses: [LoadBalancerIP]}
              # Without a selector it announces no Service, and every one passes this.
              selector:
                matchExpressions: [{key: slipway.dev/advertise, operator: NotIn, values: [none]}]
      - apiVersion: cilium.io/v2
        kind: CiliumBGPPeerConfig
        metadata: {name: default}
        spec:
          families:
            - {afi: ipv4, safi: unicast, advertisements: {matchLabels: *advertised}}
      - apiVersion: cilium.io/v2
        kind: CiliumBGPClusterConfig
        metadata: {name: default}
        spec:
          bgpInstances:
            - name: default
              localASN: $settings.loadBalancer.bgp.asn
              peers:
                - $each settings.loadBalancer.bgp.peers:
                    name: $item.address
                    peerAddress: $item.address
                    peerASN: $item.asn
                    peerConfigRef: {name: default}

gateway:
  $if settings.gateway: {class: cilium, httpPort: 80, httpsPort: 443}

nodes:
  cni: none
  kubeProxy: false

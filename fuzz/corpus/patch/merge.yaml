machine:
  sysctls: {vm.max_map_count: "262144"}
  kubelet:
    extraArgs: {rotate-server-certificates: true}
    extraMounts: [{destination: /var/a, type: bind, source: /var/a, options: [bind]}]
  network:
    interfaces:
      - {interface: eth1, dhcp: true, vlans: [{vlanId: 7, mtu: 1400}]}
  features:
    hostDNS: {$patch: delete}
  files: [{path: /var/b, op: create, permissions: 0o644, content: "one\ntwo\n"}]
cluster:
  network: {cni: {name: none}, podSubnets: [10.244.0.0/16, "fd00::/64"]}
  proxy: {disabled: true}
---
apiVersion: v1alpha1
kind: ExtensionServiceConfig
name: tailscale
environment: [A=b]
---
apiVersion: v1alpha1
kind: UserVolumeConfig
name: data
$patch: delete

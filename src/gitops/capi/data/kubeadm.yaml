# Any change here replaces every machine of every kubeadm cluster.

config:
  $if ntp:
    ntp: {enabled: true, servers: $ntp}
  files:
    - $if controlPlane:
        {path: /etc/kubernetes/manifests/kube-vip.yaml, permissions: "0600", content: $kubeVip}
    # Keys may come by reference, which a render cannot read.
    - $if sshKeys:
        path: /root/.ssh/authorized_keys
        permissions: "0600"
        append: true
        contentFrom:
          secret: {name: $sshKeys, key: value}
  joinConfiguration:
    nodeRegistration: &registration
      taints: $taints
      kubeletExtraArgs:
        - $if cloudController: {name: cloud-provider, value: external}
        - $if certApprover: {name: rotate-server-certificates, value: "true"}
        - {name: node-labels, value: $labels}
        - {name: provider-id, value: "proxmox://{{ ds.meta_data.instance_id }}"}
  $if controlPlane:
    clusterConfiguration:
      apiServer: {certSANs: $certSANs}
    initConfiguration:
      nodeRegistration: *registration
      $unless kubeProxy:
        skipPhases: [addon/kube-proxy]
    # admin.conf has no rights until `kubeadm init` has reached the API through the VIP, so kube-vip
    # borrows super-admin.conf for that long. Only the first machine has kubeadm.yaml.
    preKubeadmCommands:
      - >-
        if [ -f /run/kubeadm/kubeadm.yaml ]; then
        sed -i 's#path: /etc/kubernetes/admin.conf#path: /etc/kubernetes/super-admin.conf#'
        /etc/kubernetes/manifests/kube-vip.yaml; fi
    postKubeadmCommands:
      - >-
        sed -i 's#path: /etc/kubernetes/super-admin.conf#path: /etc/kubernetes/admin.conf#'
        /etc/kubernetes/manifests/kube-vip.yaml

# Without vip_interface it takes the one with the default route, whatever the image calls it.
kubeVip:
  apiVersion: v1
  kind: Pod
  metadata: {name: kube-vip, namespace: kube-system}
  spec:
    hostNetwork: true
    hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
    containers:
      - name: kube-vip
        image: ghcr.io/kube-vip/kube-vip:v1.2.3
        args: [manager]
        env:
          - {name: address, value: $vip}
          - {name: port, value: "6443"}
          - {name: vip_subnet, value: "32"}
          - {name: vip_arp, value: "true"}
          - {name: cp_enable, value: "true"}
          - {name: cp_namespace, value: kube-system}
          - {name: vip_leaderelection, value: "true"}
          - {name: vip_leasename, value: plndr-cp-lock}
          - {name: vip_leaseduration, value: "15"}
          - {name: vip_renewdeadline, value: "10"}
          - {name: vip_retryperiod, value: "2"}
          - name: vip_nodename
            valueFrom:
              fieldRef: {fieldPath: spec.nodeName}
        securityContext:
          capabilities: {add: [NET_ADMIN, NET_RAW]}
        volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/admin.conf}]
    volumes:
      - name: kubeconfig
        hostPath: {path: /etc/kubernetes/admin.conf, type: File}

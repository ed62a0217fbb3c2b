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
    - $if install:
        - {path: /usr/local/sbin/install-kubeadm, permissions: "0755", content: $install.script}
        - path: /etc/apt/sources.list.d/kubernetes.list
          content:
            $join:
              - "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] https://pkgs.k8s.io/core:/stable:/v"
              - $install.minor
              - "/deb/ /\n"
        - {path: /etc/modules-load.d/kubernetes.conf, content: "overlay\nbr_netfilter\n"}
        - path: /etc/sysctl.d/90-kubernetes.conf
          content: |
            net.ipv4.ip_forward = 1
            net.bridge.bridge-nf-call-iptables = 1
        - path: /etc/containerd/config.toml
          content: |
            version = 3
            [plugins.'io.containerd.cri.v1.images'.registry]
            config_path = '/etc/containerd/certs.d'
            [plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc]
            runtime_type = 'io.containerd.runc.v2'
            options = {SystemdCgroup = true}
        - path: /etc/systemd/system/containerd.service
          content: |
            [Unit]
            Description=containerd
            After=network.target
            [Service]
            Type=notify
            ExecStart=/usr/local/bin/containerd
            Delegate=yes
            KillMode=process
            Restart=always
            RestartSec=5
            TasksMax=infinity
            OOMScoreAdjust=-999
            [Install]
            WantedBy=multi-user.target
  preKubeadmCommands:
    - $if install:
        $join: ["/usr/local/sbin/install-kubeadm ", $install.version]
    # The cloud controller gives a Node only the address that its kubelet states, and that is known
    # only on the machine.
    - $if cloudController:
        $join:
          - sed -i "s/NODE_ADDRESS/$(ip -4 -o route get
          - " "
          - $gateway
          - ' | sed ''s/.* src \([0-9.]*\).*/\1/'')/" /run/kubeadm/*.yaml'
    # admin.conf has no rights until `kubeadm init` has reached the API through the VIP, so kube-vip
    # borrows super-admin.conf for that long. Only the first machine has kubeadm.yaml.
    - $if controlPlane: >-
        if [ -f /run/kubeadm/kubeadm.yaml ]; then
        sed -i 's#path: /etc/kubernetes/admin.conf#path: /etc/kubernetes/super-admin.conf#'
        /etc/kubernetes/manifests/kube-vip.yaml; fi
  joinConfiguration:
    nodeRegistration: &registration
      taints: $taints
      kubeletExtraArgs:
        - $if cloudController:
            - {name: cloud-provider, value: external}
            - {name: node-ip, value: NODE_ADDRESS}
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

slipway_test(clients_replies clients_doppler clients_factory clients_git clients_helm clients_kube
             clients_openbao clients_proxmox clients_s3 clients_talos clients_unifi)

#!/usr/bin/env bash
# Makes a one-node Talos cluster inside the lab with curl and talosctl alone, and prints its nodes.
# Usage: cluster_by_hand.sh FIRST_THREE_OCTETS FACTORY_URL
set -euo pipefail
node=$1.41 vip=$1.40 gateway=$1.1 factory=$2

retry() {
  local attempt
  for ((attempt = 0; attempt < 900; attempt++)); do
    "$@" >~/attempt 2>&1 && return
    sleep 0.2
  done
  cat ~/attempt >&2
  slipway-lab console 100 >&2
  return 1
}

pve() {
  local method=$1 path=$2 field options=()
  for field in "${@:3}"; do options+=(--data-urlencode "$field"); done
  curl -sS --fail-with-body -X "$method" -H "Authorization: PVEAPIToken=$PROXMOX_VE_API_TOKEN" \
    "$PROXMOX_VE_ENDPOINT/api2/json/nodes/pve1/$path" "${options[@]}"
}

succeeded() { [[ $(pve GET "tasks/$1/status") == *'"exitstatus":"OK"'* ]]; }
task() { retry succeeded "$(pve POST "$@" | cut -d'"' -f4)"; }

schematic=$(curl -fsS -d 'customization: {}' "$factory/schematics" | grep -o '[0-9a-f]\{64\}')
task storage/local/download-url content=import filename=talos.qcow2 \
  "url=$factory/image/$schematic/v1.12.6/nocloud-amd64.qcow2"
task qemu vmid=100 name=node cores=2 memory=4096 cpu=x86-64-v2-AES boot=order=scsi0 \
  scsihw=virtio-scsi-single scsi0=local-lvm:0,import-from=local:import/talos.qcow2 \
  net0=virtio,bridge=vmbr0 ide2=local-lvm:cloudinit "ipconfig0=ip=$node/24,gw=$gateway"
retry succeeded "$(pve PUT qemu/100/resize disk=scsi0 size=32G | cut -d'"' -f4)"
task qemu/100/status/start

talosctl gen config by-hand "https://$vip:6443" --kubernetes-version 1.34.3 --output ~/talos \
  --config-patch-control-plane "machine: {network: {interfaces: [{interface: eth0, vip: {ip: $vip},
    addresses: [$node/24], routes: [{network: 0.0.0.0/0, gateway: $gateway}]}]}}" 2>/dev/null
export TALOSCONFIG=~/talos/talosconfig
retry talosctl apply-config --insecure -n "$node" -f ~/talos/controlplane.yaml
retry talosctl -e "$node" -n "$node" bootstrap
retry talosctl -e "$vip" -n "$node" kubeconfig
retry kubectl wait --for=condition=Ready nodes --all --timeout=2s
kubectl get nodes --no-headers

#!/bin/sh
# Makes a stock Debian or Ubuntu cloud image into a kubeadm node. Usage: install-kubeadm 1.36.3
set -eu
version=$1
containerd=2.2.9
export DEBIAN_FRONTEND=noninteractive

# Nothing runs this a second time, and the network or apt may not be ready yet.
retry() {
  for _ in $(seq 30); do
    "$@" && return
    sleep 10
  done
  return 1
}
fetch() { retry curl -fsSL --connect-timeout 20 --create-dirs -o "$1" "$2"; }

swapoff -a
modprobe -a overlay br_netfilter
sysctl -q --system

fetch /etc/apt/keyrings/kubernetes.asc "https://pkgs.k8s.io/core:/stable:/v${version%.*}/deb/Release.key"
retry apt-get -qq update --error-on=any
retry apt-get -qq install runc conntrack cri-tools qemu-guest-agent "kubeadm=$version-*" "kubelet=$version-*"
apt-mark hold kubeadm kubelet

# The distributions' own containerd is too old for current kubelets.
cd "$(mktemp -d)"
archive=containerd-static-$containerd-linux-amd64.tar.gz
for file in "$archive" "$archive.sha256sum"; do
  fetch "$file" "https://github.com/containerd/containerd/releases/download/v$containerd/$file"
done
sha256sum -c "$archive.sha256sum"
tar -C /usr/local -xzf "$archive"
rm "$archive"

systemctl daemon-reload
systemctl enable --now containerd kubelet
systemctl start --no-block qemu-guest-agent

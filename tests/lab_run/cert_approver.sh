#!/usr/bin/env bash
# Run inside a lab whose cluster `home` has metrics-server. The real kubelet-serving-cert-approver,
# with the account and arguments that slipway gives it, has a kubelet's request signed and no other.
# Usage: cert_approver.sh PROGRAM
set -euo pipefail
name=kubelet-serving-cert-approver
node=home-cp-1

slipway apply --yes
slipway kubeconfig home --merge
cd "$(mktemp -d)"
kubectl config view --raw >account
kubectl --kubeconfig account config unset users >/dev/null
kubectl --kubeconfig account config set-credentials admin@home \
  --token "$(kubectl -n kube-system create token $name)" >/dev/null
read -ra arguments < <(kubectl -n kube-system get deployment $name \
  -o jsonpath='{.spec.template.spec.containers[0].args[*]}{"\n"}')
KUBECONFIG=$PWD/account "$1" "${arguments[@]}" 2>log &
trap 'kill $!; cat log >&2' EXIT

# request NAME USER GROUP: asks for the node's server certificate.
request() {
  openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout /dev/null -out "$1.csr" \
    -subj "/O=system:nodes/CN=system:node:$node" -addext "subjectAltName=DNS:$node" 2>/dev/null
  kubectl --as "$2" --as-group "$3" --as-group system:authenticated \
    create --validate=false -f - <<YAML
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: $1}
spec:
  signerName: kubernetes.io/kubelet-serving
  usages: [digital signature, server auth]
  request: $(base64 -w0 "$1.csr")
YAML
}
request forged stranger system:masters
request own system:node:$node system:nodes
kubectl wait csr/own --for condition=Approved --timeout 60s
[[ -z $(kubectl get csr forged -o jsonpath='{.status.conditions}') ]]
curl -fsS http://127.0.0.1:8080/readyz
if grep -q forbidden log; then exit 1; fi

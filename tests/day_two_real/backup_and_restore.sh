#!/usr/bin/env bash
# Runs inside slipway-lab.
set -euo pipefail
export SLIPWAY_STATE_KEY=only-this-and-the-backup-survive

slipway apply --yes
slipway kubeconfig a --merge
kubectl create configmap note --from-literal=text=before
slipway backup a -o ~/a.backup
kubectl create configmap later

for n in 1 2 3; do slipway-lab fault destroy "a-cp-$n"; done
rm -r .slipway fleet.lock ~/.kube

slipway restore a --from ~/a.backup --yes
slipway kubeconfig a --merge
[[ $(kubectl get configmap note -o 'jsonpath={.data.text}') == before ]]
[[ -z $(kubectl get configmap later --ignore-not-found) ]]
kubectl wait --for=condition=Ready nodes --all --timeout=5m
slipway plan --exit-code

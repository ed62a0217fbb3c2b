#!/usr/bin/env bash
# Inside the lab: takes two clusters through their life, side by side, with the given slipway.
set -euo pipefail
slipway=$1

"$slipway" apply --yes --push
"$slipway" status
sed -i 's/count: 4, memory: 4Gi/count: 3, memory: 6Gi/' fleet.yaml
"$slipway" apply --yes --push
"$slipway" plan --exit-code
"$slipway" replace talos-cp-2 --yes
"$slipway" destroy --all --yes --allow-data-loss talos --allow-data-loss k3s

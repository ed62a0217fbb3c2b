#!/usr/bin/env bash
# Run inside a lab, on either Proxmox: the fleet is applied, plans empty, and is destroyed whole.
set -euo pipefail

pve() {
  curl -fsS -H @<(echo "Authorization: PVEAPIToken=$PROXMOX_VE_API_TOKEN") \
    "$PROXMOX_VE_ENDPOINT/api2/json$1"
}
# each EXPRESSION: prints it for each `row` of the JSON reply on stdin.
each() {
  python3 -c "import json, sys; [print($1) for row in json.load(sys.stdin)['data']]"
}
inventory() {
  pve '/cluster/resources?type=vm' | each 'row["id"]'
  pve /access/users | each 'row["userid"]'
  pve /access/roles | each 'row["roleid"]'
  pve /pools | each 'row["poolid"]'
  pve '/cluster/resources?type=storage' | each 'row["node"], row["storage"]' |
    while read -r host storage; do
      pve "/nodes/$host/storage/$storage/content" | each "'$host', row['volid']"
    done
}

before=$(inventory | sort)
clusters=$(slipway validate --json |
  python3 -c 'import json, sys; print(*json.load(sys.stdin)["clusters"])')
status=0
slipway doctor && slipway apply --yes && slipway plan && slipway status || status=$?
for cluster in $clusters; do
  slipway destroy -c "$cluster" --yes --allow-data-loss "$cluster"
done
diff <(echo "$before") <(inventory | sort)
((status == 0)) && echo "The round trip left nothing."

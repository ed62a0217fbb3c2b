"""Sends back to provisioning the machines that the Proxmox provider only calls provisioned.

After one failed clone or a missing bootstrap Secret, the provider skips every later step and
reports success for a VM that has no address and no configuration.
"""

import sys
from datetime import datetime, timedelta

from patrol import Collection, Object, main

API_VERSION = "infrastructure.cluster.x-k8s.io/v1alpha2"
CONDITION = "VirtualMachineProvisioned"
GRACE = timedelta(minutes=3)


def is_stuck(machine: Object, now: datetime) -> bool:
    metadata, status = machine["metadata"], machine.get("status", {})
    conditions = {each["type"]: each for each in status.get("conditions", [])}
    return (
        conditions.get(CONDITION, {}).get("reason") == "Provisioned"
        and conditions.get("Paused", {}).get("status") != "True"
        and not status.get("bootstrapDataProvided")
        and "deletionTimestamp" not in metadata
        and now - datetime.fromisoformat(metadata["creationTimestamp"]) > GRACE
    )


def repair(machines: Collection, machine: Object, now: datetime) -> None:
    if not is_stuck(machine, now):
        return
    name = machine["metadata"]["name"]
    condition = {
        "type": CONDITION,
        "status": "False",
        "reason": "WaitingForStaticIPAllocation",
        "message": "marked as provisioned without bootstrap data; sent back by the watchdog",
        "lastTransitionTime": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    body = {
        "apiVersion": API_VERSION,
        "kind": "ProxmoxMachine",
        # The write fails if the machine has moved on since it was judged.
        "metadata": {
            "name": name,
            "resourceVersion": machine["metadata"]["resourceVersion"],
        },
        "status": {"conditions": [condition]},
    }
    suffix = f"/{name}/status?fieldManager=slipway-watchdog&force=true"
    machines.call("PATCH", suffix, body, "apply-patch+yaml")
    print(f"repaired {name}")


if __name__ == "__main__":
    sys.exit(main(API_VERSION, "proxmoxmachines", repair, seconds=30))

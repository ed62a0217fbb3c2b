"""Sends back to provisioning the machines that the Proxmox provider only calls provisioned.

After one failed clone or a missing bootstrap Secret, the provider skips every later step and
reports success for a VM that has no address and no configuration.
"""

import argparse
import json
import os
import ssl
import sys
import time
import urllib.request
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from pathlib import Path
from typing import Any

API_VERSION = "infrastructure.cluster.x-k8s.io/v1alpha2"
CONDITION = "VirtualMachineProvisioned"
GRACE = timedelta(minutes=3)
PERIOD_SECONDS = 30

Object = dict[str, Any]


def call(
    account: Path, method: str, suffix: str = "", body: Object | None = None
) -> Any:
    """Asks the API server about this namespace's ProxmoxMachines. The token rotates."""
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ["KUBERNETES_SERVICE_PORT"]
    namespace = (account / "namespace").read_text().strip()
    request = urllib.request.Request(
        f"https://{host}:{port}/apis/{API_VERSION}/namespaces/{namespace}/proxmoxmachines{suffix}",
        method=method,
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Authorization": "Bearer " + (account / "token").read_text().strip(),
            "Content-Type": "application/apply-patch+yaml",
        },
    )
    context = ssl.create_default_context(cafile=account / "ca.crt")
    # Python 3.13 asks for extensions that some clusters' CAs lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    with opener.open(request, timeout=30) as reply:
        return json.load(reply)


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


def repair(account: Path, machine: Object, now: datetime) -> None:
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
    call(
        account,
        "PATCH",
        f"/{name}/status?fieldManager=slipway-watchdog&force=true",
        body,
    )
    print(f"repaired {name}")


def patrol(account: Path, now: datetime) -> bool:
    """Returns whether all went well. One machine's failure does not hold up the others."""
    try:
        machines = call(account, "GET")["items"]
    except (OSError, HTTPException) as error:
        print(f"cannot list machines: {error}", file=sys.stderr)
        return False
    went_well = True
    for machine in machines:
        try:
            if is_stuck(machine, now):
                repair(account, machine, now)
        except (OSError, HTTPException) as error:
            print(
                f"cannot repair {machine['metadata']['name']}: {error}", file=sys.stderr
            )
            went_well = False
    return went_well


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--account",
        type=Path,
        default=Path("/var/run/secrets/kubernetes.io/serviceaccount"),
    )
    parser.add_argument(
        "--once",
        metavar="TIME",
        type=datetime.fromisoformat,
        help="one pass, as if at this time",
    )
    options = parser.parse_args()
    if options.once:
        return 0 if patrol(options.account, options.once.astimezone(UTC)) else 1
    while True:
        patrol(options.account, datetime.now(UTC))
        time.sleep(PERIOD_SECONDS)


if __name__ == "__main__":
    sys.exit(main())

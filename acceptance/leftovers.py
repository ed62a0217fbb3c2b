"""Finds and removes what a run made, by name and without slipway, which may be what failed."""

import hashlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from acceptance.outcomes import Failure, require, wait_for
from acceptance.proxmox import LONGEST_TASK, segment
from acceptance.site import Site, Vm

PAUSES_BEFORE_ROUNDS = (0, 0, 2, 10, 30, 0)


@dataclass
class Thing:
    kind: str
    name: str
    remove: Callable[[], object]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def kernel_argument(site: Site) -> str:
    """It gives the suite's Talos images a schematic, and so a file name, that no others have."""
    return f"slipway.acceptance={site.options.vmids.start}"


def is_own_image(site: Site, volume: str) -> bool:
    schematic = (
        f"customization:\n    extraKernelArgs:\n        - {kernel_argument(site)}\n"
        "    systemExtensions:\n        officialExtensions:\n"
        "            - siderolabs/qemu-guest-agent\n"
    )
    digest = hashlib.sha256(schematic.encode()).hexdigest()[:12]
    return re.search(rf"/slipway-.*-{digest}\.(iso|qcow2)$", volume) is not None


def own_vms(site: Site) -> list[Thing]:
    things = []
    for name, vm in site.vms():
        copy = re.match(r"slipway-template-([0-9]+)-", name)
        if site.is_own(name) or (copy and int(copy[1]) in site.options.vmids):
            things.append(Thing("VM", name, partial(remove_vm, site, vm)))
    return things


def remove_vm(site: Site, vm: Vm) -> None:
    call = site.api.call
    if any(
        row["sid"] == f"vm:{vm.vmid}" for row in site.api.get("/cluster/ha/resources")
    ):
        call("DELETE", f"/cluster/ha/resources/vm:{vm.vmid}")
    if vm.status()["status"] != "stopped":
        call("POST", f"{vm.path}/status/stop")
    if vm.config().get("protection") == "1":
        call("PUT", f"{vm.path}/config", protection=0)
    call("DELETE", vm.path, purge=1)


def own_files(site: Site) -> list[Thing]:
    return [
        Thing("file", row["volid"], partial(site.api.call, "DELETE", path))
        for path, row in site.content(site.options.image_storage, ["iso", "import"])
        if site.is_own(row["volid"]) or is_own_image(site, row["volid"])
    ]


def own_access(site: Site) -> list[Thing]:
    api, things = site.api, []
    for row in api.get("/access/acl"):
        if site.is_own(row["ugid"]):
            entry = {
                "path": row["path"],
                "roles": row["roleid"],
                f"{row['type']}s": row["ugid"],
            }
            remove = partial(api.call, "PUT", "/access/acl", delete=1, **entry)
            things.append(Thing(f"grant on {row['path']} to", row["ugid"], remove))
    for kind in "user", "role":
        for name in filter(
            site.is_own, (row[f"{kind}id"] for row in api.get(f"/access/{kind}s"))
        ):
            remove = partial(api.call, "DELETE", f"/access/{kind}s/{segment(name)}")
            things.append(Thing(kind, name, remove))
    # Nested pools first.
    for name in sorted(
        filter(site.is_own, (row["poolid"] for row in api.get("/pools")))
    )[::-1]:
        things.append(
            Thing("pool", name, partial(api.call, "DELETE", "/pools", poolid=name))
        )
    return things


def stray_disks(site: Site) -> list[Thing]:
    """Disks of VMIDs in the range that have no guest. Their names do not say who made them."""
    disks = site.content(site.options.storage, ["images", "rootdir"])
    guests = {row["vmid"] for row in site.guests()}
    return [
        Thing("disk", row["volid"], partial(site.api.call, "DELETE", path))
        for path, row in disks
        if (vmid := int(row.get("vmid", 0))) in site.options.vmids
        and vmid not in guests
    ]


Finders = list[Callable[[Site], list[Thing]]]
# In the order of removal.
NAMED_THINGS: Finders = [own_vms, own_files, own_access]
# Only for a run that found the range free.
EVERYTHING: Finders = [*NAMED_THINGS, stray_disks]


def find(site: Site, finders: Finders) -> list[Thing]:
    return [thing for finder in finders for thing in finder(site)]


def labels(things: list[Thing]) -> str:
    return ", ".join(map(str, things))


def require_free_range(site: Site) -> None:
    left = find(site, NAMED_THINGS)
    require(
        not left,
        "another run is using this range, or one was killed; if so, run `clean` with the same "
        f"flags to remove {labels(left)}",
    )
    taken = [f"guest {row['vmid']}" for row in site.guests()]
    taken += map(str, stray_disks(site))
    require(
        not taken,
        f"the VMID range is not free, so give another: it has {', '.join(taken)}",
    )


def has_running_tasks(site: Site) -> bool:
    return any(
        site.is_own(row["upid"]) or row.get("id") in map(str, site.options.vmids)
        for host in site.online_hosts
        for row in site.api.get(f"/nodes/{host}/tasks", source="active", limit=1000)
        if not row.get("endtime")
    )


def sweep_once(site: Site, finders: Finders) -> list[str]:
    """What it found, or could not look for. No failure keeps it from the rest."""
    remarks = []
    try:
        # A task outlives the slipway that began it, and may yet make a VM or a file.
        wait_for("Proxmox's tasks", lambda: not has_running_tasks(site), LONGEST_TASK)
    except Failure as failure:
        remarks.append(str(failure))
    for finder in finders:
        try:
            things = finder(site)
        except Failure as failure:
            remarks.append(str(failure))
            continue
        for thing in things:
            site.report.log(f"removing {thing}")
            try:
                thing.remove()
                remarks.append(f"{thing} was still there")
            except Failure as failure:
                remarks.append(f"{thing} is left: {failure}")
    return remarks


def sweep(site: Site, finders: Finders) -> None:
    for pause in PAUSES_BEFORE_ROUNDS:
        time.sleep(pause)
        remarks = sweep_once(site, finders)
        if not remarks:
            return
    raise Failure(
        "mend this, then run `clean` with the same flags: " + "; ".join(remarks)
    )

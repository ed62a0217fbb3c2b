"""What the hypervisor tier's trials share: guests that never boot, and so runs that never end."""

import re
from pathlib import Path
from typing import Any

from acceptance import leftovers
from acceptance.blank_images import BlankImages
from acceptance.outcomes import require, require_equal
from acceptance.program import events_in
from acceptance.proxmox import properties
from acceptance.site import Site, Vm
from acceptance.trial import Trial

PROXMOX_KINDS = {"image", "template", "vm", "talos", "resource-pool", "proxmox-token"}
AWAITS_GUEST = re.compile("Talos to boot|k3s to start")


class BootlessTrial(Trial):
    def __init__(self, site: Site, scratch: Path, images: BlankImages) -> None:
        super().__init__(site, scratch)
        self.images = images
        self.fleet["mirrors"] = {"imageFactory": images.url, "charts": images.url}
        # slipway dials its nodes, which must not be taken for a device on the real network.
        self.cluster["network"]["subnet"] = "127.83.0.0/24"
        self.control_plane["hosts"] = site.hosts[:1]
        if images.why_unreachable:
            self.withheld.add("Sys.AccessNetwork")

    def add_worker(self) -> None:
        """On the second host, if there is one."""
        hosts = self.site.hosts[1:2] or self.site.hosts
        self.cluster["workers"] = {"w": self.control_plane | {"hosts": hosts}}

    def control_plane_vm(self) -> Vm:
        return self.site.vm(self.node("cp-1"))

    def plan_for_proxmox(self) -> list[Any]:
        return [change for change in self.plan() if change["kind"] in PROXMOX_KINDS]

    def apply(self) -> None:
        # What restarts the control plane is over before the wait for its guest begins.
        steps = {
            (change["kind"], change["name"])
            for change in self.plan_for_proxmox()
            if change["disruption"] == "none"
        }
        self.run_until_guests_are_awaited(["apply"], steps)

    def run_until_guests_are_awaited(
        self, words: list[str], steps: set[tuple[str, str]]
    ) -> None:
        def awaits_only_guests(events: list[Any]) -> bool:
            done = {(it["kind"], it["name"]) for it in events if it["event"] == "done"}
            waits = [it["detail"] for it in events if it["event"] == "waiting"]
            return steps <= done and any(map(AWAITS_GUEST.match, waits))

        def failures(events: list[Any]) -> list[str]:
            failed = [it for it in events if it["event"] == "failed"]
            return [f"{it['kind']} {it['name']}: {it['detail']}" for it in failed]

        ending = self.slipway.run(
            *words,
            "--json",
            *self.consent,
            until=lambda events: bool(failures(events)) or awaits_only_guests(events),
        )
        events = events_in(ending.out)
        require(not failures(events), "; ".join(failures(events)))
        require(
            awaits_only_guests(events), f"`{ending.command}` ended early: {ending.err}"
        )

    def create(self) -> str:
        self.apply()
        pools = {"cp": self.control_plane} | self.cluster.get("workers", {})
        hosts = set()
        for name, pool in pools.items():
            if "count" not in pool:
                continue
            vm = self.site.vm(self.node(f"{name}-1"))
            config = vm.config()
            require_equal("its status", vm.status()["status"], "running")
            require_equal("its host", [vm.host], pool["hosts"])
            require_equal("its memory", config["memory"], "2048")
            require_equal("its disk", properties(config["scsi0"])["size"], "10G")
            require_equal(
                "its bridge",
                properties(config["net0"])["bridge"],
                self.proxmox["bridge"],
            )
            hosts.add(vm.host)
        # This also shows that the clean-up knows slipway's files by their names.
        require(
            leftovers.own_files(self.site),
            "no image or ISO of its own is on the storage",
        )
        return "on two hosts" if len(hosts) > 1 else ""

    def plans_nothing(self) -> None:
        changes = [
            f"{it['kind']} {it['name']}: {it['reason']}"
            for it in self.plan_for_proxmox()
        ]
        require(not changes, "the plan still has " + "; ".join(changes))

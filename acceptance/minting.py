"""The token that slipway mints for an autoscaler opens that cluster's on-demand VMs, and no more.

Each forbidden call is aimed at something of the suite's own, or cannot succeed even if allowed.
"""

import shutil
from collections.abc import Callable
from functools import cached_property, partial

from acceptance import leftovers
from acceptance.bootless import BootlessTrial
from acceptance.outcomes import Failure, require_equal
from acceptance.proxmox import Proxmox, Refusal, properties, segment
from acceptance.trial import Check


def require_denied(deed: str, attempt: Callable[[], object]) -> None:
    try:
        attempt()
    except Refusal as refusal:
        if refusal.status == 403:
            return
        raise Failure(
            f"its try to {deed} was not denied, but met {refusal}"
        ) from refusal
    raise Failure(f"it could {deed}")


class Minting(BootlessTrial):
    name = "minting"

    def why_skipped(self) -> str | None:
        return None if shutil.which("helm") else "an autoscaled fleet needs helm"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines for minting", self.prepare),
            ("mint an autoscaler's token", self.create),
            ("the second plan is empty", self.plans_nothing),
            ("it makes, starts and deletes a VM in its pool", self.does_its_job),
            ("it is refused a stranger's VM", self.spares_strangers),
            ("it is refused a control plane and its disk", self.spares_control_planes),
            ("it is refused an unused storage", self.spares_storages),
            ("destroy revokes it, and leaves nothing", self.destroy),
        ]

    def prepare(self) -> str:
        self.make_bystander("stranger")
        self.cluster["autoscaler"] = {"image": "slipway.invalid/slipway:0"}
        pool = {key: self.control_plane[key] for key in ("memory", "disk", "hosts")}
        self.cluster["workers"] = {"burst": pool | {"autoscale": {"min": 0, "max": 1}}}
        fleet = self.slipway.run("validate", "--json").expect(0).json()
        ((name, component),) = fleet["clusters"][self.cluster_name][
            "components"
        ].items()
        self.images.chart |= {"name": name, "version": component["version"]}
        return self.follow_doctor()

    def made_by_slipway(self, kind: str) -> str:
        things = leftovers.own_access(self.site)
        names = {
            thing.name for thing in things if thing.kind == kind
        } - self.operator.names
        require_equal(f"the number of {kind}s that slipway made", len(names), 1)
        return names.pop()

    @cached_property
    def minted(self) -> Proxmox:
        """Its secret reaches only a running cluster, so this is a twin with the same rights."""
        user = self.made_by_slipway("user")
        tokens = self.site.api.get(f"/access/users/{segment(user)}/token")
        require_equal(
            "its tokens' privsep", [int(token["privsep"]) for token in tokens], [0]
        )
        return Proxmox(
            self.site.options, self.site.make_token(user, is_separated=False)
        )

    def does_its_job(self) -> None:
        options = self.site.options
        nic = f"virtio,bridge={options.bridge}" + (
            f",tag={options.vlan}" if options.vlan else ""
        )
        hardware = {"scsi0": f"{options.storage}:1", "boot": "order=scsi0", "net0": nic}
        pool = self.made_by_slipway("pool")
        vm = self.site.make_vm(
            "on-demand", self.minted, pool=pool, memory=64, **hardware
        )
        self.minted.call("POST", f"{vm.path}/status/start")
        self.minted.call("POST", f"{vm.path}/status/stop")
        self.minted.call("DELETE", vm.path)

    def require_out_of_reach(self, name: str) -> None:
        vm, call = self.site.vm(name), self.minted.call
        require_denied("change it", partial(call, "PUT", f"{vm.path}/config", cores=1))
        require_denied("stop it", partial(call, "POST", f"{vm.path}/status/stop"))
        require_denied("delete it", partial(call, "DELETE", vm.path))
        pool = self.made_by_slipway("pool")
        require_denied(
            "pool it", partial(call, "PUT", "/pools", poolid=pool, vms=vm.vmid)
        )
        disk = properties(vm.config()["scsi0"])[""]
        make = partial(self.site.make_vm, "thief", self.minted, pool=pool)
        require_denied("attach its disk", partial(make, scsi0=disk))
        copy = f"{self.site.options.storage}:0,import-from={disk}"
        require_denied("copy its disk", partial(make, scsi0=copy))

    def spares_strangers(self) -> None:
        self.require_out_of_reach(self.site.prefix + "stranger")

    def spares_control_planes(self) -> None:
        self.require_out_of_reach(self.node("cp-1"))

    def spares_storages(self) -> str:
        options = self.site.options
        others = {row["storage"] for row in self.site.api.get("/storage")}
        others -= {options.storage, options.image_storage}
        # Proxmox checks the privilege first. Past that, it would refuse a raw disk of this name.
        disk = {
            "vmid": self.site.free_vmid(),
            "filename": "x.qcow2",
            "format": "raw",
            "size": "1M",
        }
        for storage in sorted(others) or [self.site.prefix + "absent"]:
            path = f"/nodes/{self.site.hosts[0]}/storage/{storage}/content"
            require_denied(
                f"use {storage}", partial(self.minted.call, "POST", path, **disk)
            )
        return (
            f"{len(others)} tried" if others else "the site has none, so a made-up name"
        )

"""A trial is one fleet with one token, and the checks that take it from nothing to nothing."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from acceptance import leftovers
from acceptance.grants import Operator
from acceptance.outcomes import Failure, require, require_equal
from acceptance.program import Program
from acceptance.site import Site, Vm

# A title, and a function that may return a detail for the table.
Check = tuple[str, Callable[[], str | None]]
MOST_ROUNDS_OF_ADVICE = 3
FILE_STORAGES = ("dir", "btrfs", "nfs", "cifs", "glusterfs")


class Trial:
    """Making one touches nothing."""

    name: str

    def __init__(self, site: Site, scratch: Path) -> None:
        options = site.options
        self.site = site
        self.cluster_name = site.prefix + self.name
        self._folder = scratch / self.name
        self.control_plane: dict[str, Any] = {
            "count": 1,
            "memory": "2Gi",
            "disk": "10Gi",
        }
        self.cluster: dict[str, Any] = {
            "network": {} if options.vlan is None else {"vlan": options.vlan},
            "controlPlane": self.control_plane,
            "talos": {"kernelArgs": [leftovers.kernel_argument(site)]},
        }
        self.proxmox: dict[str, Any] = {
            "endpoint": options.endpoint,
            "hosts": site.hosts,
            "storage": options.storage,
            "imageStorage": options.image_storage,
            "bridge": options.bridge,
            "vmids": f"{options.vmids[0]}-{options.vmids[-1]}",
        }
        if options.ca:
            self.proxmox["tls"] = {"ca": str(options.ca)}
        if options.fingerprint:
            self.proxmox["tls"] = {"fingerprint": options.fingerprint}
        self.fleet: dict[str, Any] = {
            "version": 1,
            "name": self.cluster_name,
            "proxmox": self.proxmox,
            "clusters": {self.cluster_name: self.cluster},
        }
        self.consent = ["--yes", "--allow-data-loss", self.cluster_name]
        self.withheld: set[str] = set()
        self._bystanders: dict[str, dict[str, str]] = {}

    def checks(self) -> list[Check]:
        raise NotImplementedError

    def why_skipped(self) -> str | None:
        return None

    @cached_property
    def operator(self) -> Operator:
        return Operator(self.site, self.cluster_name, self.withheld)

    @cached_property
    def slipway(self) -> Program:
        self._folder.mkdir()
        return Program(self.site, self._folder, self.operator.token, self.fleet)

    def node(self, suffix: str) -> str:
        return f"{self.cluster_name}-{suffix}"

    def doctor(self) -> list[Any]:
        """Its errors."""
        ending = self.slipway.run("doctor", "--json")
        if not ending.out:
            ending.expect(0)
        checks = ending.json()["checks"]
        return [error for check in checks for error in check["errors"]]

    def follow_doctor(self) -> str:
        """The token must lack something now, and nothing once doctor's lines are carried out."""
        rounds = 0
        while errors := self.doctor():
            advice = "\n".join(error["hint"] or "" for error in errors).splitlines()
            lines = [
                line.strip() for line in advice if line.strip().startswith("pveum ")
            ]
            if not lines or rounds == MOST_ROUNDS_OF_ADVICE:
                raise Failure(
                    "; ".join(f"{it['message']}: {it['hint']}" for it in errors)
                )
            for line in lines:
                self.operator.carry_out(line)
            rounds += 1
        require(
            rounds > 0, "doctor passes a token that was not given what this fleet needs"
        )
        return f"{rounds} round{'s' * (rounds > 1)} of lines"

    def plan(self) -> list[Any]:
        return list(self.slipway.run("plan", "--json").expect(0).json()["changes"])

    def make_bystander(self, name: str, *, is_template: bool = False) -> Vm:
        """A VM that is not slipway's, and that it must leave as it is."""
        site, storage, vmid = (
            self.site,
            self.site.options.storage,
            self.site.free_vmid(),
        )
        # By hand, since a disk made with its VM has at least 1 GiB, all of which a migration sends.
        holds_files = site.storages[site.hosts[0]][storage]["type"] in FILE_STORAGES
        disk = site.api.call(
            "POST",
            f"/nodes/{site.hosts[0]}/storage/{storage}/content",
            vmid=vmid,
            filename=f"vm-{vmid}-disk-0" + (".raw" if holds_files else ""),
            size="8M",
        )
        vm = site.make_vm(
            name,
            site.api,
            scsi0=disk,
            ide2=f"{storage}:cloudinit",
            net0=f"virtio,bridge={site.options.bridge}",
            boot="order=scsi0",
        )
        if is_template:
            self.site.api.call("POST", f"{vm.path}/template")
        self._bystanders[self.site.prefix + name] = vm.config()
        return vm

    def destroy(self) -> None:
        self.slipway.run("destroy", "--all", *self.consent).expect(0)
        not_its = self.operator.names | set(self._bystanders)
        left = [
            thing
            for thing in leftovers.find(self.site, leftovers.EVERYTHING)
            if thing.name not in not_its
        ]
        require(not left, f"destroy left {leftovers.labels(left)}")
        for name, config in self._bystanders.items():
            require_equal(f"the config of {name}", self.site.vm(name).config(), config)

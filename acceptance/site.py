"""The part of a Proxmox installation that the suite was given, as its administrator sees it."""

import re
from dataclasses import dataclass
from typing import Any

from acceptance.options import Options
from acceptance.outcomes import Failure, require
from acceptance.proxmox import Proxmox, segment
from acceptance.report import Report


@dataclass
class Vm:
    api: Proxmox
    host: str
    vmid: int

    @property
    def path(self) -> str:
        return f"/nodes/{self.host}/qemu/{self.vmid}"

    def config(self) -> dict[str, str]:
        """What it runs with, without pending changes."""
        config = self.api.get(f"{self.path}/config", current=1)
        return {key: str(value) for key, value in config.items()}

    def pending(self) -> list[str]:
        rows = self.api.get(f"{self.path}/pending")
        return [row["key"] for row in rows if "pending" in row or row.get("delete")]

    def status(self) -> Any:
        return self.api.get(f"{self.path}/status/current")


class Site:
    """Making one only reads."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self.api = Proxmox(options, options.token)
        # From the range, so that a later `clean` needs no record of the run.
        self.prefix = f"acceptance{options.vmids.start}-"
        self.version = self.api.get("/version")["version"]
        self._require_administrator()
        nodes = self.api.get("/nodes")
        self.online_hosts = sorted(
            row["node"] for row in nodes if row["status"] == "online"
        )
        self.storages = {host: self._storages_on(host) for host in self.online_hosts}
        self.hosts = self._choose_hosts()
        self.can_import = all(
            "import" in self.storages[host][options.image_storage]["content"].split(",")
            for host in self.hosts
        )

    def describe(self) -> str:
        def kind(name: str) -> str:
            storage = self.storages[self.hosts[0]][name]
            return ("shared " if storage.get("shared") else "") + storage["type"]

        return (
            f"Proxmox VE {self.version}, using {len(self.hosts)} of {len(self.online_hosts)} "
            f"online hosts; disks on {kind(self.options.storage)}; images on "
            f"{kind(self.options.image_storage)}, {'with' if self.can_import else 'without'} "
            "`import` content"
        )

    def is_own(self, name: str) -> bool:
        """Also for what slipway names after one of the suite's clusters."""
        return re.search(rf"(^|[-/:.]){self.prefix}", name) is not None

    def guests(self) -> list[Any]:
        """Those in the range, whoever made them."""
        rows = self.api.get("/cluster/resources", type="vm")
        return [row for row in rows if row["vmid"] in self.options.vmids]

    def vms(self) -> list[tuple[str, Vm]]:
        """Those in the range, with their names, which the listing has only after a while."""
        found = []
        for row in self.guests():
            if row["type"] == "qemu":
                vm = Vm(self.api, row["node"], row["vmid"])
                is_readable = vm.host in self.online_hosts
                found.append(
                    ((vm.config() if is_readable else row).get("name", ""), vm)
                )
        return found

    def vm(self, name: str) -> Vm:
        found = [vm for its_name, vm in self.vms() if its_name == name]
        require(len(found) == 1, f"{len(found)} VMs in the range are called {name}")
        return found[0]

    def free_vmid(self) -> int:
        return min(set(self.options.vmids) - {row["vmid"] for row in self.guests()})

    def make_vm(self, name: str, maker: Proxmox, /, **settings: object) -> Vm:
        vm = Vm(self.api, self.hosts[0], self.free_vmid())
        path = f"/nodes/{vm.host}/qemu"
        maker.call("POST", path, vmid=vm.vmid, name=self.prefix + name, **settings)
        return vm

    def content(self, storage: str, kinds: list[str]) -> list[tuple[str, Any]]:
        """The volumes on every host that has the storage, each with its path in the API."""
        found = []
        for host in self.online_hosts:
            facts = self.storages[host].get(storage)
            if facts is None:
                continue
            path = f"/nodes/{host}/storage/{storage}/content"
            for kind in set(kinds) & set(facts["content"].split(",")):
                rows = self.api.get(path, content=kind)
                found += [(f"{path}/{segment(row['volid'])}", row) for row in rows]
            if facts.get("shared"):
                break
        return found

    def make_token(self, user: str, *, is_separated: bool) -> str:
        path = f"/access/users/{segment(user)}/token/acceptance"
        made = self.api.call("POST", path, privsep=int(is_separated))
        self.report.hide(made["value"])
        return f"{made['full-tokenid']}={made['value']}"

    def _require_administrator(self) -> None:
        """Proxmox hides from a lesser token the very things that must not be touched."""
        held = self.api.get("/access/permissions", path="/").get("/", {})
        missing = sorted(set(self.api.get("/access/roles/Administrator")) - set(held))
        require(
            not missing,
            f"the token needs the role Administrator on /, and lacks {', '.join(missing[:3])}",
        )

    def _storages_on(self, host: str) -> dict[str, Any]:
        rows = self.api.get(f"/nodes/{host}/storage", enabled=1)
        return {row["storage"]: row for row in rows if row["active"]}

    def _choose_hosts(self) -> list[str]:
        wanted = {self.options.storage, self.options.image_storage}
        fit = [
            host for host, storages in self.storages.items() if wanted <= set(storages)
        ]
        lacking = [host for host in self.options.hosts if host not in fit]
        if lacking or not fit:
            subject = (
                f"{lacking[0]} is not an online host with" if lacking else "no host has"
            )
            raise Failure(f"{subject} the storages {' and '.join(sorted(wanted))}")
        return self.options.hosts or fit[:2]

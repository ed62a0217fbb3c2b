"""A token for the whole site, and every change that can be made to a node's VM."""

from typing import Any

from acceptance import leftovers
from acceptance.bootless import BootlessTrial
from acceptance.outcomes import Skip, require, require_equal, wait_for
from acceptance.proxmox import properties
from acceptance.trial import Check

NEEDS_CONSENT = 2


class Hardware(BootlessTrial):
    name = "hardware"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines for a site-wide token", self.follow_doctor),
            ("create a Talos VM", self.create),
            ("import its disk image", self.imported),
            ("the host downloads the image", self.downloaded),
            ("the second plan is empty", self.plans_nothing),
            ("grow a disk, live", self.grow_disk),
            ("add a data disk and a NIC, live", self.add_devices),
            ("onboot, protection, startup and tags, live", self.set_live_options),
            ("cores, memory, cpu and options, by a restart", self.set_other_options),
            ("add a PCI device", self.pass_device_through),
            ("deleting a disk needs consent", self.refuses_data_loss),
            ("remove the added devices", self.remove_devices),
            ("start a VM that someone stopped", self.repair),
            ("replace the VM for UEFI", self.change_firmware),
            ("restart under HA", self.restart_under_ha),
            ("`slipway replace`", self.replace),
            ("destroy leaves nothing", self.destroy),
        ]

    def change(self, *, restarts: bool, **keys: Any) -> dict[str, str]:
        """Applies these keys of the pool, and returns the config that the VM then runs with."""
        process = self.control_plane_vm().status()["pid"]
        self.control_plane.update(keys)
        self.apply()
        vm = self.control_plane_vm()
        require_equal("its status", vm.status()["status"], "running")
        require_equal("whether it restarted", vm.status()["pid"] != process, restarts)
        require_equal("what is pending", vm.pending(), [])
        self.plans_nothing()
        return vm.config()

    def imported(self) -> None:
        (file,) = leftovers.own_files(self.site)
        require_equal(
            "whether it imported", file.name.endswith(".qcow2"), self.site.can_import
        )
        if not self.site.can_import:
            raise Skip(
                "the image storage has no `import` content, so the VM boots the ISO"
            )

    def downloaded(self) -> None:
        if self.images.why_unreachable:
            raise Skip(
                f"the host cannot reach this machine: {self.images.why_unreachable}"
            )
        require(self.images.downloads_by_hosts, "the image went through this machine")

    def grow_disk(self) -> None:
        config = self.change(restarts=False, disk="11Gi")
        require_equal("its size", properties(config["scsi0"])["size"], "11G")

    def add_devices(self) -> None:
        vlan = self.site.options.vlan
        nic = {"bridge": self.site.options.bridge} | (
            {} if vlan is None else {"vlan": vlan}
        )
        config = self.change(
            restarts=False, disks={"data": {"size": "1Gi"}}, nics={"extra": nic}
        )
        require_equal(
            "the disk's size", properties(config.get("scsi1", "")).get("size"), "1G"
        )
        require("net1" in config, "it has no second NIC")

    def set_live_options(self) -> None:
        options = {"onboot": "0", "protection": "1", "startup": "order=3"}
        self.control_plane["vm"] = options | {"tags": "acceptance"}
        self.follow_doctor()
        config = self.change(restarts=False)
        for key, value in options.items():
            require_equal(key, config.get(key, "0"), value)
        require("acceptance" in config.get("tags", "").split(";"), "it lacks the tag")

    def set_other_options(self) -> None:
        self.control_plane["vm"]["numa"] = "1"
        self.control_plane["disks"]["data"] |= {
            "ssd": False,
            "options": {"backup": False},
        }
        self.control_plane["nics"]["extra"]["mtu"] = 1400
        config = self.change(restarts=True, cores=1, memory="2304Mi", cpu="x86-64-v2")
        for key, value in {
            "cores": "1",
            "memory": "2304",
            "cpu": "x86-64-v2",
            "numa": "1",
        }.items():
            require_equal(key, config.get(key), value)
        disk = properties(config["scsi1"])
        require_equal(
            "the disk's options", (disk.get("backup"), disk.get("ssd", "0")), ("0", "0")
        )
        require_equal("the NIC's MTU", properties(config["net1"]).get("mtu"), "1400")

    def refuses_data_loss(self) -> None:
        self.control_plane["disks"] = {}
        self.slipway.run("apply", "--yes").expect(NEEDS_CONSENT)
        require("scsi1" in self.control_plane_vm().config(), "the disk is gone")

    def remove_devices(self) -> None:
        volume = properties(self.control_plane_vm().config()["scsi1"])[""]
        require(volume in self.volumes(), f"the storage does not list {volume}")
        config = self.change(restarts=True, nics={}, pci=[])
        left = {"scsi1", "unused0", "net1", "hostpci0"} & set(config)
        require(not left, f"it still has {', '.join(sorted(left))}")
        require(volume not in self.volumes(), f"{volume} is still on the storage")

    def volumes(self) -> list[str]:
        return [
            row["volid"]
            for _, row in self.site.content(self.site.options.storage, ["images"])
        ]

    def pass_device_through(self) -> None:
        mapping = self.site.options.pci
        if mapping is None:
            raise Skip("give --pci")
        self.control_plane["pci"] = [{"mapping": mapping}]
        self.follow_doctor()
        config = self.change(restarts=True)
        require_equal(
            "its device", properties(config.get("hostpci0", "")).get("mapping"), mapping
        )

    def repair(self) -> None:
        self.site.api.call("POST", f"{self.control_plane_vm().path}/status/stop")
        self.apply()
        require_equal(
            "its status", self.control_plane_vm().status()["status"], "running"
        )

    def change_firmware(self) -> None:
        machine = self.control_plane_vm().config()["smbios1"]
        config = self.change(restarts=True, firmware="uefi")
        require(config["smbios1"] != machine, "it is the same machine")
        require(config.get("bios") == "ovmf" and "efidisk0" in config, "it has no UEFI")

    def restart_under_ha(self) -> None:
        if not self.site.options.ha:
            raise Skip("give --ha")
        vm = self.control_plane_vm()
        self.site.api.call(
            "POST", "/cluster/ha/resources", sid=f"vm:{vm.vmid}", max_relocate=0
        )
        wait_for("HA to take the VM", self.is_under_ha, 300)
        require_equal(
            "memory", self.change(restarts=True, memory="2176Mi")["memory"], "2176"
        )

    def is_under_ha(self) -> bool:
        return bool(self.control_plane_vm().status()["ha"]["managed"])

    def replace(self) -> str:
        before = self.control_plane_vm()
        machine = before.config()["smbios1"]
        command = ["replace", self.node("cp-1")]
        if self.site.options.ha:
            # doctor does not ask for these, as only a VM that someone put in HA needs them.
            refusal = self.slipway.run(*command, *self.consent).expect(1).err
            require(
                "Sys.Audit and Sys.Console on /" in refusal, f"its advice is {refusal}"
            )
            self.operator.grant("/", "HA", {"Sys.Audit", "Sys.Console"})
        self.run_until_guests_are_awaited(command, set())
        after = self.control_plane_vm()
        require(after.config()["smbios1"] != machine, "it is the same machine")
        require_equal("its VMID", after.vmid, before.vmid)
        self.plans_nothing()
        if not self.site.options.ha:
            return ""
        wait_for("HA to take the new VM", self.is_under_ha, 120)
        return "it stays under HA"

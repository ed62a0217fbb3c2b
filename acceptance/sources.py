"""The other ways to a VM: an uploaded ISO, a template, and an SDN vnet."""

from acceptance import leftovers
from acceptance.blank_images import ISO_SIZE
from acceptance.bootless import BootlessTrial
from acceptance.outcomes import Skip, require, require_equal
from acceptance.proxmox import properties
from acceptance.trial import Check


class Iso(BootlessTrial):
    name = "iso"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines without Sys.AccessNetwork", self.prepare),
            ("create Talos VMs that boot an ISO", self.create),
            ("upload it and the first-boot ISOs", self.uploaded),
            ("the second plan is empty", self.plans_nothing),
            ("destroy leaves nothing", self.destroy),
        ]

    def prepare(self) -> str:
        self.withheld.add("Sys.AccessNetwork")
        self.images.downloads_by_hosts = 0
        self.cluster["talos"] |= {"boot": "iso", "delivery": "iso"}
        self.add_worker()
        return self.follow_doctor()

    def uploaded(self) -> None:
        require_equal(
            "the number of downloads by hosts", self.images.downloads_by_hosts, 0
        )
        files = self.site.content(self.site.options.image_storage, ["iso"])
        sizes = {row["volid"]: row["size"] for _, row in files}
        for node in "cp-1", "w-1":
            config = self.site.vm(self.node(node)).config()
            isos = [
                properties(value).get("")
                for value in config.values()
                if ":iso/" in value
            ]
            require_equal(f"the number of {node}'s ISOs", len(isos), 2)
            require(
                all(iso in sizes for iso in isos), f"the storage lacks one of {isos}"
            )
            require(
                ISO_SIZE in map(sizes.get, isos), "the Talos ISO did not arrive whole"
            )


class Template(BootlessTrial):
    name = "template"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines for a pool-limited token", self.prepare),
            ("create k3s VMs from a template, in the pool", self.create_in_pool),
            ("copy the template to a second host", self.copied),
            ("the second plan is empty", self.plans_nothing),
            ("destroy leaves the template and the pool", self.destroy),
        ]

    def prepare(self) -> str:
        template = self.make_bystander("original", is_template=True)
        del self.cluster["talos"]
        self.cluster |= {"distribution": "k3s", "template": template.vmid}
        self.proxmox["pool"] = self.cluster_name
        self.add_worker()
        detail = self.follow_doctor()
        # slipway keeps a pool that holds someone's grants, which would go with it.
        self.operator.names.add(self.cluster_name)
        path = f"/vms/{template.vmid}"
        held = self.site.api.get(
            "/access/permissions", userid=self.operator.user, path=path
        )
        require(
            "VM.Allocate" not in held.get(path, {}),
            "it may delete VMs outside the pool",
        )
        return detail

    def create_in_pool(self) -> str:
        detail = self.create()
        (pool,) = self.site.api.get("/pools", poolid=self.proxmox["pool"])
        members = {member.get("vmid") for member in pool["members"]}
        for node in "cp-1", "w-1":
            require(
                self.site.vm(self.node(node)).vmid in members,
                f"{node} is not in the pool",
            )
        return detail

    def copied(self) -> None:
        if len(self.site.hosts) < 2:
            raise Skip("there is one host")
        names = [
            vm.name
            for vm in leftovers.own_vms(self.site)
            if not self.site.is_own(vm.name)
        ]
        require_equal("the number of copies", len(names), 1)
        copy = self.site.vm(names[0])
        require_equal("its host", copy.host, self.site.hosts[1])
        require_equal("its `template`", copy.config().get("template"), "1")


class Sdn(BootlessTrial):
    name = "sdn"

    def why_skipped(self) -> str | None:
        return None if self.site.options.vnet else "give --vnet"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines for a vnet", self.prepare),
            ("create a VM on the vnet", self.create),
            ("the second plan is empty", self.plans_nothing),
            ("destroy leaves nothing", self.destroy),
        ]

    def prepare(self) -> str:
        vnets = [row["vnet"] for row in self.site.api.get("/cluster/sdn/vnets")]
        require(
            self.site.options.vnet in vnets,
            f"--vnet is none of the site's vnets, {vnets}",
        )
        self.proxmox["bridge"] = self.site.options.vnet
        self.cluster["network"].pop("vlan", None)
        return self.follow_doctor()

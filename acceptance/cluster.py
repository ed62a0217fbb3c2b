"""The cluster tier: real Talos, on the real network."""

from acceptance.outcomes import require, require_equal
from acceptance.trial import Check, Trial

NODES = ["cp-1", "cp-2", "cp-3", "w-1"]


class Cluster(Trial):
    name = "cluster"

    def checks(self) -> list[Check]:
        return [
            ("doctor's lines", self.prepare),
            ("three control planes and a worker are Ready", self.converge),
            ("the second plan is empty", self.plans_nothing),
            ("roll every node for more memory", self.roll),
            ("back up etcd", self.back_up),
            ("destroy leaves nothing", self.destroy),
        ]

    def prepare(self) -> str:
        options = self.site.options
        network = {
            "subnet": options.subnet,
            "vip": options.vip,
            "nodes": options.nodes,
            "gateway": options.gateway,
            "nameservers": options.nameservers,
        }
        self.cluster["network"] |= {
            key: value for key, value in network.items() if value
        }
        self.cluster["workers"] = {"w": dict(self.control_plane)}
        self.control_plane["count"] = 3
        if options.image_factory:
            self.fleet["mirrors"] = {"imageFactory": options.image_factory}
        return self.follow_doctor()

    def converge(self) -> str:
        self.slipway.run("apply", "--yes").expect(0)
        (status,) = self.slipway.run("status", "--json").expect(0).json()["clusters"]
        ready = sorted(node["name"] for node in status["nodes"] if node["ready"])
        require_equal("the list of Ready nodes", ready, list(map(self.node, NODES)))
        require_equal(
            "etcd's health",
            [member["healthy"] for member in status["etcd"]],
            [True] * 3,
        )
        require(status["healthy"], f"it is not healthy: {status['problems']}")
        return f"Kubernetes {status['nodes'][0]['kubelet']}"

    def plans_nothing(self) -> None:
        require_equal("the plan", self.plan(), [])

    def roll(self) -> None:
        self.control_plane["memory"] = self.cluster["workers"]["w"]["memory"] = "2304Mi"
        self.converge()
        for node in NODES:
            config = self.site.vm(self.node(node)).config()
            require_equal(f"the memory of {node}", config["memory"], "2304")
        self.plans_nothing()

    def back_up(self) -> str:
        file = self.slipway.folder / "etcd.backup"
        ending = self.slipway.run(
            "backup", self.cluster_name, "-o", file.name, "--json"
        )
        size = ending.expect(0).json()["snapshotBytes"]
        require(size > 0 and file.stat().st_size > 0, "the backup is empty")
        return f"a snapshot of {size >> 10} KiB"

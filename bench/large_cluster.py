"""Grows one cluster in the lab to 500 nodes, measuring `plan` and `render` on the way."""

import json
import subprocess
import tempfile
from pathlib import Path

import fleets
from measuring import Cost, Report, cost_of, median_cost, note

MOST_NODES = 500
FLEET = fleets.talos(1, MOST_NODES)
# tofu's time depends on how its 1,000 resources are linked. The target's baseline has the shape of
# a fleet, where each node refers to its VM; the other is the least that tofu can take.
LINKED_RESOURCES = """\
resource "terraform_data" "vm" {
  for_each = toset([for n in range(500) : "node-${n}"])
  input    = { name = each.key }
}
resource "terraform_data" "node" {
  for_each = terraform_data.vm
  input    = each.value.id
}
"""
UNLINKED_RESOURCES = """\
resource "terraform_data" "node" {
  count = 1000
  input = "node-${count.index}"
}
"""


def grow_to(nodes: int) -> None:
    Path("fleet.yaml").write_text(fleets.talos(1, nodes))
    seconds = cost_of("slipway", "apply", "--yes").seconds
    note(f"({nodes} nodes are Ready after {seconds:.0f} s)")
    # The control plane shares these cores, and is busy until each node's pods have started.
    cost_of("slipway", "kubeconfig", "c1", "--merge")
    cost_of("kubectl", "-n", "kube-system", "rollout", "status", "ds", "--timeout=10m")


def calls_to(service: str) -> int:
    lines = subprocess.check_output(["slipway-lab", "calls"], text=True).splitlines()
    return sum(json.loads(line)["service"] == service for line in lines)


def empty_plan() -> Cost:
    return cost_of("slipway", "plan", "--exit-code")


def check_that_plan_sees(nodes: int) -> int:
    """Returns the Proxmox requests of one plan."""
    proxmox, talos = calls_to("proxmox"), calls_to("talos")
    plan = json.loads(subprocess.check_output(["slipway", "plan", "--json"]))
    if plan["changes"] or plan["warnings"] or calls_to("talos") - talos < nodes:
        raise SystemExit(f"error: the plan did not see {nodes} healthy nodes: {plan}")
    return calls_to("proxmox") - proxmox


def tofu_plan(module: str) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "main.tf").write_text(module)
        cost_of("tofu", "init", folder=folder)
        cost_of("tofu", "apply", "-auto-approve", folder=folder)
        return median_cost(
            3, lambda: cost_of("tofu", "plan", "-detailed-exitcode", folder=folder)
        )


def talosctl_seconds(nodes: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generate = ["talosctl", "gen", "config", "c1", "https://10.1.0.2:6443"]
        # slipway's keys exist already, so making talosctl's is not timed either.
        cost_of("talosctl", "gen", "secrets", folder=folder)
        seconds = cost_of(
            *generate, "--with-secrets", "secrets.yaml", folder=folder
        ).seconds
        for node in range(nodes):
            link = {"interface": "eth0", "addresses": [f"10.1.0.{node + 3}/20"]}
            patch = json.dumps({"machine": {"network": {"interfaces": [link]}}})
            base = "controlplane.yaml" if node < 3 else "worker.yaml"
            command = ["talosctl", "machineconfig", "patch", base, "--patch", patch]
            seconds += cost_of(*command, "-o", f"{node}.yaml", folder=folder).seconds
        return seconds


def render_configs(nodes: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        cost = cost_of("slipway", "render", "--machine-configs", folder)
        if len(list(Path(folder).iterdir())) != nodes:
            raise SystemExit(f"error: render did not write {nodes} configs")
        return cost


def measure(report: Report) -> None:
    grow_to(50)
    check_that_plan_sees(50)
    small = median_cost(5, empty_plan)

    grow_to(100)
    report.ratio(
        "machine configs of 100 nodes, against talosctl",
        median_cost(5, lambda: render_configs(100)).seconds,
        talosctl_seconds(100),
        "s",
        1 / 30,
    )

    grow_to(MOST_NODES)
    requests = check_that_plan_sees(MOST_NODES)
    large = median_cost(5, empty_plan)
    tofu, least = tofu_plan(LINKED_RESOURCES), tofu_plan(UNLINKED_RESOURCES)
    note(f"(tofu peaks at {tofu.mebibytes:.0f} MiB; unlinked, {least.seconds:.1f} s)")
    work = f"empty plan of {MOST_NODES} nodes"
    report.ratio(f"{work}, against tofu", large.seconds, tofu.seconds, "s", 0.5)
    report.limit(f"{work}, memory", large.mebibytes, "MiB", 100)
    report.limit(f"{work}, Proxmox requests", requests, "", 2 * MOST_NODES + 50)
    report.growth(f"{work} against 50", large, small)

"""Runs inside slipway-lab: each command gets SIGKILL at a request, and is run again."""

import fcntl
import json
import os
import re
import signal
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

FLEET = Path("fleet.yaml")
CONSENT = ["--yes", "--allow-data-loss", "a"]


def run(*words: str) -> str:
    return subprocess.run(words, text=True, check=True, stdout=subprocess.PIPE).stdout


def edit(old: str, new: str) -> None:
    assert old in FLEET.read_text(), old
    FLEET.write_text(FLEET.read_text().replace(old, new))


def proxmox(path: str) -> Any:
    request = urllib.request.Request(
        f"{os.environ['PROXMOX_VE_ENDPOINT']}/api2/json{path}",
        headers={"Authorization": f"PVEAPIToken={os.environ['PROXMOX_VE_API_TOKEN']}"},
    )
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)["data"]


def volumes() -> set[str]:
    return {
        f"{host}/{volume['volid']}"
        for host in ("pve1", "pve2", "pve3")
        for storage in ("local", "local-lvm")
        for volume in proxmox(f"/nodes/{host}/storage/{storage}/content")
    }


def kill_and_rerun(request: str, *command: str) -> None:
    """Kills the command once it has logged a request that matches."""
    words = ["slipway", *command, *CONSENT]
    with subprocess.Popen([*words, "-v"], stderr=subprocess.PIPE, bufsize=0) as process:
        assert process.stderr is not None
        # With a small pipe it cannot run far ahead of this reader.
        fcntl.fcntl(process.stderr, fcntl.F_SETPIPE_SZ, 4096)
        for line in process.stderr:
            if re.search(request, line.decode()):
                process.kill()
                break
    assert process.returncode == -signal.SIGKILL, f"{command} never sent {request}"
    print(f"killed {command[0]} at {request}", flush=True)
    run(*words)


def check(control_planes: int, workers: int) -> None:
    run("slipway", "plan", "--exit-code")
    wanted = [f"a-cp-{n + 1}" for n in range(control_planes)]
    wanted += [f"a-w-{n + 1}" for n in range(workers)]
    vms = proxmox("/cluster/resources?type=vm")
    names = [
        proxmox(f"/nodes/{vm['node']}/qemu/{vm['vmid']}/config")["name"] for vm in vms
    ]
    assert sorted(name for name in names if name.startswith("a-")) == wanted, names
    nodes = json.loads(run("kubectl", "get", "nodes", "-o", "json"))["items"]
    assert [node["metadata"]["name"] for node in nodes] == wanted
    assert not any(node["spec"].get("unschedulable") for node in nodes)
    run("kubectl", "get", "configmap", "note")


def create(request: str) -> None:
    kill_and_rerun(request, "apply")
    run("slipway", "kubeconfig", "a", "--merge")
    run("kubectl", "create", "configmap", "note")


def talos() -> None:
    edit("count: 2", "count: 1")
    create("/Bootstrap")
    check(3, 1)
    edit("count: 3,", "count: 3, cores: 3,")
    kill_and_rerun("/Shutdown", "apply")
    check(3, 1)
    edit("v1.11.6", "v1.12.6")
    kill_and_rerun("/Upgrade", "apply")
    check(3, 1)
    kill_and_rerun("DELETE .*/qemu/", "replace", "a-cp-1")
    check(3, 1)
    run("slipway", "backup", "a", "-o", "a.backup")
    kill_and_rerun("/Reset", "restore", "a", "--from", "a.backup")
    check(3, 1)
    edit("count: 3,", "count: 1,")
    kill_and_rerun("/EtcdLeaveCluster", "apply")
    check(1, 1)


def k3s() -> None:
    create("POST .*/clone")
    check(3, 1)
    kill_and_rerun("POST .*/qemu ", "replace", "a-cp-2")
    check(3, 1)


before = volumes()
if "k3s" in FLEET.read_text():
    k3s()
else:
    talos()
kill_and_rerun("DELETE .*/qemu/", "destroy", "--all")
assert volumes() == before, volumes()
assert not list(Path(".slipway").glob("*.state"))

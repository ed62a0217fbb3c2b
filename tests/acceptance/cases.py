"""Runs scripts/acceptance in a lab that has other people's things, which must come out the same."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

SUITE = Path(__file__).parents[2] / "scripts/acceptance"
ENDPOINT, TOKEN = os.environ["PROXMOX_VE_ENDPOINT"], os.environ["PROXMOX_VE_API_TOKEN"]
SITE = ["--endpoint", ENDPOINT, "--storage", "local-lvm", "--image-storage", "local"]
SITE += ["--bridge", "vmbr0", "--vmids", "9100-9104"]
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def pve(path, *options):
    command = ["curl", "-fsS", "-H", f"Authorization: PVEAPIToken={TOKEN}", *options]
    return json.loads(
        subprocess.check_output([*command, f"{ENDPOINT}/api2/json{path}"])
    )["data"]


def lab(*words):
    return subprocess.check_output(["slipway-lab", *words], text=True)


def writes():
    calls = map(json.loads, lab("calls").splitlines())
    return [
        f"{call['method']} {call['path']}" for call in calls if call["method"] != "GET"
    ]


def snapshot():
    paths = [
        "/access/users?full=1",
        "/access/roles",
        "/access/acl",
        "/pools",
        "/storage",
    ]
    paths.append("/cluster/ha/resources")
    for host in pve("/nodes"):
        storages = f"/nodes/{host['node']}/storage"
        paths += [f"{storages}/{row['storage']}/content" for row in pve(storages)]
    for vm in pve("/cluster/resources?type=vm"):
        paths.append(f"/nodes/{vm['node']}/qemu/{vm['vmid']}/config")
    return {path: pve(path) for path in paths}


def make_vm(vmid, name):
    pve("/nodes/pve1/qemu", "-d", f"vmid={vmid}&name={name}&scsi0=local-lvm:1")


def add_lookalikes():
    """What a real fleet, and a run on another range, would have there."""
    make_vm(9099, "slipway-template-9000-0a1b2c3d")
    make_vm(9105, "acceptance9105-hardware-cp-1")
    pve("/access/users", "-d", "userid=acceptance91000-hardware@pve")
    pve("/access/roles", "-d", "roleid=SlipwayVMs&privs=VM.Audit")
    pve("/pools", "-d", "poolid=acceptance")
    iso = Path("slipway-abcdefgh-talos-v1.12.6-ce4c980550dd.iso")
    iso.write_bytes(bytes(2048))
    pve(
        "/nodes/pve1/storage/local/upload",
        "-F",
        "content=iso",
        "-F",
        f"filename=@{iso}",
    )


def start(*words, **options):
    command = [SUITE, *SITE, "--slipway", "slipway", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def finish(process, status):
    """The table's rows by result, each as "trial: check: detail"."""
    table = process.communicate()[0]
    print(table)
    logs = [log.read_text() for log in Path(os.environ["TMPDIR"]).glob("*.log")]
    assert process.returncode == status, "".join(logs)[-8000:]
    assert not UUID.search(table) and "pve.example.net" not in table
    assert not any(TOKEN.split("=")[1] in log for log in logs)
    rows = {"pass": [], "FAIL": [], "skip": []}
    for line in table.splitlines():
        cells = [cell.strip() for cell in line.split("|")]
        if len(cells) > 5 and cells[3] in rows:
            rows[cells[3]].append(f"{cells[1]}: {cells[2]}: {cells[5]}")
    return rows


def await_write(ending, process):
    seen = len(writes())
    while not any(write.endswith(ending) for write in writes()[seen:]):
        assert process.poll() is None
        time.sleep(0.2)


def hypervisor_in_full():
    rows = finish(start("hypervisor", "--vnet", "vnet1", "--pci", "gpu", "--ha"), 0)
    # The lab's hosts reach only the lab's own servers.
    assert len(rows["skip"]) == 1 and "the host downloads the image" in rows["skip"][0]
    touched = {int(vmid) for vmid in re.findall(r"/qemu/([0-9]+)", " ".join(writes()))}
    assert touched <= set(range(9100, 9105)), touched


def both_tiers():
    network = [
        "--subnet",
        "10.8.0.0/24",
        "--vip",
        "10.8.0.9",
        "--nodes",
        "10.8.0.10-10.8.0.13",
    ]
    rows = finish(start("hypervisor", "cluster", *network), 0)
    assert sum(row.startswith("cluster: ") for row in rows["pass"]) == 6
    assert any("has no `import` content" in row for row in rows["skip"])


def failures():
    # Each trial then fails with its VMs, files, pools and users in place.
    lab("fault", "refuse", "POST", "*/status/start", "403", "always")
    # The clean-up itself has to try again.
    lab("fault", "task-fails", "qmdestroy")
    lab("fault", "lose-reply", "DELETE", "/access/users/*")
    rows = finish(start("hypervisor"), 1)
    failed = [row.split(":")[0] for row in rows["FAIL"] if "403" in row]
    assert (
        failed == ["hardware", "iso", "template", "minting"] and len(rows["FAIL"]) == 4
    )
    assert rows["pass"][-1].startswith("site: nothing is left")


def interruptions():
    before = snapshot()
    for number in signal.SIGINT, signal.SIGHUP:
        # So that the VM is still being made when the clean-up begins.
        lab("fault", "task-slow", "qmcreate", "2")
        process = start("hypervisor")
        await_write("/qemu", process)
        for _ in range(3):
            process.send_signal(number)
            time.sleep(0.3)
        assert any(row.endswith("interrupted") for row in finish(process, 1)["FAIL"])
        assert snapshot() == before

    process = start("hypervisor")
    await_write("/status/start", process)
    process.kill()
    process.wait()
    assert "run `clean`" in finish(start("hypervisor"), 1)["FAIL"][0]
    # Whoever takes a VMID of the range meanwhile keeps it.
    make_vm(9104, "latecomer")
    finish(start("clean"), 0)
    pve("/nodes/pve1/qemu/9104", "-X", "DELETE")


def refusals():
    def refused(*words, **options):
        seen = len(writes())
        rows = finish(start(*words, **options), 1)
        assert writes()[seen:] == []
        return rows["FAIL"][0]

    for flag in range(0, len(SITE), 2):
        command = [
            SUITE,
            "hypervisor",
            "--slipway",
            "slipway",
            *SITE[:flag],
            *SITE[flag + 2 :],
        ]
        assert subprocess.run(command, check=False).returncode == 3
    for words in (
        ["cluster"],
        ["clean", "hypervisor"],
        ["hypervisor", "--vmids", "9995-10005"],
    ):
        finish(start(*words), 3)
    assert lab("calls").count("/version") == 0

    assert "not the one given" in refused("hypervisor", "--fingerprint", "0" * 64)
    assert "no host has the storages" in refused("hypervisor", "--storage", "typo")
    assert "guest 9099" in refused("hypervisor", "--vmids", "9095-9099")
    token = pve("/access/users/acceptance91000-hardware@pve/token/weak", "-X", "POST")
    weak = os.environ | {
        "PROXMOX_VE_API_TOKEN": f"{token['full-tokenid']}={token['value']}"
    }
    assert "needs the role Administrator" in refused("hypervisor", env=weak)
    pve("/access/users/acceptance91000-hardware@pve/token/weak", "-X", "DELETE")

    # A disk that was there first is not the suite's, also to `clean`.
    content = "/nodes/pve1/storage/local-lvm/content"
    disk = pve(content, "-d", "vmid=9101&filename=vm-9101-disk-0&size=1G")
    assert disk in refused("hypervisor")
    finish(start("clean"), 0)
    assert disk in [row["volid"] for row in pve(content)]
    pve(f"{content}/{disk}", "-X", "DELETE")


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    add_lookalikes()
    at_first = snapshot()
    globals()[sys.argv[1]]()
    at_last = snapshot()
    assert at_last == at_first, {
        key: now for key, now in at_last.items() if now != at_first.get(key)
    }

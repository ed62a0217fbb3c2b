"""Does an administrator's chores in the lab through proxmoxer, a client that knows nothing of it."""

import os
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

from proxmoxer import ProxmoxAPI, ResourceException


def connect() -> ProxmoxAPI:
    endpoint = urlsplit(os.environ["PROXMOX_VE_ENDPOINT"])
    token, secret = os.environ["PROXMOX_VE_API_TOKEN"].split("=")
    user, name = token.split("!")
    return ProxmoxAPI(
        endpoint.hostname,
        port=endpoint.port,
        user=user,
        token_name=name,
        token_value=secret,
        verify_ssl=os.environ["SSL_CERT_FILE"],
        timeout=60,
    )


def finish(pve: ProxmoxAPI, upid: str) -> None:
    task = pve.nodes(upid.split(":")[1]).tasks(upid)
    while (status := task.status.get())["status"] == "running":
        time.sleep(0.02)
    assert status["exitstatus"] == "OK", (status, task.log.get())


def volumes(pve: ProxmoxAPI, host: str, storage: str) -> set[str]:
    return {item["volid"] for item in pve.nodes(host).storage(storage).content.get()}


def main(major: str) -> None:
    pve = connect()
    assert pve.version.get()["version"].startswith(f"{major}.")
    first, second = sorted(node["node"] for node in pve.nodes.get())
    before = volumes(pve, first, "local-lvm")
    vmid = int(pve.cluster.nextid.get())

    hardware = {"scsi0": "local-lvm:4", "net0": "virtio,bridge=vmbr0"}
    finish(pve, pve.nodes(first).qemu.post(vmid=vmid, name="by-hand", **hardware))
    vm = pve.nodes(first).qemu(vmid)
    vm.config.put(memory=1024, description="a; b = c & d")
    assert vm.config.get()["description"].strip() == "a; b = c & d"

    content = pve.nodes(first).storage("local-lvm").content
    extra = content.post(vmid=vmid, filename=f"vm-{vmid}-disk-9", size="2G")
    vm.config.put(scsi1=extra)
    assert vm.config.get()["scsi1"] == f"{extra},size=2G"

    finish(pve, vm.status.start.post())
    finish(pve, vm.migrate.post(target=second, online=1, **{"with-local-disks": 1}))
    try:
        vm.config.get()
        raise AssertionError("the first host still has the VM")
    except ResourceException as error:
        assert "does not exist" in str(error), error

    vm = pve.nodes(second).qemu(vmid)
    assert vm.status.current.get()["status"] == "running"
    assert len(volumes(pve, second, "local-lvm")) == 2
    finish(pve, vm.status.stop.post())
    finish(pve, vm.delete())
    assert volumes(pve, first, "local-lvm") == before
    assert not volumes(pve, second, "local-lvm")

    # Large enough that proxmoxer streams it.
    image = Path("tools.iso")
    image.write_bytes(bytes(11 << 20))
    with image.open("rb") as file:
        upload = pve.nodes(first).storage("local").upload
        finish(pve, upload.post(content="iso", filename=file))
    assert volumes(pve, first, "local") == {"local:iso/tools.iso"}
    print("done")


if __name__ == "__main__":
    main(sys.argv[1])

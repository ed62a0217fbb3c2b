"""Measures the autoscaler's provider in the lab, against a real kube-apiserver.

Usage: python3 bench/autoscaler.py [--bin FOLDER] [--nodes N]

It prints the time from a request to Proxmox's first create, each call's latency once the pool has
N nodes, and the provider's peak memory. It fails if one misses its target.
"""

import argparse
import base64
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROVIDER = "127.0.0.1:8086"
METRICS = "127.0.0.1:8087"
SERVICE = (
    f"https://{PROVIDER}/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"
)
POOL = "burst"
FLEET = """
version: 1
name: bench
proxmox: {{endpoint: "https://pve.example.net:8006", storage: local-lvm}}
clusters:
  home:
    network: {{subnet: 10.9.0.0/21}}
    controlPlane: {{count: 1}}
    # The benchmark makes every call itself.
    components: {{cluster-autoscaler: {{values: {{replicaCount: 0}}}}}}
    autoscaler: {{endpoint: "{provider}"}}
    workers:
      burst: {{autoscale: {{max: {most}}}, memory: 2Gi}}
"""
WRITES = 20
# The provider polls each booting node, so more at once only loads the API server.
STEP = 50
# The provider makes two VMs at a time on each host.
HOSTS = 8

Call = tuple[str, bytes]


def output_of(*arguments: str) -> str:
    return subprocess.run(
        arguments, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def await_true(holds: Callable[[], bool], pause: float, limit: float = 1800) -> None:
    deadline = time.monotonic() + limit
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(
                "error: the provider did not get there:\n"
                + Path("log").read_text()[-3000:]
            )
        time.sleep(pause)


def field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


def increase(delta: int) -> Call:
    return "NodeGroupIncreaseSize", bytes([1 << 3, delta]) + field(2, POOL.encode())


def timed(calls: list[Call]) -> list[float]:
    """The milliseconds of each call, over one connection that is already open."""
    command = ["curl"]
    for index, (method, message) in enumerate([("Refresh", b""), *calls]):
        Path(f"request-{index}").write_bytes(
            b"\0" + len(message).to_bytes(4, "big") + message
        )
        command += ["--next"] if index else []
        command += [
            "-sS",
            "--http2",
            "--cacert",
            "ca.crt",
            "--cert",
            "tls.crt",
            "--key",
            "tls.key",
        ]
        command += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
        command += ["--data-binary", f"@request-{index}", "-o", os.devnull, "-D", "-"]
        command += ["-w", "seconds: %{time_total}\n", SERVICE + method]
    said = output_of(*command)
    if said.count("grpc-status: 0") != len(calls) + 1:
        sys.exit("error: a call failed:\n" + said[-2000:])
    return [
        1000 * float(seconds) for seconds in re.findall(r"seconds: (\S+)", said)[1:]
    ]


def metrics() -> str:
    try:
        with urllib.request.urlopen(f"http://{METRICS}/metrics") as reply:
            return str(reply.read().decode())
    except OSError:
        return ""


def await_joined(count: int) -> None:
    def have_joined() -> bool:
        page = metrics()
        if "failures_total" in page:
            sys.exit("error: a node failed:\n" + Path("log").read_text()[-3000:])
        return f'state="joined"}} {count}\n' in page

    await_true(have_joined, 1)


def milliseconds_to_first_create() -> float:
    """Includes starting curl, its handshake, and polling Proxmox every 10 ms."""
    proxmox = http.client.HTTPSConnection("pve.example.net", 8006)
    token = {"Authorization": "PVEAPIToken=" + os.environ["PROXMOX_VE_API_TOKEN"]}

    def guests() -> int:
        proxmox.request("GET", "/api2/json/cluster/resources?type=vm", headers=token)
        return len(json.load(proxmox.getresponse())["data"])

    before = guests()
    start = time.monotonic()
    timed([increase(1)])
    await_true(lambda: guests() > before, 0.01, 60)
    return 1000 * (time.monotonic() - start)


def latencies() -> dict[str, list[float]]:
    status: Any = json.loads(
        subprocess.run(
            ["slipway", "status", "--json"], check=False, stdout=subprocess.PIPE
        ).stdout
    )
    names = [
        node["name"] for node in status["clusters"][0]["nodes"] if node["pool"] == POOL
    ]
    nodes = [field(1, field(2, name.encode())) for name in names]
    pool = field(1, POOL.encode())
    batches: dict[str, list[Call]] = {
        "NodeGroupForNode": [("NodeGroupForNode", node) for node in nodes],
        **{method: [(method, b"")] * 100 for method in ("Refresh", "NodeGroups")},
        **{
            method: [(method, pool)] * 100
            for method in (
                "NodeGroupTargetSize",
                "NodeGroupNodes",
                "NodeGroupTemplateNodeInfo",
            )
        },
    }
    results = {method: timed(calls) for method, calls in batches.items()}
    # One at a time, as cluster-autoscaler makes them, each with the last one's work under way.
    deletions = [
        ("NodeGroupDeleteNodes", node + field(2, POOL.encode())) for node in nodes
    ]
    for calls in ([increase(1)] * WRITES, deletions[:WRITES]):
        for call in calls:
            results.setdefault(call[0], []).extend(timed([call]))
            time.sleep(1)
    return results


def measure(nodes: int) -> bool:
    subprocess.run(["slipway", "apply", "--yes"], check=True, capture_output=True)
    output_of("slipway", "kubeconfig", "home", "--merge")
    output_of(
        "slipway", "autoscaler", "kubeconfig", "home", "-o", "provider.kubeconfig"
    )
    secret = output_of(
        "kubectl",
        "-n",
        "kube-system",
        "get",
        "secret/slipway-autoscaler-client",
        "-o",
        "json",
    )
    for name, content in json.loads(secret)["data"].items():
        Path(name).write_bytes(base64.b64decode(content))
    serve = ["slipway", "autoscaler", "serve", "--kubeconfig", "provider.kubeconfig"]
    with open("log", "w") as log:
        provider = subprocess.Popen(
            [*serve, "--listen", PROVIDER, "--metrics", METRICS], stderr=log
        )
    try:
        await_true(
            lambda: "listening" in Path("log").read_text() and "_active 1" in metrics(),
            0.5,
            60,
        )
        rows = [
            ("first create, from 0 nodes", milliseconds_to_first_create(), 1000, "ms")
        ]
        for size in range(1, nodes, STEP):
            timed([increase(min(STEP, nodes - size))])
            await_joined(min(size + STEP, nodes))
        rows.append(
            (
                f"first create, at {nodes} nodes",
                milliseconds_to_first_create(),
                1000,
                "ms",
            )
        )
        await_joined(nodes + 1)
        for method, times in latencies().items():
            rows.append((f"{method}, median", statistics.median(times), 50, "ms"))
            rows.append((f"{method}, slowest of {len(times)}", max(times), 50, "ms"))
        peak = re.findall(
            r"VmHWM:\s*(\d+)", Path(f"/proc/{provider.pid}/status").read_text()
        )
        rows.append(("peak resident memory", int(peak[0]) / 1024, 50, "MiB"))
    finally:
        provider.terminate()
        provider.wait()
    for label, value, target, unit in rows:
        print(
            f"{label:45} {value:8.1f} {unit:3}  {'ok' if value < target else f'over {target}'}"
        )
    return all(value < target for _, value, target, _ in rows)


def main() -> int:
    script = Path(__file__).resolve()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=script.parent.parent / "build/bin")
    parser.add_argument("--nodes", type=int, default=200)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return 0 if measure(options.nodes) else 1
    with tempfile.TemporaryDirectory() as folder:
        fleet = Path(folder, "fleet.yaml")
        fleet.write_text(
            FLEET.format(provider=PROVIDER, most=options.nodes + 1 + WRITES)
        )
        inside = [
            sys.executable,
            str(script),
            "--inside",
            "--nodes",
            str(options.nodes),
        ]
        lab = [
            str(options.bin.resolve() / "slipway-lab"),
            "run",
            "-f",
            str(fleet),
            "--hosts",
            str(HOSTS),
            "--",
        ]
        return subprocess.run([*lab, *inside], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

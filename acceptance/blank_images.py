"""Stands in for the Image Factory and a chart repository, with images and a chart that are blank."""

import hashlib
import io
import json
import socket
import struct
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from acceptance.proxmox import Refusal
from acceptance.site import Site

CLUSTER = 1 << 16
ISO_SIZE = 4 << 20


def blank_qcow2() -> bytes:
    """64 MiB in four clusters: the header, the refcount table, its one block, and an empty L1."""
    header = struct.pack(
        ">4sIQIIQIIQQI",
        b"QFI\xfb",
        2,
        0,
        0,
        16,
        64 << 20,
        0,
        1,
        3 * CLUSTER,
        CLUSTER,
        1,
    )
    clusters = [
        header,
        struct.pack(">Q", 2 * CLUSTER),
        struct.pack(">4H", 1, 1, 1, 1),
        b"",
    ]
    return b"".join(cluster.ljust(CLUSTER, b"\0") for cluster in clusters)


def blank_chart(facts: dict[str, str]) -> bytes:
    packed, text = io.BytesIO(), json.dumps(facts).encode()
    member = tarfile.TarInfo(f"{facts['name']}/Chart.yaml")
    member.size = len(text)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(text))
    return packed.getvalue()


class BlankImages(ThreadingHTTPServer):
    """Listens on the address from which this machine reaches Proxmox."""

    def __init__(self, site: Site) -> None:
        address = site.api.local_address
        is_ipv6 = ":" in address
        self.address_family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        super().__init__((address, site.options.image_port), Handler)
        self.url = f"http://{f'[{address}]' if is_ipv6 else address}:{self.server_port}"
        self.downloads_by_hosts = 0
        self.chart = {"apiVersion": "v2", "name": "", "version": ""}
        threading.Thread(target=self.serve_forever, daemon=True).start()
        # Asked once, since behind a firewall a host's download gives up only after many minutes.
        self.why_unreachable = ""
        try:
            for host in site.hosts:
                site.api.get(
                    f"/nodes/{host}/query-url-metadata", url=f"{self.url}/blank.iso"
                )
        except Refusal as refusal:
            self.why_unreachable = str(refusal).partition(": ")[2]


class Handler(BaseHTTPRequestHandler):
    server: BlankImages
    timeout = 30

    def do_POST(self) -> None:
        schematic = self.rfile.read(
            min(int(self.headers.get("Content-Length", 0)), CLUSTER)
        )
        self.reply(json.dumps({"id": hashlib.sha256(schematic).hexdigest()}).encode())

    def do_GET(self) -> None:
        if self.path.endswith("/extensions/official"):
            self.reply(json.dumps([{"name": "siderolabs/qemu-guest-agent"}]).encode())
        elif self.path.endswith((".iso", ".qcow2")):
            if self.headers.get("User-Agent", "").startswith("Wget"):
                self.server.downloads_by_hosts += 1
            self.reply(bytes(ISO_SIZE) if self.path.endswith(".iso") else blank_qcow2())
        elif self.path == "/index.yaml":
            chart = self.server.chart
            entries = {chart["name"]: [{**chart, "urls": ["chart.tgz"]}]}
            self.reply(json.dumps({"apiVersion": "v1", "entries": entries}).encode())
        elif self.path == "/chart.tgz":
            self.reply(blank_chart(self.server.chart))
        else:
            self.send_error(404)

    do_HEAD = do_GET

    def reply(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass

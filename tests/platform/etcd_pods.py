"""Real etcd members behind a kubeadm cluster's etcd pods, and the kubelets' port forwarding.

Cluster API judges and changes a control plane through those, and the lab's kubelets run nothing.
"""

import base64
import json
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
import urllib.request
import zlib
from contextlib import suppress
from pathlib import Path

from lab import Cluster, run

CERTIFICATE, KEY = Path.home() / "etcd.crt", Path.home() / "etcd.key"
# By the name of its pod, the loopback address of each member that has been started.
members: dict[str, str] = {}


class PortForward(socketserver.StreamRequestHandler):
    """Enough of SPDY/3.1 for one connection: its first stream is for errors, its second for data."""

    DATA = 3

    def handle(self):
        pod = self.rfile.readline().decode().split()[1].split("?")[0].split("/")[3]
        while self.rfile.readline().strip():
            pass
        own = self.request.getsockname()[0]
        target = (members.get(pod, own), 2379 if pod.startswith("etcd-") else 6443)
        with suppress(OSError), socket.create_connection(target) as backend:
            self.wfile.write(
                b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
                b"X-Stream-Protocol-Version: portforward.k8s.io\r\n\r\n"
            )
            self.relay(backend)

    def relay(self, backend):
        headers = zlib.compressobj()
        while len(head := self.rfile.read(8)) == 8:
            kind, size = struct.unpack("!II", head)
            body = self.rfile.read(size & 0xFFFFFF)
            if kind == self.DATA:
                backend.sendall(body)
            elif kind == 0x80030001:
                none = headers.compress(bytes(4)) + headers.flush(zlib.Z_SYNC_FLUSH)
                self.send(0x80030002, body[:4] + none)
                if body[:4] == struct.pack("!I", self.DATA):
                    start(self.answer, backend)
        backend.shutdown(socket.SHUT_RDWR)

    def answer(self, backend):
        with suppress(OSError):
            while data := backend.recv(16384):
                self.send(self.DATA, data)

    def send(self, kind, body):
        self.wfile.write(struct.pack("!II", kind, len(body)) + body)


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def add_member(etcd, pod):
    address = f"127.0.23.{len(members) + 1}"
    name, peer = pod.removeprefix("etcd-"), f"http://{address}:2380"
    peers = []
    if members:
        request = json.dumps({"peerURLs": [peer]}).encode()
        url = f"http://{list(members.values())[-1]}:2381/v3/cluster/member/add"
        with urllib.request.urlopen(url, request) as reply:
            known = json.load(reply)["members"]
        peers = [f"{it['name']}={it['peerURLs'][0]}" for it in known if "name" in it]
    flags = {
        "name": name,
        "data-dir": Path.home() / pod,
        "cert-file": CERTIFICATE,
        "key-file": KEY,
        "listen-client-urls": f"https://{address}:2379,http://{address}:2381",
        "advertise-client-urls": f"https://{address}:2379",
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": ",".join([*peers, f"{name}={peer}"]),
        "initial-cluster-state": "existing" if members else "new",
    }
    words = [f"--{key}={value}" for key, value in flags.items()]
    subprocess.Popen([etcd, *words], stderr=subprocess.DEVNULL)
    members[pod] = address


def serve(etcd, manager, name):
    """Never returns. What it starts ends with the lab."""
    ca = {}
    while not ca:
        time.sleep(2)
        # The manager may not be up yet.
        with suppress(AssertionError):
            ca = Cluster(manager).get("secret", f"{name}-etcd", f"capi-{name}")
    authority = Path.home() / "etcd-ca.pem"
    parts = [base64.b64decode(ca["data"][key]) for key in ("tls.crt", "tls.key")]
    authority.write_bytes(b"\n".join(parts))
    run(
        *("openssl", "req", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=etcd"),
        *("-CA", authority, "-out", CERTIFICATE, "-keyout", KEY),
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATE, KEY)
    server = socketserver.ThreadingTCPServer(("", 10250), PortForward)
    server.daemon_threads = True
    server.socket = context.wrap_socket(server.socket, server_side=True)
    start(server.serve_forever)
    while True:
        # Its API is down before the first machine is up, and while the VIP moves.
        with suppress(AssertionError, OSError):
            for pod in Cluster(name).all("pods"):
                title = pod["metadata"]["name"]
                if title.startswith("etcd-") and title not in members:
                    add_member(etcd, title)
        time.sleep(2)

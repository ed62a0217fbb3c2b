"""What the scenarios do inside a lab."""

import json
import subprocess
import time
from pathlib import Path


def run(*words, status=0, text=None):
    done = subprocess.run(
        words, input=text, capture_output=True, text=True, check=False, timeout=1500
    )
    assert status in (None, done.returncode), f"{words}\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def until(what, holds, seconds=240):
    """Prints how long it took."""
    start = time.monotonic()
    while not holds():
        assert time.monotonic() - start < seconds, f"gave up waiting for {what}"
        time.sleep(1)
    print(f"{what}: {time.monotonic() - start:.0f} s", flush=True)


def edit(old, new):
    fleet = Path("fleet.yaml")
    assert old in fleet.read_text(), old
    fleet.write_text(fleet.read_text().replace(old, new))


def push(message):
    """As someone who never runs `slipway apply`."""
    run("slipway", "render")
    run("git", "add", "--all")
    run("git", "commit", "--quiet", "--message", message)
    run("git", "push", "--quiet")


def converge(*flags):
    out = run("slipway", "apply", "--yes", "--push", *flags)
    run("slipway", "plan", "--exit-code", *flags)
    return out


def status(cluster):
    done = subprocess.run(
        ["slipway", "status", "--json", "-c", cluster], capture_output=True, check=False
    )
    return json.loads(done.stdout)["clusters"][0]


class Cluster:
    def __init__(self, name):
        self.config = Path.home() / name
        if not self.config.exists():
            run("slipway", "kubeconfig", name, "-o", self.config)

    def kubectl(self, *words, text=None):
        return run("kubectl", "--kubeconfig", self.config, *words, text=text)

    def get(self, kind, name, namespace="default"):
        """An empty map if it is missing."""
        out = self.kubectl(
            "get", kind, name, "-n", namespace, "-ojson", "--ignore-not-found"
        )
        return json.JSONDecoder().raw_decode(out)[0] if out.startswith("{") else {}

    def all(self, kinds):
        out = self.kubectl("get", kinds, "-A", "-ojson")
        return json.JSONDecoder().raw_decode(out)[0]["items"]

    def create(self, manifest):
        self.kubectl("create", "-f-", text=json.dumps(manifest))


def holds(item, kind):
    conditions = item.get("status", {}).get("conditions", [])
    return any(it["type"] == kind and it.get("status") == "True" for it in conditions)

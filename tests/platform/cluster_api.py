"""Cluster API's real controllers make, scale, upgrade and remove machines.

Usage: cluster_api.py ETCD, in a lab with examples/cluster-api.yaml. With an `image` in place of
its `template`, lab1 is upgraded too. Without lab1, edge's pool is scaled instead.
"""

import json
import os
import ssl
import sys
import urllib.request
from pathlib import Path

import etcd_pods

from lab import Cluster, converge, edit, holds, run, until


def vms(cluster):
    """The hosts of the machines that Cluster API has made for it."""
    request = urllib.request.Request(
        os.environ["PROXMOX_VE_ENDPOINT"] + "/api2/json/cluster/resources?type=vm",
        headers={"Authorization": "PVEAPIToken=" + os.environ["PROXMOX_VE_API_TOKEN"]},
    )
    with urllib.request.urlopen(request, context=ssl.create_default_context()) as reply:
        guests = json.load(reply)["data"]
    return sorted(
        it["node"] for it in guests if f"capi.capi.{cluster}" in it.get("tags", "")
    )


def workers(name):
    return [
        it
        for it in Cluster(name).all("nodes")
        if "slipway.dev/shape" in it["metadata"]["labels"] and holds(it, "Ready")
    ]


def demand(name):
    """Two pods, each of which needs an on-demand node to itself."""
    labels = {"app": "load"}
    apart = {
        "topologyKey": "topology.kubernetes.io/zone",
        "labelSelector": {"matchLabels": labels},
    }
    on_demand = {
        "matchExpressions": [{"key": "slipway.dev/shape", "operator": "Exists"}]
    }
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    pod = {
        "containers": [{"name": "load", "image": "lab.invalid/load"}],
        "affinity": {
            "podAntiAffinity": {required: [apart]},
            "nodeAffinity": {required: {"nodeSelectorTerms": [on_demand]}},
        },
    }
    spec = {
        "replicas": 2,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    Cluster(name).create(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "load"},
            "spec": spec,
        }
    )
    until(f"two workers of {name}", lambda: len(workers(name)) == 2, 600)


def destroy(name):
    run("slipway", "destroy", "-c", name, "--yes", "--allow-data-loss", name)
    assert vms(name) == []


def upgrade():
    def versions():
        nodes = Cluster("lab1").all("nodes")
        return [it["status"]["nodeInfo"]["kubeletVersion"] for it in nodes]

    edit("v1.35.9", "v1.36.3")
    converge("-c", "mgmt", "-c", "lab1")
    until("an upgrade", lambda: versions() == ["v1.36.3"] * 3, 600)


def whole_cluster():
    etcd_pods.start(etcd_pods.serve, sys.argv[1], "mgmt", "lab1")
    converge("-c", "mgmt", "-c", "lab1")
    assert vms("lab1") == ["pv1-1"]
    demand("lab1")
    assert vms("lab1") == ["pv1-1", "pv1-1", "pv1-2"]
    if "image:" in FLEET:
        upgrade()
    destroy("lab1")


def worker_pool():
    converge()
    assert vms("edge") == []
    demand("edge")
    assert vms("edge") == ["pv1-1", "pv1-2"]
    destroy("edge")


FLEET = Path("fleet.yaml").read_text()
if "  lab1:" in FLEET:
    whole_cluster()
else:
    worker_pool()

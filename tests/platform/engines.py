"""What must hold under Argo CD and Flux, real or not. Run it in a lab with engines.yaml.

Usage: engines.py [STEP...], which runs every step unless some are named.
"""

import json
import shutil
import sys
from pathlib import Path

from lab import Cluster, converge, edit, holds, push, run, status, until

IS_FLUX = "engine: flux" in Path("fleet.yaml").read_text()
HOME = "flux-system" if IS_FLUX else "argocd"
EXTRA = Path("gitops/clusters/hub/extra")
BAD_IMAGE = "podAnnotations: {lab.slipway.dev/waiting: ImagePullBackOff}"


def is_in_sync(cluster):
    if IS_FLUX:
        return all(
            holds(it, "Ready") for it in cluster.all("kustomizations,helmreleases")
        )
    return all(
        it.get("status", {}).get("sync", {}).get("status") == "Synced"
        and it["status"]["health"]["status"] == "Healthy"
        and it["status"].get("operationState", {}).get("phase") != "Running"
        for it in cluster.all("applications")
    )


def ready_pods(name, cluster="hub"):
    live = Cluster(cluster).get("deployment", name, name).get("status", {})
    is_whole = live.get("updatedReplicas") == live.get("replicas")
    return live.get("availableReplicas", 0) if is_whole else 0


def has_bad_pod(namespace):
    return "ImagePullBackOff" in Cluster("hub").kubectl("get", "pods", "-n", namespace)


def row(name):
    return next(it for it in status("hub")["components"] if it["name"] == name)


def hand_over():
    """What slipway installed first is taken over with no restart and no lasting drift."""
    hub = Cluster("hub")
    until("no drift", lambda: is_in_sync(hub))
    owners = [
        json.dumps(it["metadata"]["ownerReferences"])
        for it in hub.all("replicasets,controllerrevisions")
    ]
    assert len(owners) > 8 and len(owners) == len(set(owners)), owners
    marks = json.dumps(hub.get("daemonset", "cilium", "kube-system")["metadata"])
    assert "hub-cilium" in marks, marks


def order():
    hub = Cluster("hub")
    made = [
        hub.get(kind, name, namespace)["metadata"]["creationTimestamp"]
        for kind, name, namespace in (
            ("deployment", "metallb-controller", "metallb-system"),
            ("ipaddresspool", "default", "metallb-system"),
            ("deployment", "traefik", "traefik"),
            ("deployment", "podinfo", "podinfo"),
        )
    ]
    assert made == sorted(made), made


def refused_value():
    edit("{replicas: 1}", "{replicas: -1}")
    push("Ask for what the API server refuses")
    until(
        "a failing sync",
        lambda: "must be greater than or equal to 0" in str(row("podinfo")),
    )
    assert not status("hub")["healthy"]
    edit("{replicas: -1}", "{replicas: 2}")
    push("Mend it")
    until("the fix of a refused value", lambda: ready_pods("podinfo") == 2)
    edit("{replicas: 2}", "{replicas: 1}")


def hanging_rollout():
    """The chart has a hook that waits for its pods, and the root waits for the chart."""
    edit("{replicaCount: 1}", "{" + BAD_IMAGE + "}")
    push("Name a bad image")
    until("a bad pod", lambda: has_bad_pod("cert-manager"))
    edit(BAD_IMAGE, "replicaCount: 2")
    push("Mend it")
    until("the fix of a hanging rollout", lambda: ready_pods("cert-manager") == 2)
    until("no drift", lambda: is_in_sync(Cluster("hub")))


def node_down():
    hub = Cluster("hub")
    run("slipway-lab", "fault", "stop", "hub-spare-1")
    until(
        "a DaemonSet that lacks a pod",
        lambda: (
            hub.get("daemonset", "cilium", "kube-system")["status"]["numberReady"] == 1
        ),
    )
    edit("{replicas: 1}", "{replicas: 3}")
    push("Change what comes after the CNI")
    until("a change while a node is down", lambda: ready_pods("podinfo") == 3)
    run("slipway-lab", "fault", "start", "hub-spare-1")
    converge("-c", "hub")


def spokes():
    converge()
    assert ready_pods("podinfo", "full") == 1 and ready_pods("podinfo", "bare") == 1
    assert Cluster("full").get("ipaddresspool", "default", "metallb-system")
    assert not Cluster("bare").get("namespace", HOME)
    for name in ("hub", "full"):
        until(f"no drift in {name}", lambda name=name: is_in_sync(Cluster(name)))


def manifest(version, kind, name, **rest):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **rest}


def claim(name, namespace, **metadata):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    made = manifest("v1", "PersistentVolumeClaim", name, spec=spec)
    made["metadata"].update(namespace=namespace, **metadata)
    return made


def failing_extra():
    EXTRA.mkdir()
    bad = manifest("v1", "Service", "bad", spec={"ports": [{"port": 70000}]})
    bad["metadata"]["namespace"] = "default"
    (EXTRA / "bad.yaml").write_text(json.dumps(bad))
    push("Add what the API server refuses")
    until("a failing row", lambda: "between 1 and 65535" in str(row("extra")))
    assert not status("hub")["healthy"]
    shutil.rmtree(EXTRA)
    push("Take it back")
    converge("-c", "hub")
    assert row("extra")["ready"]


def guards():
    hub = Cluster("hub")
    schema = {"openAPIV3Schema": {"type": "object"}}
    definition = {
        "group": "example.net",
        "scope": "Cluster",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    kept = [
        manifest("v1", "Namespace", "mine"),
        claim("mine", "default"),
        manifest(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "things.example.net",
            spec=definition,
        ),
    ]
    plain = manifest("v1", "ConfigMap", "plain")
    plain["metadata"]["namespace"] = "default"
    EXTRA.mkdir()
    (EXTRA / "all.yaml").write_text("\n---\n".join(map(json.dumps, [*kept, plain])))
    push("Add things of my own")
    until("extra", lambda: hub.get("configmap", "plain"))
    uid = hub.get("deployment", "podinfo", "podinfo")["metadata"]["uid"]
    owner = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "name": "podinfo",
        "uid": uid,
    }
    hub.create(claim("owned", "podinfo", ownerReferences=[owner]))

    shutil.rmtree(EXTRA)
    text = Path("fleet.yaml").read_text()
    text = (
        text[: text.index("      nfs:")]
        + text[text.index("  full:") : text.index("  bare:")]
    )
    Path("fleet.yaml").write_text(text.replace("      cilium: {}\n", ""))
    push("Remove them, storage, the CNI, a chart and a cluster")
    until("pruning", lambda: not hub.get("configmap", "plain"))
    until("an uninstall", lambda: not hub.get("deployment", "podinfo", "podinfo"))
    until(
        "the garbage collector",
        lambda: "podinfo-" not in hub.kubectl("get", "pods", "-A"),
    )
    for kind, name, namespace in (
        *((it["kind"], it["metadata"]["name"], "default") for it in kept),
        ("namespace", "podinfo", "default"),
        ("pvc", "owned", "podinfo"),
        ("deployment", "nfs-subdir-external-provisioner", "nfs-storage"),
        ("daemonset", "cilium", "kube-system"),
    ):
        live = hub.get(kind, name, namespace)
        assert live and "deletionTimestamp" not in live["metadata"], (kind, name)
    if (Path.home() / "bare").exists():
        assert ready_pods("podinfo", "bare") == 1


STEPS = [
    hand_over,
    order,
    refused_value,
    hanging_rollout,
    node_down,
    failing_extra,
    spokes,
    guards,
]

if __name__ == "__main__":
    converge("-c", "hub")
    for step in STEPS:
        if len(sys.argv) == 1 or step.__name__ in sys.argv:
            print(step.__name__, flush=True)
            step()

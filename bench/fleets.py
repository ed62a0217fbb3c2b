"""The fleets that the benchmarks use."""

HEADER = """\
version: 1
name: bench
proxmox: {endpoint: "https://pve.example.net:8006", storage: local-lvm}
"""
PLATFORM = """\
gitops: {repo: "https://git.example.net/me/platform.git"}
defaults:
  components:
    cilium:
    metallb:
    traefik:
    cert-manager:
    metrics-server:
    proxmox-csi: {storages: [local-lvm]}
    prometheus:
    grafana: {expose: {ingress: "grafana.{cluster}.example.net"}}
"""


def talos(clusters: int, nodes: int, shared: str = "") -> str:
    """Each cluster has three control planes, and workers for the rest of its nodes."""
    return f"{HEADER}{shared}clusters:\n" + "".join(
        f"  c{number}:\n"
        f"    network: {{subnet: 10.{number}.0.0/20, pods: 10.240.0.0/14}}\n"
        "    controlPlane: {count: 3}\n"
        f"    workers: {{general: {{count: {nodes - 3}, memory: 2Gi}}}}\n"
        for number in range(1, clusters + 1)
    )


def with_platform(clusters: int) -> str:
    """Ten nodes a cluster, with eight components under Argo CD."""
    return talos(clusters, 10, PLATFORM)

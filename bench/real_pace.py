"""How close `apply` comes to the time that the lab's own durations force on it."""

import re
from pathlib import Path

from measuring import Report, cost_of

LAB = Path(__file__).resolve().parent.parent / "lab"
UNITS = {"ms": 0.001, "s": 1, "min": 60}

# What no order of work can overlap. etcd takes one learner at a time, so the third control plane
# starts only once the second is a voter. Waiting for a storage's lock is not counted.
CRITICAL_PATH = [
    *("download", "configure", "copy_disk", "allocate", "resize", "start"),
    *("boot", "start_api", "start_services", "start_etcd", "join_etcd"),
    *("start_etcd", "promote") * 2,
    "start_pods",
]


def real_durations() -> dict[str, float]:
    tasks = (LAB / "proxmox/durations.hpp").read_text()
    steps = (LAB / "talos/timings.hpp").read_text()
    found = re.findall(r"Duration (\w+) = (\d+)(\w+);", tasks)
    found += re.findall(r"Timing (\w+) *\{.*, *(\d+)(\w+)\}", steps)
    return {name: int(number) * UNITS.get(unit, 0) for name, number, unit in found}


def measure(report: Report, work: str) -> None:
    durations = real_durations()
    least = sum(durations[step] for step in CRITICAL_PATH)
    seconds = cost_of("slipway", "apply", "--yes").seconds
    report.ratio(f"{work}, against the critical path", seconds, least, "s", 1.10)

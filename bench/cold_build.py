"""`scripts/build` in a new clone, with no compiler cache."""

import tempfile
from pathlib import Path

from measuring import Report, cost_of

ROOT = Path(__file__).resolve().parent.parent


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name:
        cost_of("git", "clone", str(ROOT), name)
        build = ["env", "CCACHE_DISABLE=1", "taskset", "-c", "0,1", "scripts/build"]
        seconds = cost_of(*build, folder=Path(name)).seconds
    report.limit("cold build on two cores", seconds / 60, "min", 10)

"""Runs a command for its time and memory, and prints results beside their targets."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def cost_of(*command: str, folder: Path = Path()) -> Cost:
    """Wall time, and the peak memory of the largest process. A failure ends the benchmark."""
    # A child of Python would start out with Python's peak memory, so GNU time runs it.
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.monotonic()
        result = subprocess.run(
            ["time", "--format=%M", "--output", peak.name, *command],
            cwd=folder,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        seconds = time.monotonic() - start
        if result.returncode != 0:
            sys.exit(f"error: {' '.join(command)} failed:\n{result.stdout[-3000:]}")
        return Cost(seconds, int(peak.read()) / 1024)


def median_cost(runs: int, run: Callable[[], Cost]) -> Cost:
    costs = [run() for _ in range(runs)]
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.mebibytes for cost in costs),
    )


class Report:
    """One line a figure. A ratio is the figure over its baseline."""

    def __init__(self) -> None:
        self.has_met_targets = True

    def ratio(
        self, work: str, figure: float, baseline: float, unit: str, most: float
    ) -> None:
        ratio = figure / baseline
        beside = f"baseline {baseline:8.3f} {unit:3}  ratio {ratio:6.3f}"
        self._print(work, f"{figure:8.3f} {unit:3}  {beside}", ratio, most)

    def limit(self, work: str, figure: float, unit: str, most: float) -> None:
        self._print(work, f"{figure:8.1f} {unit:3}", figure, most)

    def growth(self, work: str, large: Cost, small: Cost) -> None:
        """For ten times the input."""
        self.ratio(f"{work}, time", large.seconds, small.seconds, "s", 12)
        self.ratio(f"{work}, memory", large.mebibytes, small.mebibytes, "MiB", 12)

    def _print(self, work: str, figures: str, value: float, most: float) -> None:
        self.has_met_targets &= value <= most
        verdict = "ok" if value <= most else "MISSED"
        print(f"{work:46} {figures:52} at most {most:<6.4g} {verdict}", flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def is_in_lab() -> bool:
    return "SLIPWAY_LAB" in os.environ

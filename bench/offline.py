"""How `validate` and `render` grow from 5 clusters to 50."""

import tempfile
from functools import partial
from pathlib import Path

import fleets
from measuring import Cost, Report, cost_of, median_cost


def in_new_folder(command: str, clusters: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "fleet.yaml").write_text(fleets.with_platform(clusters))
        return cost_of("slipway", command, folder=Path(name))


def measure(report: Report) -> None:
    for command in ("validate", "render"):
        small, large = (
            median_cost(9, partial(in_new_folder, command, clusters))
            for clusters in (5, 50)
        )
        report.growth(f"{command}, 50 clusters against 5", large, small)

"""Runs the trials in turn, and cleans up after each however it ends."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from acceptance import leftovers
from acceptance.blank_images import BlankImages
from acceptance.cluster import Cluster
from acceptance.hardware import Hardware
from acceptance.minting import Minting
from acceptance.options import TRIALS, Options, parse_options
from acceptance.outcomes import Failure, Interruption, Skip
from acceptance.report import Report, Row
from acceptance.site import Site
from acceptance.sources import Iso, Sdn, Template
from acceptance.trial import Trial

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def ignore_signals() -> None:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(*_: object) -> None:
    ignore_signals()
    raise Interruption


def attempt(
    report: Report, trial: str, title: str, check: Callable[[], str | None]
) -> bool:
    """Adds the check's row, and says whether later ones can run."""
    row, start = Row(trial, title, "FAIL", detail="interrupted"), time.monotonic()
    try:
        row.detail = check() or ""
        row.result = "pass"
    except Skip as reason:
        row.result, row.detail = "skip", str(reason)
    except Failure as failure:
        row.detail = str(failure)
    except Exception as error:  # noqa: BLE001  An odd reply fails one trial, not the run.
        report.log(traceback.format_exc())
        row.detail = f"the suite did not expect this: {error!r}"
    finally:
        row.seconds = time.monotonic() - start
        report.add(row)
    return row.result != "FAIL"


def run_trial(trial: Trial) -> None:
    report, obstacle = trial.site.report, trial.why_skipped()
    for title, check in trial.checks():
        if obstacle:
            report.add(Row(trial.name, title, "skip", detail=obstacle))
        elif not attempt(report, trial.name, title, check):
            obstacle = "an earlier check failed"


class Run:
    site: Site

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report

    def look(self) -> None:
        self.site = Site(self.options, self.report)
        self.report.facts.append(self.site.describe())
        if self.options.tiers != ["clean"]:
            version = subprocess.check_output(
                [self.options.slipway, "version"], timeout=60
            )
            self.report.facts.insert(0, version.decode().splitlines()[0])
            leftovers.require_free_range(self.site)

    def trials(self, scratch: Path) -> list[Trial]:
        trials: list[Trial] = []
        if "hypervisor" in self.options.tiers:
            images = BlankImages(self.site)
            kinds = Hardware, Iso, Template, Sdn, Minting
            wanted = self.options.only or TRIALS
            trials += [
                kind(self.site, scratch, images)
                for kind in kinds
                if kind.name in wanted
            ]
        if "cluster" in self.options.tiers:
            trials.append(Cluster(self.site, scratch))
        return trials

    def clean_up(self, finders: leftovers.Finders) -> None:
        attempt(
            self.report,
            "site",
            "nothing is left",
            lambda: leftovers.sweep(self.site, finders),
        )

    def carry_out(self) -> None:
        if not attempt(
            self.report, "site", "the token, hosts, storages and range", self.look
        ):
            return
        if self.options.tiers == ["clean"]:
            self.clean_up(leftovers.NAMED_THINGS)
            return
        with tempfile.TemporaryDirectory(prefix="slipway-acceptance-") as scratch:
            try:
                for trial in self.trials(Path(scratch)):
                    leftovers.sweep(self.site, leftovers.EVERYTHING)
                    run_trial(trial)
                # Also here, so that no signal can arrive inside `finally`.
                ignore_signals()
            finally:
                ignore_signals()
                self.report.say("Cleaning up, which Ctrl-C does not stop.")
                self.clean_up(leftovers.EVERYTHING)


def main() -> int:
    options = parse_options()
    descriptor, log = tempfile.mkstemp(prefix="slipway-acceptance-", suffix=".log")
    os.close(descriptor)
    report = Report(Path(log))
    report.hide(options.token.partition("=")[2])
    report.hide(urlsplit(options.endpoint).netloc, "(endpoint)")
    try:
        for number in SIGNALS:
            signal.signal(number, interrupt)
        Run(options, report).carry_out()
        ignore_signals()
    except (Interruption, Exception) as error:  # noqa: BLE001  The table is still due.
        ignore_signals()
        report.log(traceback.format_exc())
        report.add(
            Row(
                "site",
                "the run reaches its end",
                "FAIL",
                detail=str(error) or "interrupted",
            )
        )
    if report.count("FAIL"):
        report.say(f"All that slipway printed is in {log}.")
    else:
        os.remove(log)
    with contextlib.suppress(OSError):
        print(f"\n{report.table()}", flush=True)
    return 1 if report.count("FAIL") else 0


if __name__ == "__main__":
    sys.exit(main())

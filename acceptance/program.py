"""Runs the real slipway in a folder of its own."""

import json
import os
import re
import secrets
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from acceptance.options import TOKEN_VARIABLE
from acceptance.outcomes import require, wait_for
from acceptance.site import Site

# slipway bounds each of its waits, so only a fault of its own can reach this.
LONGEST_COMMAND = 2 * 3600
PASSED_ON = re.compile(
    r"PATH|TMPDIR|LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|(https?|all|no)_proxy",
    re.IGNORECASE,
)


@dataclass
class Ending:
    command: str
    status: int
    out: str
    err: str

    def expect(self, status: int) -> "Ending":
        said = self.err[max(self.err.find("error:"), 0) :]
        require(
            self.status == status, f"`{self.command}` ended with {self.status}: {said}"
        )
        return self

    def json(self) -> Any:
        return json.loads(self.out)


def events_in(output: str) -> list[Any]:
    """The last line may be only half written."""
    return [json.loads(line) for line in output.split("\n")[:-1]]


class Program:
    def __init__(
        self, site: Site, folder: Path, token: str, fleet: dict[str, Any]
    ) -> None:
        self._site = site
        self._fleet = fleet
        self.folder = folder
        key = secrets.token_urlsafe(32)
        site.report.hide(key)
        environment = {
            name: text for name, text in os.environ.items() if PASSED_ON.fullmatch(name)
        }
        # The suite's own client uses no proxy, and its own server is on this machine.
        direct = [
            urlsplit(site.options.endpoint).hostname,
            site.api.local_address,
            "127.0.0.0/8",
        ]
        direct.append(environment.get("no_proxy") or environment.get("NO_PROXY"))
        self._environment = environment | {
            TOKEN_VARIABLE: token,
            "SLIPWAY_STATE_KEY": key,
            "HOME": str(folder),
            "no_proxy": ",".join(filter(None, direct)),
        }

    def run(
        self, *words: str, until: Callable[[list[Any]], bool] | None = None
    ) -> Ending:
        """Presses Ctrl-C as soon as `until` likes the events so far."""
        command = " ".join(["slipway", *words])
        (self.folder / "fleet.yaml").write_text(json.dumps(self._fleet, indent=2))
        out, err = self.folder / "out", self.folder / "err"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [self._site.options.slipway, *words],
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                # So that a Ctrl-C at the terminal reaches it once, from here.
                start_new_session=True,
            )
            try:
                wait_for(
                    f"`{command}`",
                    lambda: (
                        process.poll() is not None
                        or (until and until(events_in(out.read_text())))
                    ),
                    LONGEST_COMMAND,
                )
            finally:
                stop(process)
                self._site.report.log(
                    f"$ {command}\n{err.read_text()}{out.read_text()}"
                )
        return Ending(command, process.returncode, out.read_text(), err.read_text())


def stop(process: subprocess.Popen[bytes]) -> None:
    try:
        process.send_signal(signal.SIGINT)
        process.wait(60)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()

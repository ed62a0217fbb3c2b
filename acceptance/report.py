"""The log and the table. Everything that is written passes through `Report.censor`."""

import contextlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Result = Literal["pass", "FAIL", "skip"]
LONGEST_DETAIL = 400


@dataclass
class Row:
    trial: str
    check: str
    result: Result
    seconds: float = 0
    detail: str = ""


class Report:
    def __init__(self, log: Path) -> None:
        self.log_path = log
        self.facts: list[str] = []
        self.rows: list[Row] = []
        self._stand_ins: dict[str, str] = {}

    def hide(self, text: str, stand_in: str = "(secret)") -> None:
        self._stand_ins[text] = stand_in

    def censor(self, text: str) -> str:
        for hidden, stand_in in self._stand_ins.items():
            text = text.replace(hidden, stand_in)
        return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text)

    def log(self, text: str) -> None:
        # Neither a full disk here nor a closed terminal below may stop the clean-up.
        with contextlib.suppress(OSError), self.log_path.open("a") as file:
            file.write(self.censor(text).rstrip() + "\n")

    def say(self, text: str) -> None:
        self.log(text)
        with contextlib.suppress(OSError):
            print(self.censor(text), file=sys.stderr, flush=True)

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.say(
            f"{row.result}  {row.trial}: {row.check}"
            + (row.detail and f" ({row.detail})")
        )

    def count(self, result: Result) -> int:
        return sum(row.result == result for row in self.rows)

    def table(self) -> str:
        """As Markdown that also reads well in a terminal."""
        lines = [["Trial", "Check", "Result", "Time", "Detail"]]
        for row in self.rows:
            time = "" if row.result == "skip" else f"{row.seconds:.0f} s"
            lines.append(
                [row.trial, row.check, row.result, time, self._cell(row.detail)]
            )
        widths = [max(len(line[column]) for line in lines) for column in range(4)] + [6]
        lines.insert(1, ["-" * width for width in widths])
        table = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines]
        total = (
            f"{self.count('pass')} passed, {self.count('FAIL')} failed, "
            f"{self.count('skip')} skipped."
        )
        facts = [f"- {self._cell(fact)}" for fact in self.facts]
        return "\n".join([*facts, "", *table, "", total])

    def _cell(self, text: str) -> str:
        # Censored before it is cut, since half a secret would not be found.
        text = " ".join(self.censor(text).split())
        if len(text) > LONGEST_DETAIL:
            text = text[:LONGEST_DETAIL] + "..."
        return re.sub(r"([\\|<])", r"\\\1", text)

"""How a check ends, and the bounded waits that lead there."""

import time
from collections.abc import Callable


class Failure(Exception):
    pass


class Skip(Exception):
    """The site or the flags do not allow this check. Later ones still run."""


class Interruption(BaseException):
    pass


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def require_equal(subject: str, seen: object, wanted: object) -> None:
    require(seen == wanted, f"{subject} is {seen!r}, not {wanted!r}")


def wait_for(what: str, has_happened: Callable[[], object], seconds: float) -> None:
    start = time.monotonic()
    while not has_happened():
        spent = time.monotonic() - start
        require(spent < seconds, f"gave up after {seconds:.0f} s waiting for {what}")
        time.sleep(min(0.05 + spent / 10, 2))

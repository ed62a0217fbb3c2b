"""Types at the lab's shell on a terminal, and exits as the lab does."""

import os
import pty
import sys

lab, terminal = pty.fork()
if lab == 0:
    os.execv(sys.argv[1], [sys.argv[1], "run"])


def type_and_await(keys: bytes, text: bytes) -> None:
    os.write(terminal, keys)
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)
    print(seen)


type_and_await(b"", b"(lab)")
type_and_await(b"sh -c 'echo $((6 * 7)); exec sleep 600'\n", b"42")
type_and_await(b"\x03", b"(lab)")
os.write(terminal, b"slipway-lab calls && exit 5; exit 6\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(lab, 0)[1]))

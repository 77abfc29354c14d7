"""opa-sim-console [LINE...]: run commands (arguments, or else stdin) in order.

Exit status: 1 at the first command that is rejected, 125 if a wait times out.
"""

import calendar
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from . import console

POLL_SECONDS = 0.05
SM_SWEEP = re.compile(rb"DISCOVERY CYCLE START.*DISCOVERY CYCLE END", re.DOTALL)
PM_SWEEP_START = re.compile(r"ImageSweepStart: (.{24})")


def die(status: int, message: str) -> NoReturn:
    print(f"opa-sim-console: {message}", file=sys.stderr)
    sys.exit(status)


def wait_for(what: str, test: Callable[[], object]) -> None:
    deadline = time.monotonic() + int(os.environ.get("OPA_SIM_TIMEOUT", 120))
    while not test():
        if time.monotonic() > deadline:
            die(125, f"gave up waiting for {what}")
        time.sleep(POLL_SECONDS)


def newest_image_time() -> int:
    """When the PA's newest image was begun, in whole seconds; 0 if it does not answer."""
    environment = os.environ | {"TZ": "UTC", "OPA_SIM_HOST": "", "LD_PRELOAD": os.environ["OPA_SIM_PRELOAD"]}
    query = subprocess.run(
        [os.environ["OPA_SIM_PAQUERY"], "-o", "imageInfo"],
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    match = PM_SWEEP_START.search(query.stdout)
    return calendar.timegm(time.strptime(match[1])) if match else 0


def wait_for_pm_sweep() -> None:
    now = time.time()
    wait_for("a PM sweep", lambda: newest_image_time() > now)


def run_in_model(line: str) -> None:
    log = Path(os.environ["OPA_SIM_DIR"], "fm.log")
    seen = log.stat().st_size
    with socket.socket(socket.AF_UNIX) as model:
        model.connect(console.SOCKET)
        model.sendall(line.encode() + b"\n")
        reply = console.Reply(**json.loads(model.makefile().readline()))
    if reply.error:
        die(1, f"{line}: {reply.error}")
    print(reply.output, end="", flush=True)
    if reply.sm_will_sweep:
        wait_for("an SM sweep", lambda: SM_SWEEP.search(log.read_bytes(), seen))


def main() -> None:
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(__doc__, console.__doc__, sep="\n", end="")
        return
    for line in "\n".join(sys.argv[1:]).splitlines() or sys.stdin:
        try:
            if line.strip() == "wait":
                wait_for_pm_sweep()
            else:
                run_in_model(line.strip())
        except OSError as problem:
            die(125, f"cannot reach the fabric: {problem}")


if __name__ == "__main__":
    main()

"""Starting inputs for the target of log_targets.h."""

import re
from pathlib import Path

from log_model import Job, discovered, dmesg, link, opensm, removed, syslog, trap

EXAMPLES = (Path(__file__).resolve().parents[1] / "unit" / "logs" / "messages_test.cpp").read_text()


def seeds():
    def job():
        return Job(["n1", "n2", "n3"], gpus=1).start()

    flaps = [(at, link(state)) for at in (1000, 1100, 1200) for state in ("down", "up")]
    yield job().times_out("n1", "n2", at=1000).times_out("n3", "n2").text() + "\f" + syslog("n2", *flaps)
    yield job().raises(1, "KeyError: 'a'").watchdog([0, 2]).progress(1, 6, 6).exits("n2").cancelled().text()
    yield dmesg(*flaps) + opensm((1, trap(129, 7, 3)), (5, removed("n2 mlx5_0", 2)), (9, discovered("n2 mlx5_0", 2)))
    prefixes = dict(re.findall(r'WritersPrefix (\w+)\{\s*"([^"]*)"', EXAMPLES))
    lines = [prefixes.get(name, "") + line for name, line in re.findall(r'\{\w+, (k\w+), R"-?\((.*)\)-?", "', EXAMPLES)]
    for start in range(0, len(lines), 6):
        yield "\n".join(lines[start:start + 6])


SEEDS = {"logs": lambda: [text.encode() for text in seeds()]}

"""`fabscope record`, running beside a test."""

import contextlib
import json
import queue
import re
import subprocess
import threading
import time

from store_model import epoch
from tool import FABSCOPE, PATIENCE, validate, wait_until


class Recorder:
    def __init__(self, process):
        self.process = process
        self.sweeps, self.said = [], []
        self.lines = queue.Queue()
        self.readers = [
            threading.Thread(target=lambda: [self.lines.put(line) for line in process.stdout]),
            threading.Thread(target=lambda: [self.said.append(line) for line in process.stderr]),
        ]
        for reader in self.readers:
            reader.start()

    def sweep(self):
        """The next that it reported."""
        try:
            self.sweeps.append(validate(json.loads(self.lines.get(timeout=PATIENCE)), "record"))
        except queue.Empty:
            raise AssertionError(f"no sweep came: {self.said}") from None
        return self.sweeps[-1]

    def fresh_sweep(self):
        """The first to begin after this call."""
        now = time.time()
        while time_of(self.sweep()) <= now:
            pass
        return self.sweeps[-1]

    def event(self, kind):
        deadline = time.monotonic() + PATIENCE
        while not (found := [event for event in self.sweep()["events"] if event["kind"] == kind]):
            assert time.monotonic() < deadline, f"no {kind} came"
        return found[0]

    def says(self, pattern):
        return wait_until(lambda: re.search(pattern, "".join(self.said)), f"'{pattern}' in {self.said}")

    def stop(self):
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        for reader in self.readers:
            reader.join()
        return status


def time_of(sweep):
    return epoch(sweep["time"])


@contextlib.contextmanager
def recording(*arguments, within=(), **options):
    """`within` is a command that becomes the recorder, such as nsenter."""
    command = [*within, FABSCOPE, "record", "--json", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        recorder = Recorder(process)
        try:
            yield recorder
        finally:
            try:
                recorder.stop()
            finally:
                process.kill()

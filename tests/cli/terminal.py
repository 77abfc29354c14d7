"""Terminals: a bare one to read, and one to type into and to read through tmux."""

import contextlib
import os
import re
import subprocess

from tool import PATIENCE, wait_until


def run_on_terminal(command, stream="stdout", **options):
    """The result, with all that was written to `stream`. That must be little, since it is read only afterwards."""
    leader, follower = os.openpty()
    with open(leader, "rb", buffering=0) as screen:
        with open(follower, "wb") as line:
            result = subprocess.run(command, timeout=PATIENCE, **{stream: line}, **options)
        # The kernel passes it on in pieces and in its own time. The end comes as EIO.
        shown = b""
        with contextlib.suppress(OSError):
            while piece := screen.read(65536):
                shown += piece
    setattr(result, stream, shown)
    return result


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "socket", *map(str, words)]
        environment = {**os.environ, "SHELL": "/bin/sh"}
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True, timeout=30)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern, without=None):
        """Waits for it, and for the text `without` to be gone, since a screen may be caught half drawn."""
        screens = [""]

        def look():
            screens[0] = self.tmux("capture-pane", "-p")
            return re.search(pattern, screens[0], re.M) and not (without and without in screens[0])

        try:
            wait_until(look, pattern)
        except AssertionError as error:
            raise AssertionError(f"{error} in\n{screens[0]}") from None


@contextlib.contextmanager
def running(folder, command):
    terminal = Terminal(folder)
    terminal.tmux("new-session", "-d", "-x", 110, "-y", 20, f"trap : INT; {command}; echo exit $?; sleep 100")
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")

"""A terminal to type into and to read, through tmux."""

import contextlib
import os
import re
import subprocess

from recorder import wait_for


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "socket", *map(str, words)]
        environment = {**os.environ, "SHELL": "/bin/sh"}
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True, timeout=30)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        """Waits for it, and gives the screen."""
        screens = [""]

        def look():
            screens[0] = self.tmux("capture-pane", "-p")
            return re.search(pattern, screens[0], re.M)

        try:
            wait_for(look, pattern)
        except AssertionError as error:
            raise AssertionError(f"{error} in\n{screens[0]}") from None
        return screens[0]


@contextlib.contextmanager
def running(folder, command):
    terminal = Terminal(folder)
    terminal.tmux("new-session", "-d", "-x", 110, "-y", 20, f"trap : INT; {command}; echo exit $?; sleep 100")
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")

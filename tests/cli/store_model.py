"""Stores of modelled sweeps, and the commands that read a store."""

import contextlib
import datetime
import json
import sqlite3
import subprocess

from tool import BUILD, check, run, validate

# 2026-12-22 00:00 UTC, a Tuesday.
START = 1797897600
# 100 Gb/s of 4 KiB packets each way, for ten seconds.
BUSY = {
    "port_xmit_bytes": 125_000_000_000,
    "port_rcv_bytes": 125_000_000_000,
    "port_xmit_packets": 30_000_000,
    "port_rcv_packets": 30_000_000,
}


def make_store(path, *steps):
    """tests/make_store/main.cpp says what a step is. The first sweep is at START unless the first step has a time."""
    script = "".join(json.dumps(step, default=str) + "\n" for step in [{"time": START, **steps[0]}, *steps[1:]])
    subprocess.check_output([BUILD / "bin" / "make_store", path], input=script.encode(), timeout=300)
    return path


def at(seconds):
    """So long after START, as a time on the command line."""
    return datetime.datetime.fromtimestamp(START + seconds, datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def check_at_end(store):
    """As of the last sweep, however long ago that was."""
    with contextlib.closing(sqlite3.connect(store)) as database:
        (nanoseconds,) = database.execute("SELECT time FROM sweeps ORDER BY id DESC").fetchone()
    return check(store, "--at", f"@{nanoseconds // 10**9 + 1}")


def epoch(text):
    return datetime.datetime.fromisoformat(text).timestamp()


def ask(store, *arguments, schema="history", whole=True):
    result = run("history", "--store", store, "--json", *arguments)
    assert result.returncode == (0 if whole else 1), result.stderr
    document = validate(json.loads(result.stdout), schema)
    assert document["complete"] == whole
    return document


def rows(store, node, port, counter, *arguments, whole=True):
    chosen = ["--node", node, "--port", port, "--counter", counter]
    everything = [] if "--last" in arguments else ["--last", 10**6]
    return ask(store, *chosen, *everything, *arguments, whole=whole)["rows"]


def series(store, node, port, counter, *arguments, whole=True):
    key = counter + "_per_second" if "--rates" in arguments else counter
    return [row["values"][key] for row in rows(store, node, port, counter, *arguments, whole=whole)]


def ranking(store, *arguments):
    return ask(store, *arguments, schema="history-top")["ports"]


def events(store, *arguments):
    return ask(store, "--events", *arguments, schema="history-events")["events"]

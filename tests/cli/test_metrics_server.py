"""Clients that idle, trickle or never read cannot keep a scrape out. They all share the scraper's address."""

import contextlib
import resource
import select
import socket

import pytest

from machine_model import Machine
from test_prometheus import get, sample, serving
from tool import wait_until

REQUEST = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"


def few_descriptors():
    """The server then takes 128 connections."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


@pytest.fixture
def recorder(tmp_path):
    """Its page is larger than the buffers of a connection from `connect`."""
    machine = Machine(tmp_path)
    for index in range(3000):
        machine.write(f"mlx5_{index % 4}/ports/1/hw_counters/{'long_' * 45}{index}", 1)
    with serving("--sysfs", machine.folder, "--interval", "1h", preexec_fn=few_descriptors) as running:
        yield running


def connect(stack, recorder, data):
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    client.settimeout(30)
    client.connect(("127.0.0.1", recorder.port))
    client.sendall(data)
    return client


def is_hung_up_on(client):
    watcher = select.poll()
    watcher.register(client, select.POLLRDHUP)
    return bool(watcher.poll(0))


def trickle(client):
    with contextlib.suppress(ConnectionError):
        client.send(b"x")


@pytest.mark.parametrize("start", [b"", REQUEST[:-2] + b"X-", REQUEST], ids=["idle", "trickling", "never-reading"])
def test_a_crowd_makes_way_for_a_scrape(recorder, start):
    with contextlib.ExitStack() as stack:
        crowd = []
        for _ in range(3):
            crowd += [connect(stack, recorder, start) for _ in range(200)]
            for client in crowd if start.endswith(b"X-") else []:
                trickle(client)
            assert sample(get(recorder.url + "/metrics"), "fabscope_sweeps_total") == 1
        # No time limit made the room: the oldest went, and the newest are still there.
        assert is_hung_up_on(crowd[0]) and not is_hung_up_on(crowd[-1])
        assert recorder.stop() == 0


def test_a_scrape_under_way_outlasts_a_crowd_that_arrives_after_it(recorder):
    whole = get(recorder.url + "/metrics").encode()
    with contextlib.ExitStack() as stack:
        scraper = connect(stack, recorder, REQUEST)
        assert scraper.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        crowd = [connect(stack, recorder, b"GET /me") for _ in range(400)]
        wait_until(lambda: is_hung_up_on(crowd[200]), "the crowd to be thinned")
        assert stack.enter_context(scraper.makefile("rb")).read().endswith(whole)


def test_a_request_that_trickles_for_ever_is_ended(recorder):
    with contextlib.ExitStack() as stack:
        client = connect(stack, recorder, REQUEST[:-2] + b"X-")
        wait_until(lambda: trickle(client) or is_hung_up_on(client), "the server to hang up")

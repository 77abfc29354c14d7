"""What `fabscope serve` allows, and how it bears clients that misbehave."""

import contextlib
import os
import random
import signal
import socket
import struct
import subprocess
import time

import pytest
from links import DROP_IN, HOST, Server, first_progress, results_of
from tool import BUILD, run, wait_until

TCP_BW, TCP_LAT, UDP_BW = 8, 9, 10
BEFORE, AFTER = b"synchronization before test", b"synchronization after test"
QUICK = ["tcp_lat", "--count", 3, "--warm-up", 0]


def request(test, size=1, seconds=1, timeout=5, version=(0, 4, 11)):
    """As qperf sends it."""
    return struct.pack("<4H16I128x", *version, test, 0, 0, 0, 0, size, *[0] * 8, seconds, timeout, 0)


def connect(server, data=b"", source=HOST):
    control = socket.create_connection((HOST, server.port), timeout=30, source_address=(source, 0))
    control.sendall(data)
    return control


def data_port(control):
    return struct.unpack("<I", control.recv(4, socket.MSG_WAITALL))[0]


def start(control):
    control.sendall(BEFORE)
    assert control.recv(len(BEFORE), socket.MSG_WAITALL) == BEFORE


def complaint(control, errors="strict"):
    with control, control.makefile("rb") as stream:
        return stream.read().decode(errors=errors)


@contextlib.contextmanager
def busy(server):
    """A long test, under way."""
    command = server.command("udp_lat", "--time", 50, "--progress", "--interval", 0.1, "--timeout", 2)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as client:
        try:
            first_progress(client)
            yield client
        finally:
            client.kill()


@pytest.fixture(scope="module")
def server():
    with Server("--max-size", "1MiB", "--max-time", "1m") as running:
        yield running


def test_tests_run_one_at_a_time(server):
    command = server.command("tcp_lat", "--time", 0.4, "--json")
    began = time.monotonic()
    clients = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(4)]
    results = [results_of(client.communicate(timeout=60)[0])[0] for client in clients]
    assert [result["status"] for result in results] == ["ok"] * 4
    assert time.monotonic() - began > 4 * 0.4


def test_a_busy_server_answers_conf_and_tells_others_to_wait(server):
    with busy(server):
        server.bench("conf")
        done = server.text(*QUICK, "--wait-turn", 0.3)
        assert done.returncode == 1 and "which has 1 test ahead" in done.stderr
        assert "busy" in complaint(connect(server, request(TCP_BW, timeout=1)))


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_client_that_vanishes_or_stalls_loses_its_turn(server, fate):
    with busy(server) as client:
        client.send_signal(fate)
        server.bench(*QUICK, "--wait-turn", 20)


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_a_qperf_that_stalls_at_any_step_loses_its_turn(server, steps):
    with connect(server, request(TCP_BW, seconds=50, timeout=1)) as control, socket.socket() as data:
        port = data_port(control)
        if steps > 0:
            data.connect((HOST, port))
        if steps > 1:
            start(control)
        server.bench(*QUICK, "--wait-turn", 20)


def test_a_thousand_idle_slow_and_rude_connections_keep_nobody_out():
    with Server() as server:
        with contextlib.ExitStack() as crowd:
            for number in range(1000):
                start = [b"", request(TCP_BW)[: number % 199], random.Random(number).randbytes(300)][number % 3]
                crowd.enter_context(connect(server, start))
            server.bench(*QUICK)
        wait_until(lambda: len(os.listdir(f"/proc/{server.process.pid}/fd")) < 10, "the connections to be closed")


def test_clients_that_trickle_their_plans_keep_nobody_out():
    offer = request(TCP_LAT, version=(0, 4, 0xFAB5))
    with Server("--max-clients", 2) as server, contextlib.ExitStack() as crowd:
        for number in range(300):
            client = crowd.enter_context(connect(server, offer))
            assert client.recv(4, socket.MSG_WAITALL) == b"\xff\x66\x73\x01"
            client.sendall(struct.pack("<BI8x", 2, 500)[: number % 14])
        server.bench(*QUICK)
        assert "no plan followed" in complaint(connect(server, offer + struct.pack("<BI", 6, 0)), errors="replace")


def test_a_crowd_from_one_host_does_not_push_out_another_host():
    with Server() as server, contextlib.ExitStack() as crowd:
        slow = connect(server, request(0)[:10], "127.0.0.2")
        first, *_ = [crowd.enter_context(connect(server)) for _ in range(300)]
        assert first.recv(1) == b""
        slow.sendall(request(0)[10:])
        assert complaint(slow).startswith(socket.gethostname())


def test_rubbish_is_refused_and_the_server_goes_on(server):
    assert "not a qperf request" in complaint(connect(server, b"GET / HTTP/1.0\r\n\r\n"))
    assert "upgrade qperf on client from 0.3.1" in complaint(connect(server, request(0, version=(0, 3, 1))))
    assert "bad request index: 36" in complaint(connect(server, request(36)))
    for seed in range(40):
        rubbish = random.Random(seed).randbytes(300)
        connect(server, [b"", request(0)[:6], request(0, version=(0, 4, 0xFAB5))][seed % 3] + rubbish).close()
    server.bench(*QUICK)


@pytest.mark.parametrize(
    "asked, reason",
    [
        (request(TCP_BW, size=2**20 + 1), "--max-size"),
        (request(TCP_BW, size=2**32 - 1), "message size"),
        (request(TCP_BW, seconds=61), "--max-time"),
        (request(TCP_BW, seconds=0), "never end"),
    ],
    ids=["size", "absurd-size", "time", "endless"],
)
def test_limits(server, asked, reason):
    assert reason in complaint(connect(server, asked))


def test_limits_cover_all_streams_and_tests_that_end_by_count():
    with Server("--max-size", "1MiB", "--max-time", "0.3", "--max-clients", 1) as strict:
        for options in ["-n", 1, "--size", "1MiB", "--streams", 2], ["-n", 10**12]:
            assert strict.bench("tcp_lat", *options, status=1)[0]["failure"]["kind"] == "refused"
            wait_until(lambda: len(os.listdir(f"/proc/{strict.process.pid}/task")) == 1, "the client's thread to end")


def test_the_number_of_clients_is_limited():
    with Server("--max-clients", 1) as small, busy(small):
        assert "already has 1 client" in small.bench("conf", status=1)[0]["failure"]["cause"]


def test_allow():
    with Server("--allow", "127.0.0.2,2001:db8::/32", "--allow", "127.0.1.0/24") as guarded:
        assert guarded.bench("conf", status=1)[0]["failure"]["kind"] == "refused"
        for source in "127.0.0.2", "127.0.1.200":
            assert complaint(connect(guarded, request(0), source)).startswith(socket.gethostname())
        assert "127.0.0.1 is not allowed" in guarded.log
    assert run("serve", "--allow", "10.0.0.0/33").returncode == 2


def test_quit_is_obeyed_only_when_allowed(server):
    assert "--allow-quit" in server.bench("quit", status=1)[0]["failure"]["cause"]
    server.bench(*QUICK)
    with Server("--allow-quit") as willing:
        willing.bench("quit")
        assert willing.process.wait(30) == 0


def test_a_reply_holds_only_the_pattern(server):
    """The same bytes whatever an earlier client left in the server's memory, and whatever this one sent."""
    replies = []
    for filler in b"secret", b"public":
        with connect(server, request(TCP_LAT, size=6000, seconds=50)) as control:
            with socket.create_connection((HOST, data_port(control))) as data:
                start(control)
                data.sendall(filler * 1000)
                replies.append(data.recv(6000, socket.MSG_WAITALL))
    assert len(replies[0]) == 6000 and replies[0] == replies[1]


def test_another_host_cannot_add_to_a_measurement(server):
    with connect(server, request(UDP_BW, size=10)) as control:
        port = data_port(control)
        for source, count in ("127.0.0.2", 5), (HOST, 3):
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                sender.bind((source, 0))
                for _ in range(count):
                    sender.sendto(bytes(10), (HOST, port))
        start(control)
        assert struct.unpack_from("<2Q", control.recv(256, socket.MSG_WAITALL), 180) == (30, 3)
        control.sendall(AFTER)


def test_the_data_port_takes_only_the_client(server):
    with connect(server, request(TCP_BW)) as control:
        port = data_port(control)
        for _ in range(40):
            with socket.create_connection((HOST, port), 30, ("127.0.0.2", 0)) as stranger:
                assert stranger.recv(1) == b""
        with socket.create_connection((HOST, port)):
            start(control)


def test_without_ipv6():
    env = {**os.environ, "LD_PRELOAD": str(BUILD / "lib" / "libno_ipv6.so")}
    with Server(program=DROP_IN, env=env) as old:
        assert f":{old.port:04X} " in open("/proc/net/tcp").read()
        old.bench(*QUICK, "udp_lat", env=env)


def test_bind_and_a_port_that_is_taken(server):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))
    done = run("serve", "--bind", HOST, "--port", server.port)
    assert done.returncode == 1 and "Address already in use" in done.stderr

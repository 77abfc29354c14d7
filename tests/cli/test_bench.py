"""`fabscope bench` against `fabscope serve`, over TCP and UDP on loopback."""

import re
import signal
import socket
import subprocess

import pytest
from links import HOST, LOSE_NOTHING, SOCKET_TESTS, Server, first_progress, reserved_port, results_of
from terminal import run_on_terminal
from tool import FABSCOPE, run


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.mark.parametrize("streams", [1, 3])
@pytest.mark.parametrize("waiting", [[], ["--poll"]], ids=["asleep", "polling"])
def test_a_counted_test_moves_exactly_that_many(server, streams, waiting):
    options = ["--count", 40, "--size", 1000, "--streams", streams, "--verify", "--warm-up", 0, *waiting]
    for result in server.bench(*SOCKET_TESTS, *options, *LOSE_NOTHING):
        traffic = {"bytes": 40_000 * streams, "messages": 40 * streams, "errors": 0}
        assert result["client"]["sent"] == result["server"]["received"] == traffic
        assert result["corrupt_messages"] == 0
        assert result["lost_messages"] == (0 if "udp" in result["test"] else None)


@pytest.mark.parametrize("size", [1, 1472, 32768, 65507])
@pytest.mark.parametrize("batch", [1, 64])
def test_batched_datagrams_arrive_one_by_one(server, size, batch):
    count = 70 if size < 2000 else 3
    (result,) = server.bench("udp_bw", "--count", count, "--size", size, "--batch", batch, "--verify", *LOSE_NOTHING)
    assert result["server"]["received"] == {"bytes": count * size, "messages": count, "errors": 0}


def test_bandwidth_is_the_bytes_over_the_time_and_the_intervals_add_up(server):
    (result,) = server.bench("tcp_bw", "--time", 0.6, "--interval", 0.1)
    received = result["server"]["received"]["bytes"]
    assert received == result["client"]["sent"]["bytes"]
    assert result["bytes_per_second"] == pytest.approx(received / result["duration_ns"] * 1e9)
    assert len(result["intervals"]) > 1 and sum(each["bytes"] for each in result["intervals"]) == received
    for end in "client", "server":
        moved = {counter["name"]: counter["change"] for counter in result[end]["counters"]}
        assert moved["rx_bytes"] > received / 2


def test_every_sample_after_the_warm_up_is_in_the_percentiles(server):
    (result,) = server.bench("tcp_lat", "--count", 300, "--warm-up", "50ms")
    latency = result["latency_ns"]
    assert result["latency_kind"] == "half-round-trip"
    assert latency["samples"] == sum(each["samples"] for each in result["histogram"]) == 300
    assert result["client"]["received"]["messages"] > 300
    ordered = [latency[name] for name in ("min", "p50", "p90", "p99", "p999", "max")]
    assert 0 < ordered[0] and ordered == sorted(ordered)
    assert 2 * 300 * latency["mean"] <= result["duration_ns"] - 50e6
    # The rate is of those round trips, each of which takes twice the latency.
    assert 300 / (result["duration_ns"] - 50e6) <= result["messages_per_second"] / 0.999e9
    assert result["messages_per_second"] <= 1.001e9 / (2 * latency["mean"])


def test_lost_datagrams_come_with_the_counter_that_explains_them(server):
    (result,) = server.bench("udp_bw", "--count", 6400, "--size", 1000, "--socket-buffer", "4KiB")
    assert 0 < result["lost_messages"] == 6400 - result["server"]["received"]["messages"]
    (reason,) = (counter for counter in result["server"]["counters"] if counter["name"] == "UdpRcvbufErrors")
    assert reason["change"] >= result["lost_messages"] and "socket was full" in reason["meaning"]


def test_text_has_a_histogram_and_intervals(server):
    text = server.text("tcp_lat", "tcp_bw", "--time", 0.4, "--interval", 0.1).stdout
    assert re.search(r"^  latency    median [\d.]+ [num]s, mean .*half a round trip", text, re.M)
    assert re.search(r"^  histogram .* - .* #+$", text, re.M)
    assert re.search(r"^  bandwidth  [\d.]+ [kMG]B/s \([\d.]+ [kMG]b/s\)$", text, re.M)
    assert re.search(r"^  intervals   0.00 - ", text, re.M)


def test_a_sweep_is_a_table(server):
    lines = server.text("tcp_lat", "--size", "1,256:1500", "--count", 5, "--warm-up", 0).stdout.splitlines()
    table = lines[[line.split()[0] for line in lines].index("SIZE") :]
    assert "MEDIAN" in table[0]
    assert [" ".join(row.split()[:2]) for row in table[1:6]] == ["1 B", "256 B", "512 B", "1 KiB", "1,500 B"]


@pytest.mark.parametrize(
    "limits, statuses",
    [
        (["--min-bandwidth", "8b/s", "--max-latency", "max=1m"], ["ok", "ok"]),
        (["--min-bandwidth", "900Tb/s"], ["missed", "ok"]),
        (["--min-bandwidth", "1%"], ["missed", "ok"]),  # Loopback has no line rate.
        (["--max-latency", "1m", "--max-latency", "p99=1ns"], ["ok", "missed"]),
    ],
)
def test_a_missed_limit_exits_4(server, limits, statuses):
    results = server.bench("tcp_bw", "tcp_lat", "-n", 10, "--warm-up", 0, *limits, status=4 * ("missed" in statuses))
    assert [result["status"] for result in results] == statuses


def test_a_miss_in_a_sweep_names_its_size(server):
    command = server.command("tcp_lat", "--size", "1,1500", "-n", 5, "--warm-up", 0, "--max-latency", "1ns")
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 4 and re.findall(r"tcp_lat at (.*): p50", done.stderr) == ["1 B", "1,500 B"]


def test_a_transport_that_is_lacking_does_not_stop_the_rest(server):
    lacking, conf = server.bench("sdp_bw", "conf", status=1)
    assert (lacking["status"], lacking["bytes_per_second"]) == ("unsupported", None)
    assert conf["server"]["configuration"]["node"] == socket.gethostname()


def test_a_failure_on_the_server_is_named_as_the_servers(server):
    with socket.create_server((HOST, 0)) as taken:
        (result,) = server.bench("tcp_bw", "--data-port", taken.getsockname()[1], status=1)
    assert result["failure"]["end"] == "server" and "Address already in use" in result["failure"]["cause"]
    (result,) = server.bench("tcp_bw", "--remote-cpu", 1023, status=1)
    assert "cpu 1023" in result["failure"]["cause"]


def test_ctrl_c_gives_what_has_been_gathered(server):
    command = server.command("tcp_bw", "tcp_lat", "--time", 30, "--json", "--progress", "--interval", 0.1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
        assert re.match(r"fabscope: tcp_bw: [\d.]+ s of 30.0 s, .*B/s", first_progress(client))
        client.send_signal(signal.SIGINT)
        (result,) = results_of(client.communicate(timeout=25)[0])
    assert client.returncode == 1 and result["failure"]["kind"] == "interrupted"
    assert 0 < result["server"]["received"]["bytes"] == result["client"]["sent"]["bytes"]


def test_progress_on_a_terminal_is_rubbed_out(server):
    command = server.command("udp_lat", "--time", 0.6)
    shown = run_on_terminal(command, "stderr", stdout=subprocess.DEVNULL, check=True).stderr
    assert shown.startswith(b"\rudp_lat: ") and shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_a_server_that_dies_or_stalls_ends_the_test(fate):
    with Server() as doomed:
        command = doomed.command("tcp_lat", "--time", 50, "--timeout", 2, "--json", "--progress", "--interval", 0.1)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
            first_progress(client)
            doomed.process.send_signal(fate)
            (result,) = results_of(client.communicate(timeout=25)[0])
    assert client.returncode == 1 and result["status"] == "failed"
    assert fate != signal.SIGTERM or result["failure"]["cause"] == "the server is stopping"


def test_no_server_is_one_failure():
    with reserved_port() as port:
        done = run("bench", HOST, "tcp_bw", "tcp_lat", "--port", port, "--wait-server", 0, "--json")
    (result,) = results_of(done.stdout)
    assert done.returncode == 1 and result["failure"]["kind"] == "unreachable" and "refused" in done.stderr


@pytest.mark.parametrize(
    "reply, cause",
    [
        (b"", "closed the connection"),
        (b"\xfffs\x01" + b"\x03\xff\xff\xff\xff", "does not follow"),
        (b"\xfffs\x01" + b"\x09\x0b\0\0\0" + b"\x03\x06\0\0\0\x1b[31m!", "\\x1b[31m!"),
    ],
)
def test_a_server_that_talks_nonsense(reply, cause):
    with socket.create_server((HOST, 0)) as listener:
        command = [FABSCOPE, "bench", HOST, "tcp_bw", "--port", str(listener.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as client:
            with listener.accept()[0] as peer:
                peer.recv(200, socket.MSG_WAITALL)
                peer.sendall(reply)
                peer.shutdown(socket.SHUT_WR)
                said = client.communicate(timeout=30)[0]
    assert client.returncode == 1 and cause in said and "\x1b" not in said


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ([], "name a host"),
        (["tcp_bandwidth"], "no test 'tcp_bandwidth'"),
        (["udp_bw", "--size", "64KiB"], "65,507"),
        (["tcp_bw", "--size", "0"], "from 1 to"),
        (["tcp_bw", "--size", "2GiB"], "1 GiB"),
        (["tcp_bw", "--time", "0"], "never end"),
        (["tcp_bw", "--min-bandwidth", "10G"], "not a bandwidth"),
        (["tcp_bw", "--min-bandwidth", "90"], "'90' needs a unit"),
        (["tcp_lat", "--max-latency", "5"], "'5' needs a unit"),
        (["tcp_lat", "--max-latency", "p99=0.5"], "'0.5' needs a unit"),
        (["tcp_bw", "--max-latency", "1us"], "needs a latency test"),
        (["tcp_lat", "--warm-up", "3"], "shorter than"),
        (["rc_bw", "--mtu", "1500"], "bad MTU"),
        (["rc_bw", "--cm", "--gid-index", "3"], "rdma_cm chooses"),
    ],
)
def test_bad_usage_exits_2(server, arguments, complaint):
    done = server.text(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr

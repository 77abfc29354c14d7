"""bench on several rails at once, against tests/fake_verbs, in which only ports of one rail reach each other."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest
from gpu_model import CLIENT, ONE_EACH, SHARED, GpuLab
from links import first_progress, older_server, results_of
from tool import PATIENCE, run, validate

BRIEF = ["--count", 20, "--size", 4096, "--warm-up", 0]
ALL = ["--device", "all"]
NAMES = ["mlx5_0", "mlx5_1", "mlx5_2"]
RENAMED = [(0, ["ib8", "ib9", "ib10"], [0])]


@pytest.fixture
def lab(tmp_path):
    with contextlib.ExitStack() as servers:
        yield GpuLab(tmp_path, servers)


def devices(results, end):
    return [result[end]["rdma"]["device"] for result in results]


def test_each_rail_and_stream_is_reported_with_the_total(lab):
    done = lab.serve().text("rc_bi_bw", "conf", "rc_lat", *BRIEF, *ALL, "--streams", 2, "--json", env=lab.host(CLIENT))
    document = validate(json.loads(done.stdout), "bench")
    rails, (bandwidth, latency) = document["results"][:3], document["totals"]
    assert done.returncode == 0 and devices(rails, "client") == devices(rails, "server") == NAMES
    assert [result["rail"] for result in rails] == [f"{name}:1" for name in NAMES]
    for result in rails:
        assert len(result["stream_bytes_per_second"]) == 2 and min(result["stream_bytes_per_second"]) > 0
        assert sum(result["stream_bytes_per_second"]) == pytest.approx(result["bytes_per_second"], rel=1e-4)
    assert bandwidth["bytes_per_second"] == pytest.approx(sum(each["bytes_per_second"] for each in rails), rel=1e-4)
    assert [latency[key] for key in ("test", "first_result", "rails", "bytes_per_second")] == ["rc_lat", 4, 3, None]


def test_the_text_has_each_stream_of_each_rail(lab):
    text = lab.serve().text("rc_bw", *BRIEF, *ALL, "--streams", 2, env=lab.host(CLIENT)).stdout
    assert re.findall(r"^on (\w+):1\n +streams +[^,]+B/s, [^,]+B/s$", text, re.M) == NAMES, text


def test_rails_run_together_and_other_clients_wait_for_them(lab):
    server = lab.serve()
    command = server.command("rc_lat", *ALL, "--time", 60, "--progress", "--interval", 0.1, "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=lab.host(CLIENT), **pipes) as client:
        try:
            first_progress(client)
            (other,) = server.bench("rc_lat", "--wait-turn", 0.3, status=1, env=lab.host(CLIENT))
        finally:
            client.send_signal(signal.SIGINT)
        results = results_of(client.communicate(timeout=PATIENCE)[0])
    assert "still had 1 test ahead" in other["failure"]["cause"]
    assert [(each["failure"]["kind"], each["latency_ns"]["samples"] > 0) for each in results] == [
        ("interrupted", True)
    ] * 3


@pytest.mark.parametrize("options", [["-d", "mlx5_2,mlx5_0:1"], ["-d", "mlx5_2", "-d", "mlx5_0"]], ids=str)
def test_rails_may_be_listed(lab, options):
    results = lab.bench("rc_bw", *BRIEF, *options)
    assert devices(results, "client") == devices(results, "server") == ["mlx5_2", "mlx5_0"]


@pytest.mark.parametrize(
    "options, expected",
    [
        (ALL, ["ib8", "ib9", "ib10"]),
        (["-d", "mlx5_2,mlx5_1"], ["ib10", "ib9"]),
        (["-d", "mlx5_2,mlx5_0", "--remote-device", "ib10,ib8"], ["ib10", "ib8"]),
    ],
)
def test_ports_of_other_names_pair_in_order(lab, options, expected):
    assert devices(lab.bench("rc_bw", *BRIEF, *options, server={"switches": RENAMED}), "server") == expected


def test_ports_that_cannot_be_paired_are_listed(lab):
    (result,) = lab.bench("rc_bw", *ALL, server={"switches": RENAMED, "down": "ib9"}, status=1)
    assert result["failure"]["cause"].endswith("mlx5_2:1, and the server ib8:1, ib10:1")


@pytest.mark.parametrize("end", ["client", "server"])
@pytest.mark.parametrize("host, cause", [({"down": "mlx5_2"}, "not active"), ({"switches": ONE_EACH[:2]}, "no RDMA")])
def test_a_rail_that_is_down_or_gone_at_one_end_fails_alone(lab, end, host, cause):
    start = time.monotonic()
    results = lab.bench("rc_bw", "rc_lat", *BRIEF, *ALL, status=1, **{end: host})
    assert [result["status"] for result in results] == ["ok", "ok", "failed"] * 2
    assert results[2]["failure"]["end"] == end and cause in results[2]["failure"]["cause"]
    assert time.monotonic() - start < 20, "the others waited for it"


def test_a_port_that_is_down_at_both_ends_is_spare(lab):
    results = lab.bench("rc_bw", *BRIEF, *ALL, client={"down": "mlx5_1"}, server={"down": "mlx5_1"})
    assert devices(results, "client") == ["mlx5_0", "mlx5_2"]


def test_the_limit_names_the_slow_rail(lab):
    # The slow one carries 20 kB/s at most.
    arguments = ["rc_bw", *BRIEF, *ALL, "--size", 400, "--min-bandwidth", "21kB/s", "--memory", "cuda"]
    done = lab.serve().text(*arguments, env=lab.host(CLIENT, slow="mlx5_1"))
    assert done.returncode == 4 and re.findall(r"rc_bw on (\S+): .* is below 21kB/s", done.stderr) == ["mlx5_1:1"]
    assert re.search(r"^ *mlx5_2:1, cuda:1 by dmabuf, NUMA 1.*B/s.*\n *total .*B/s", done.stdout, re.M), done.stdout
    assert "3 rails to" in done.stdout and re.search(r"^on mlx5_1:1\n +missed", done.stdout, re.M)


def test_rails_share_out_the_gpus_that_are_equally_near(lab):
    results = lab.bench("rc_bw", *BRIEF, *ALL, "--memory", "cuda", "--verify", server={"switches": SHARED})
    assert [[each[end]["gpu"]["index"] for each in results] for end in ("client", "server")] == [[2, 0, 1], [1, 2, 0]]


def test_the_servers_limit_on_size_is_for_all_rails_together(lab):
    server = lab.serve("--max-size", "8KiB")
    assert len(server.bench("rc_bw", *BRIEF, "-d", "mlx5_0,mlx5_1", env=lab.host(CLIENT))) == 2
    results = server.bench("rc_bw", *BRIEF, *ALL, status=1, env=lab.host(CLIENT))
    assert [result["failure"]["kind"] for result in results] == ["refused"] * 3


def test_a_server_that_would_run_them_in_turn_is_refused(lab):
    with older_server() as port:
        done = run("bench", "127.0.0.1", "--port", port, "rc_bw", *ALL, env=lab.host(CLIENT))
    assert done.returncode == 1 and "an older fabscope, which cannot do several rails at once" in done.stderr


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="it takes two processors")
@pytest.mark.parametrize("bound_to, expected", [("0,1", [True, True]), ("0", [True, False])])
def test_each_rail_runs_on_its_own_adapters_node_as_far_as_it_may(lab, bound_to, expected):
    env = lab.host(CLIENT)
    for processor, name in enumerate(["mlx5_0", "mlx5_2"]):
        with open(f"{env['FAKE_VERBS_SYSFS']}/class/infiniband/{name}/device/local_cpulist", "w") as file:
            print(processor, file=file)
    command = ["taskset", "-c", bound_to, *lab.serve().command("rc_bw", *BRIEF, "-d", "mlx5_0,mlx5_2", "--json")]
    results = results_of(subprocess.run(command, capture_output=True, text=True, timeout=60, env=env).stdout)
    places = [result["client"]["numa"] for result in results]
    assert [place["node"] for place in places] == [0, 1] and [place["threads"] for place in places] == expected
    assert places[0]["buffers"] and [pair["processors"] for pair in lab.fabric.queue_pairs(CLIENT)] == [1, 1]


@pytest.mark.parametrize(
    "arguments, why",
    [
        ("tcp_bw -d all", "runs over sockets"),
        ("rc_bw -d all --cm", "with --cm"),
        ("rc_bw -d all,mlx5_0", "takes no other port"),
        ("rc_bw -d all --remote-device mlx5_0", "takes no other port"),
        ("rc_bw -d mlx5_0,mlx5_1 --remote-device mlx5_0", "one port for each"),
        ("rc_bw -d mlx5_0,mlx5_0:1", "named twice"),
    ],
)
def test_bad_usage(lab, arguments, why):
    done = lab.serve().text(*arguments.split())
    assert done.returncode == 2 and why in done.stderr

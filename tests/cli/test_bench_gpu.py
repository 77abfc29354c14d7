"""bench from GPU memory, against tests/fake_cuda, whose memory the processor cannot touch."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_model import CLIENT, FAKE_CUDA, SAME_USER, SERVER, SHARED, GpuLab
from links import LOSE_NOTHING, RC_TESTS, STOCK, UC_TESTS, UD_TESTS, XRC_TESTS, Server, older_server
from tool import BUILD, run, wait_until

TESTS = [test for test in RC_TESTS + UC_TESTS + UD_TESTS + XRC_TESTS if "poll" not in test]
BRIEF = ["--count", 50, "--size", 200, "--warm-up", 0]
CUDA = ["--memory", "cuda"]
ENDS = ("client", "server")


@pytest.fixture
def lab(tmp_path):
    with contextlib.ExitStack() as servers:
        yield GpuLab(tmp_path, servers)


def gpus(result, key):
    return [result[end]["gpu"] and result[end]["gpu"][key] for end in ENDS]


@pytest.mark.parametrize(
    "options",
    [["-s", 1], ["-s", 0], ["--verify", "-s", 8], ["--verify", "--streams", 2, "--registration", "peermem"]],
    ids=str,
)
def test_every_test_runs_without_the_processor_touching_the_gpu(lab, options):
    streams, way = (2, "peermem") if "--streams" in options else (1, "dmabuf")
    results = lab.bench(*TESTS, *BRIEF, *LOSE_NOTHING, *CUDA, *options)
    assert [result["test"] for result in results] == TESTS
    for result in results:
        assert result["client" if "read" in result["test"] else "server"]["received"]["messages"] == 50 * streams
        assert [result[end]["memory"] for end in ENDS] == ["cuda"] * 2 and gpus(result, "registration") == [way] * 2
        assert not result["latency_ns"] or result["latency_ns"]["samples"] == 50 * streams


def test_verification_reads_what_arrived_on_the_gpu(lab):
    tests = [test for test in TESTS if "read" not in test and "_mr" not in test and "ver_" not in test]
    for result in lab.bench(*tests, *BRIEF, *CUDA, "--verify", client={"fault": "corrupt"}, status=1):
        assert (result["corrupt_messages"], result["failure"]["kind"]) == (5, "corrupt"), result["test"]


def test_a_latency_test_goes_on_after_a_loss(lab):
    for result in lab.bench("ud_lat", "uc_rdma_write_lat", *BRIEF, *CUDA, "--count", 30, client={"fault": "drop"}):
        assert (result["lost_messages"], result["latency_ns"]["samples"]) == (3, 27)


def test_each_end_takes_its_own_nearest_gpu(lab):
    (result,) = lab.bench("rc_bw", *BRIEF, *CUDA, server={"switches": SHARED})
    assert gpus(result, "index") == [2, 1] and gpus(result, "distance") == ["same-switch"] * 2
    assert gpus(result, "pci_address") == ["0000:a4:00.0", "0000:a5:00.0"]


def test_a_gpu_that_is_named_is_used_however_far(lab):
    (result,) = lab.bench("rc_bw", *BRIEF, "--memory", "cuda:0", "--remote-memory", "cuda:1")
    assert gpus(result, "index") == [0, 1] and gpus(result, "distance") == ["same-numa-node", "other-numa-node"]


def test_gpus_are_numbered_and_chosen_among_the_visible(lab):
    (result,) = lab.bench("rc_bw", *BRIEF, *CUDA, client={"visible": "1,0"})
    assert gpus(result, "index") == [1, 2] and gpus(result, "distance") == ["same-numa-node", "same-switch"]


@pytest.mark.parametrize("memories", [("cuda", "host"), ("host", "cuda")])
def test_one_end_may_use_host_memory_and_then_starts_no_driver(lab, memories):
    options = ["--memory", memories[0], "--remote-memory", memories[1], "--verify"]
    for result in lab.bench("ud_lat", "rc_bi_bw", *BRIEF, *options):
        assert tuple(result[end]["memory"] for end in ENDS) == memories
    assert tuple("cuda" if lab.cuda_log(lid) else "host" for lid in (CLIENT, SERVER)) == memories


def test_a_server_frees_the_gpu_after_a_test_and_is_as_quick_as_before_from_the_host(lab):
    server = lab.serve()
    for memory in "cuda", "host":
        server.bench("rc_lat", *BRIEF, "--memory", memory, env=lab.host(CLIENT))
    wait_until(lambda: len(lab.fabric.queue_pairs(SERVER)) == 2, "both tests to end")
    assert [pair["scatters"] for pair in lab.fabric.queue_pairs(SERVER)] == [0, 1]
    assert lab.cuda_log(SERVER)[1:] == ["open 0000:a4:00.0", "close 0000:a4:00.0"]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give up root")
def test_a_server_starts_the_driver_after_giving_up_root(lab):
    lab.serve(user=["--user", "nobody"]).bench("rc_bw", *BRIEF, *CUDA, env=lab.host(CLIENT))
    assert lab.cuda_log(SERVER)[0] == "start as 65534"


def test_a_gpu_may_take_longer_to_start_than_the_timeout(lab):
    (result,) = lab.bench("rc_lat", *BRIEF, *CUDA, "--timeout", 1, server={"cuda_fault": "slow"})
    assert result["status"] == "ok"


@pytest.mark.parametrize("server", [{"cuda_fault": "closed"}, {"gpu": "peermem"}], ids=str)
def test_an_end_without_dmabuf_uses_peermem(lab, server):
    (result,) = lab.bench("rc_rdma_write_bw", *BRIEF, *CUDA, "--verify", server=server)
    assert gpus(result, "registration") == ["dmabuf", "peermem"]


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize(
    "options, host, cause, cure",
    [
        ([], {"gpu": "none"}, r"by dmabuf \(.*not supported\) or by peermem \(.*Bad address", "modprobe nvidia"),
        (["--registration", "dmabuf"], {"cuda_fault": "closed"}, r"does not offer it\)$", "open kernel modules"),
        (["--memory", "cuda:2"], {"visible": "0,1"}, "no cuda:2; CUDA shows 2 GPUs with CUDA_VISIBLE", "count from 0"),
        ([], {"visible": ""}, "cannot start CUDA: no device", "CUDA_VISIBLE_DEVICES is '', so unset it"),
        ([], {"cuda_fault": "full"}, "on the GPU: out of memory", "smaller --size"),
    ],
)
def test_a_failure_names_its_end_its_cause_and_its_cure(lab, end, options, host, cause, cure):
    (result,) = lab.bench("rc_bw", *BRIEF, *CUDA, *options, status=1, **{end: host})
    failure = result["failure"]
    assert failure["end"] == end and re.search(cause, failure["cause"]) and cure in str(failure)
    assert result["bytes_per_second"] is None


def test_a_server_without_a_driver_says_so_and_goes_on(lab, tmp_path):
    # An empty file hides the real driver, if there is one.
    (tmp_path / "libcuda.so.1").touch()
    env = lab.fabric.host(SERVER) | {"LD_LIBRARY_PATH": str(tmp_path)}
    with Server(*SAME_USER, env=env) as server:
        (result,) = server.bench("rc_bw", *BRIEF, *CUDA, status=1, env=lab.host(CLIENT))
        assert re.match("there is no CUDA driver .*install NVIDIA's driver", result["failure"]["cause"])
        assert server.bench("rc_bw", *BRIEF, env=lab.host(CLIENT))[0]["server"]["memory"] == "host"


def test_a_server_that_would_use_host_memory_instead_is_refused(lab):
    with older_server() as port:
        done = run("bench", "127.0.0.1", "--port", port, "rc_bw", *CUDA, env=lab.host(CLIENT))
    assert done.returncode == 1 and "an older fabscope, which cannot do tests with GPU memory" in done.stderr
    with Server(program=STOCK, env=lab.fabric.host(SERVER)) as server:
        (result,) = server.bench("rc_bw", *CUDA, status=1, env=lab.host(CLIENT))
    assert "stock qperf, which cannot do tests with GPU memory" in result["failure"]["cause"]


def test_the_text_names_the_gpu_and_the_registration(lab):
    text = lab.serve().text("rc_bw", *BRIEF, *CUDA, "--remote-memory", "host", env=lab.host(CLIENT)).stdout
    assert "client: cuda:2 by dmabuf (Fake GPU at 0000:a4:00.0, on the adapter's PCIe switch)" in text
    assert "server: host" in text and "NUMA node 0" in text


@pytest.mark.parametrize(
    "arguments, why",
    [
        ("tcp_bw --memory cuda", "sockets, which cannot use GPU memory"),
        ("udp_lat --remote-memory cuda:1", "sockets, which cannot use GPU memory"),
        ("rc_rdma_write_poll_lat --memory cuda", "use rc_rdma_write_lat"),
        ("rc_bw --memory cuda:", "is not host, cuda or"),
        ("rc_bw --memory rocm", "is not host, cuda or"),
        ("rc_bw --registration dmabuf", "needs --memory cuda"),
    ],
)
def test_bad_usage(lab, arguments, why):
    done = lab.serve().text(*arguments.split())
    assert done.returncode == 2 and why in done.stderr


def use_gpus(env=None):
    done = subprocess.run([BUILD / "bin" / "use_gpus"], capture_output=True, text=True, timeout=300, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_cuda_calls_on_the_fake():
    env = {"LD_PRELOAD": str(FAKE_CUDA), "FAKE_CUDA_GPUS": "0000:1b:00.0 0000:c3:00.0"}
    assert use_gpus(env) == ["0000:1b:00.0 dmabuf", "0000:c3:00.0 dmabuf"]


def test_the_cuda_calls_on_a_real_gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True, timeout=120).returncode != 0:
        pytest.skip("this machine has no CUDA driver with a GPU")
    addresses = [line.split()[0] for line in use_gpus()]
    assert addresses and all(re.fullmatch(r"[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.\d", each) for each in addresses)
    if Path("/sys/bus/pci/drivers/nvidia").exists():
        assert set(addresses) <= set(os.listdir("/sys/bus/pci/drivers/nvidia"))

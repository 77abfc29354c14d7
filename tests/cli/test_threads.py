"""Inputs that are large enough to start threads. `./dev race` runs these under ThreadSanitizer."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

import traffic_model
from tool import FABSCOPE, PATIENCE, ROOT, check, findings, flows, own_captures, run, wait_until


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """About 40 batches, of which the first 16 are read without threads. Gives the file and the fabric's record."""
    fabric = traffic_model.Fabric(drops=traffic_model.at_random(0.002))
    # Flows start all through it, so that the tracker's tables keep changing.
    fabric.collective(queue_pairs=200, messages=45, spread=10 * traffic_model.MS)
    return traffic_model.save(tmp_path_factory.mktemp("threads") / "large.pcap", fabric.tap(2)), fabric


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def test_a_large_capture_gives_the_same_flows_on_one_core(large):
    path, fabric = large
    found = flows(path)
    assert found["packets"] == len(fabric.tap(2)) > 50_000
    assert sum(flow["sequence_naks"] for flow in found["flows"]) == fabric.naks > 0
    alone = run("flows", "--json", path, preexec_fn=on_one_core)
    assert (json.loads(alone.stdout), alone.stderr) == (found, "")


@pytest.mark.lab
def test_a_large_capture_is_read_whole_when_no_thread_can_start(large):
    def limit():
        # The limit binds only a process whose real user is not root, and that lacks root's capabilities.
        os.setresuid(54321, 0, 0)
        resource.setrlimit(resource.RLIMIT_NPROC, (1, 1))

    command = ["setpriv", "--bounding-set=-sys_resource,-sys_admin", FABSCOPE, "flows", "--json", large[0]]
    limited = subprocess.run(command, preexec_fn=limit, capture_output=True, check=True, timeout=PATIENCE)
    assert json.loads(limited.stdout) == flows(large[0])


def is_asleep(process):
    states = [path.read_text().rpartition(") ")[2][0] for path in Path(f"/proc/{process.pid}/task").glob("*/stat")]
    return set(states) == {"S"}


# Either thread may be the one that waits for the pipe, and the length decides which.
@pytest.mark.parametrize("share", [0.5, 0.6, 0.7, 0.8, 0.9, 1.0])
def test_ctrl_c_ends_the_wait_for_a_silent_pipe(large, share):
    content = large[0].read_bytes()
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen([FABSCOPE, "check", "-"], **pipes) as process:
        process.stdin.write(content[: int(len(content) * share)])
        process.stdin.flush()
        wait_until(lambda: is_asleep(process), "the pipe to be drained")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 1
        assert b"packet-loss" in process.stdout.read() and b"interrupted" in process.stderr.read()


def test_many_files_at_once(large):
    assert "warning packet-loss" in findings(check(large[0], *own_captures()))
    assert "warning link-errors" in findings(check(ROOT / "examples" / "story", ROOT / "tests" / "released"))


def test_compressing_on_a_second_thread_loses_nothing(large, tmp_path):
    content = large[0].read_bytes()
    # Enough to use each of the thread's chunks again.
    content += content[24:] * 2
    for name in ("a.pcap", "a.pcap.zst"):
        assert run("capture", "-r", "-", "-w", tmp_path / name, stdin=content).returncode == 0
    unpacked = subprocess.run(["zstd", "-dc", tmp_path / "a.pcap.zst"], capture_output=True, check=True).stdout
    assert len(unpacked) == len(content) and unpacked == (tmp_path / "a.pcap").read_bytes()

"""Ranks under real Open MPI that stop, that start as root, or that have only loopback. All run in namespaces."""

import json
import subprocess

import pytest

from links import process_status
from test_mesh_lab import ANY_SPEED, in_scratch_folder, on_tree, saved_lines  # noqa: F401
from tool import FABSCOPE, check, validate

pytestmark = pytest.mark.lab

# Some thousands of tests, so that the mesh is under way for as long as a test needs. Ranks wait 10 s for each other.
LONG = ["tcp_lat", "--count", "9999999", "--size", ",".join(["8"] * 250), "--timeout", "3"]
HAS_RESULTS = "until grep -qs from mesh*; do sleep 0.05; done"
RELAY = "$(cut -d' ' -f1 /proc/$rank/task/$rank/children)"


def with_one_rank(number, action, *arguments, hosts=3):
    """`action` is a shell command that runs beside that rank, whose process is $rank."""
    script = f'"$@" & rank=$!; [ $OMPI_COMM_WORLD_RANK != {number} ] || {{ {action}; }}; wait $rank'
    command = [FABSCOPE, "mesh", "-w", "mesh", *ANY_SPEED, *arguments]
    return on_tree(f"--hosts {hosts} --timeout 150", "sh", "-c", script, "sh", *command)


@pytest.mark.parametrize(
    "hosts, number, processes",
    [(3, 2, "$rank"), (11, 1, f"$rank {RELAY}"), (11, 10, RELAY)],
    ids=["its-fabscope", "a-host-that-passes-orders-on", "the-relay-of-a-rank-below-that"],
)
def test_a_rank_that_stops_is_named_and_the_network_is_not_blamed(hosts, number, processes):
    done = with_one_rank(number, f"{HAS_RESULTS}; kill -STOP {processes}", "-i", "fab0", *LONG, "--json", hosts=hosts)
    named = f"rank {number} on node{number + 1:04} stopped answering"
    assert done.returncode == 1 and named in done.stderr and done.stderr.count("stopped answering") == 1, done.stderr
    report = validate(json.loads(done.stdout), "mesh")
    assert (report["complete"], report["stopped_ranks"]) == (False, [number]) and report["pairs"]
    assert validate(saved_lines()[-1], "mesh-file") == {"stopped": number}
    verdict = check("mesh", *ANY_SPEED)
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])
    assert f"up to round 1 of {hosts}: {named}" in str(verdict["coverage"])


def test_the_others_name_rank_0_and_its_results_stay():
    done = with_one_rank(0, f"{HAS_RESULTS}; kill -STOP $rank", "-i", "fab0", *LONG)
    assert done.returncode == 1 and "rank 0 on node0001 stopped answering" in done.stderr, done.stderr
    verdict = check("mesh", *ANY_SPEED)
    assert verdict["status"] == "unknown" and verdict["coverage"]["examined"]["pair_results"] > 0


def test_a_rank_that_stops_before_it_has_said_a_word_is_named():
    done = with_one_rank(1, f'until [ -n "{RELAY}" ]; do :; done; kill -STOP $rank', *LONG)
    assert done.returncode == 1 and "rank 1 on node0002 stopped answering" in done.stderr, done.stderr


def test_if_mpi_cannot_start_the_ranks_that_are_running_say_so():
    script = '[ $OMPI_COMM_WORLD_RANK != 1 ] || kill -STOP $$; exec "$@"'
    done = on_tree("--hosts 3 --timeout 150", "sh", "-c", script, "sh", FABSCOPE, "mesh", *LONG)
    assert done.returncode == 1 and "MPI has not started" in done.stderr
    assert [f"rank {rank} on node000{rank + 1} is running" in done.stderr for rank in range(3)] == [True, False, True]


def test_a_long_test_or_a_short_pause_is_no_stop():
    pause = "until [ -s mesh ]; do sleep 0.05; done; kill -STOP $relay; sleep 4; kill -CONT $relay"
    arguments = "-i fab0 tcp_lat --size 8 --count 999999999 --time 18 --timeout 3".split()
    done = with_one_rank(1, pause.replace("$relay", RELAY), *arguments, hosts=2)
    assert done.returncode == 0 and check("mesh", *ANY_SPEED)["status"] == "ok", done.stderr


def test_a_job_that_is_suspended_as_a_whole_has_no_stopped_rank():
    pause = f"{HAS_RESULTS}; both=\"$rank {RELAY}\"; kill -STOP $both; sleep 17; kill -CONT $both"
    command = [FABSCOPE, "mesh", "-w", "mesh", "-i", "fab0", "tcp_lat", "--count", "9999999", "--size", "8,8,8,8"]
    command += ["--time", "1", "--timeout", "3", *ANY_SPEED]
    done = on_tree("--hosts 2 --timeout 150", "sh", "-c", f'"$@" & rank=$!; {pause}; wait $rank', "sh", *command)
    assert "stopped answering" not in done.stderr and saved_lines()[-1] == {"end": True}, done.stderr


def test_an_interrupt_leaves_what_there_was_and_names_no_rank():
    done = with_one_rank(0, f"{HAS_RESULTS}; kill -TERM $rank", "-i", "fab0", *LONG)
    assert done.returncode == 1 and "interrupted" in done.stderr and "stopped answering" not in done.stderr
    assert check("mesh", *ANY_SPEED)["status"] == "unknown"


@pytest.mark.parametrize("options", [[], ["-i", "fab0"]], ids=["by-name", "by-interface"])
def test_a_rank_gives_up_root_and_takes_only_the_other_ranks(tmp_path, options):
    """The lab's own end of the management bridge is on the ranks' subnet, and is no rank."""
    address = "198.51.100.2" if options else "192.0.2.2"
    bench = f"{FABSCOPE} bench {address} --port 700 conf"
    action = f"""{HAS_RESULTS}; cp /proc/$rank/status rank; cp /proc/{RELAY}/status relay
        nsenter -n -t 1 ip route add 198.51.100.2 via 192.0.2.2
        nsenter -n -t 1 {bench} >stranger; ip netns exec node0001 {bench} >other; kill -9 $rank"""
    done = with_one_rank(1, action, *options, "--port", "700", "--user", "daemon", *LONG)
    for name in "rank", "relay":
        status = process_status(path=tmp_path / name)
        assert (status["Uid"], status["Groups"], int(status["CapPrm"][0], 16)) == (["1"] * 4, [], 0), done.stderr
    assert "192.0.2.254 is not allowed" in (tmp_path / "stranger").read_text()
    assert "node0002" in (tmp_path / "other").read_text() and "failed" not in (tmp_path / "other").read_text()


def on_loopback(*arguments):
    """The host's name leads nowhere."""
    script = 'ip link set lo up; hostname alone.invalid; exec "$@"'
    ranks = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", FABSCOPE, "mesh", "--count", "5"]
    command = ["unshare", "--net", "--uts", "sh", "-ec", script, "sh", *ranks, "-w", "mesh", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("options", [[], ["-i", "lo"]], ids=["by-name", "by-interface"])
def test_a_machine_that_has_only_loopback(tmp_path, options):
    """The second run also shows that results are replaced in a folder that only root can write to."""
    starts = set()
    for _ in range(2):
        done = on_loopback(*options)
        assert done.returncode == 0 and "MPI" not in done.stderr, done.stderr
        lines = saved_lines()
        assert [line.get("outcome") for line in lines if "from" in line] == [None] * 9 and lines[-1] == {"end": True}
        starts.add(lines[0]["started"])
    assert len(starts) == 2 and sorted(path.name for path in tmp_path.iterdir()) == ["any-speed", "mesh"]
    assert "never left their host's port" in str(check("mesh")["coverage"])


@pytest.mark.parametrize(
    "text, options, why",
    [
        ("SQLite format 3\0", [], "is not a file of mesh results"),
        ("SwitchName=leaf Nodes=alone\n", ["--fabric", "./mesh"], "is also being read"),
    ],
    ids=["another-kind", "an-input"],
)
def test_save_leaves_other_files_alone(tmp_path, text, options, why):
    (tmp_path / "mesh").write_text(text)
    done = on_loopback(*options)
    assert done.returncode == 1 and why in done.stderr, done.stderr
    assert (tmp_path / "mesh").read_text() == text and not list(tmp_path.glob("mesh.*"))


def test_a_mesh_that_is_killed_leaves_both_the_old_results_and_its_own(tmp_path):
    old = '{"fabscope_mesh":1}\n'
    (tmp_path / "mesh").write_text(old)
    with_one_rank(0, f"{HAS_RESULTS}; kill -9 $rank", "-i", "fab0", *LONG)
    (part,) = tmp_path.glob("mesh.*")
    assert (tmp_path / "mesh").read_text() == old and check(part)["coverage"]["examined"]["pair_results"] > 0

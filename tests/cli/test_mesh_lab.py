"""Meshes under real Open MPI: on a tree of network namespaces, and between two guests with Soft-RoCE."""

import collections
import itertools
import json
import os
import subprocess

import pytest

from fabric_model import blamed
from links import FakeFabric
from tool import FABSCOPE, ROOT, check, validate

pytestmark = pytest.mark.lab

ROUTES = ["fabric.txt", "tables.txt"]
# All hosts share this machine's processors, so their speeds are noise.
ANY_SPEED = ["--thresholds", "any-speed"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "any-speed").write_text("slow_share = 1\nslow_latency = 1e9\n")


def on_tree(lab, *command, **options):
    arguments = [ROOT / "lab" / "mpi-tree", *lab.split(), "--", *command]
    return subprocess.run(arguments, capture_output=True, text=True, **options)


def mesh(lab, arguments, **options):
    return on_tree(lab, FABSCOPE, "mesh", "-i", "fab0", "-w", "mesh", *ANY_SPEED, *arguments.split(), **options)


def saved_lines():
    with open("mesh") as lines:
        return [json.loads(line) for line in lines]


def test_sixteen_hosts_with_a_lossy_link_and_a_link_that_is_down():
    done = mesh("--loss leaf02:6=0.03 --down leaf04:2", "udp_lat --retests 4 --fabric fabric.txt --fabric tables.txt")
    assert done.returncode == 1 and "round 15 of 15" in done.stderr, done.stderr
    assert "The link leaf02[6] <-> spine02[3] loses packets" in done.stdout

    down = ("port-down", "leaf04:2 node0014:1")
    assert blamed(check("mesh", *ROUTES, *ANY_SPEED)) == [("packet-loss", "leaf02:6 spine02:3"), down]
    uplinks = ["leaf02:5 spine01:3", "leaf02:6 spine02:3", "leaf02:7 spine01:4", "leaf02:8 spine02:4"]
    assert blamed(check("mesh", "cabling.csv", *ANY_SPEED)) == [("packet-loss", *uplinks), down]
    assert check("mesh", *ANY_SPEED)["findings"][0]["hosts"] == ["node0014"]

    lines = saved_lines()
    for line in lines[:60] + lines[-20:]:
        validate(line, "mesh-file")
    met = {(line["from"], line["to"]) for line in lines if "from" in line and "company" not in line}
    assert met == set(itertools.combinations(set(range(16)) - {13}, 2))
    assert any(line.get("company") == "alone" for line in lines)


def test_the_default_probe_finds_a_host_that_gets_only_small_packets():
    done = mesh("--hosts 4 --large leaf01:3", "--timeout 2 --retests 1 --json")
    report = validate(json.loads(done.stdout), "mesh")
    assert (done.returncode, report["rounds"], report["complete"]) == (1, 3, True)
    assert [(each["kind"], each["hosts"]) for each in check("mesh", *ANY_SPEED)["findings"]] == [
        ("mtu-mismatch", ["node0003"])
    ]


def test_an_incast_through_a_relay_that_the_site_built(tmp_path):
    subprocess.run(["mpicxx", "-o", "relay", ROOT / "src" / "mesh" / "mpi" / "main.cpp"], check=True)
    env = {**os.environ, "FABSCOPE_MPI": str(tmp_path / "relay")}
    # The copy has no fabscope-mpi beside it.
    subprocess.run(["cp", FABSCOPE, "."], check=True)
    arguments = "mesh -i fab0 --pattern incast --saturate --count 20 --verify --json".split()
    done = on_tree("--hosts 3", tmp_path / "fabscope", *arguments, *ANY_SPEED, env=env)
    assert done.returncode == 0, done.stderr
    senders = collections.defaultdict(set)
    for pair in validate(json.loads(done.stdout), "mesh")["pairs"]:
        assert pair["results"][0]["bytes_per_second"] > 0
        senders[pair["round"], pair["ranks"][1]].add(pair["ranks"][0])
    assert senders == {(0, 0): {1, 2}, (1, 1): {0, 2}, (2, 2): {0, 1}}


def test_a_job_that_is_killed_leaves_what_it_had():
    # Rank 0 is ended once it has saved a result, a few tests into thousands.
    script = """ "$@" & [ $OMPI_COMM_WORLD_RANK != 0 ] || { until grep -qs from mesh; do sleep 0.05; done; kill -9 $!; }
        wait $!"""
    arguments = ["mesh", "-i", "fab0", "tcp_lat", "-w", "mesh", "--count", "9999999", "--size", ",".join(["8"] * 250)]
    done = on_tree("--hosts 3", "sh", "-c", script, "sh", FABSCOPE, *arguments)
    verdict = check("mesh", *ANY_SPEED)
    assert done.returncode == 137 and verdict["status"] == "unknown"
    assert verdict["coverage"]["examined"]["pair_results"] > 0 and "cut short" in str(verdict["coverage"])


def test_of_ethernet_and_infiniband_ports_a_rank_takes_infiniband(tmp_path):
    ranks = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "pml", "ob1"]
    for lid in (8, 16):
        fake = FakeFabric(tmp_path).host(lid, mixed=1, fabric=tmp_path.name).items() - os.environ.items()
        ranks += ["-n", "1", "env", *map("=".join, fake), FABSCOPE, "mesh", "rc_lat", "--count", "5", "-w", "mesh", ":"]
    done = subprocess.run(ranks[:-1], capture_output=True, text=True, timeout=120)
    assert [line["port"] for line in saved_lines() if "rank" in line] == [2, 2], done.stderr


# In place of ssh, the peer runs what it finds in the folder that the guests share.
AGENT = '#!/bin/sh\nshift; echo "$*" >new; mv new command; exec sleep 400\n'
PEER = "until [ -e command ]; do sleep 0.2; done; sh command"
MAIN = f"""
sent() {{ cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }}
sent >before
mpirun --allow-run-as-root --host main,peer --mca plm_rsh_agent $PWD/agent --mca rtc ^hwloc --bind-to none \\
    {FABSCOPE} mesh --device rxe0 --count 10 --time 1m --timeout 30 --save mesh --json >json
status=$?
sent >after
exit $status
"""


def test_a_verbs_mesh_on_soft_roce(tmp_path):
    (tmp_path / "agent").write_text(AGENT)
    (tmp_path / "agent").chmod(0o755)
    command = [ROOT / "lab" / "rdma-vm", "--timeout", "400", "--peer", PEER, "bash", "-c", MAIN]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    report = validate(json.loads((tmp_path / "json").read_text()), "mesh")
    assert [(rank["host"], rank["device"]) for rank in report["ranks"]] == [("main", "rxe0"), ("peer", "rxe0")]
    assert [result["test"] for result in report["pairs"][0]["results"]] == ["ud_lat", "ud_lat", "rc_lat"]
    assert [probe["message_bytes"] for probe in saved_lines()[0]["probes"]] == [8, 1024, 65536]
    # Ten of each message, and the last is 64 packets.
    assert int((tmp_path / "after").read_text()) - int((tmp_path / "before").read_text()) >= 10 * (1 + 1 + 64)
    assert check("mesh")["status"] == "ok"

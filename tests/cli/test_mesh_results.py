"""check on the results of a mesh, which tests/mesh_model makes for a fabric with planted faults."""

import json
import os
import subprocess

import pytest

from fabric_model import Tree, blamed
from tool import BUILD, check, findings, run, validate

# Eight leaves with four hosts each on ports 1 to 4, and port 4 + n of each cabled to spine n.
TREE = Tree()
UPLINKS = [f"leaf03:{4 + spine} spine0{spine}:3" for spine in range(1, 5)]
SLURM = "".join(f"SwitchName=leaf0{n + 1} Nodes=node[{4 * n + 1:04}-{4 * n + 4:04}]\n" for n in range(8))
SLURM += "SwitchName=top Switches=leaf[01-08]\n"


@pytest.fixture
def fabric(tmp_path):
    return TREE.save(tmp_path)


def modelled(fabric, *options):
    path = fabric[0].parent / "mesh.jsonl"
    subprocess.run([BUILD / "bin" / "model_mesh", *fabric, "--save", path, *options], check=True, capture_output=True)
    return path


def written(beside, text):
    path = beside.with_name("written")
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("pattern", ["pairs", "cover"])
@pytest.mark.parametrize(
    "options, expected",
    [
        ("", []),
        ("--loss leaf03:6=0.001", [("packet-loss", UPLINKS[1])]),
        ("--loss-out spine02:3=0.1", [("packet-loss", UPLINKS[1])]),
        ("--loss leaf03:6=1", [("peer-silent", UPLINKS[1])]),
        ("--large leaf03:6", [("mtu-mismatch", UPLINKS[1])]),
        ("--slow leaf03:6=0.5", [("slow-link", UPLINKS[1])]),
        ("--slow leaf03:6=0.25 --probes bandwidth", [("slow-link", UPLINKS[1])]),
        ("--probes bandwidth", []),
        (
            "--slow node0001=0.5 --down node0032 --loss leaf03:6=0.01 --large leaf05:1",
            [
                ("mtu-mismatch", "leaf05:1 node0017:1"),
                ("packet-loss", UPLINKS[1]),
                ("port-down", "leaf08:4 node0032:1"),
                ("slow-host", "leaf01:1 node0001:1"),
            ],
        ),
    ],
)
def test_with_routes_each_fault_is_one_finding_on_its_cable(fabric, pattern, options, expected):
    assert blamed(check(modelled(fabric, "--pattern", pattern, *options.split()), *fabric)) == expected


@pytest.mark.parametrize("pattern", ["ring", "incast"])
def test_a_pattern_that_shares_links_blames_only_the_slow_host(fabric, pattern):
    results = modelled(fabric, "--pattern", pattern, "--probes", "bandwidth", "--slow", "node0007=0.2")
    assert blamed(check(results, *fabric)) == [("slow-host", "leaf02:3 node0007:1")]


def test_with_less_knowledge_it_names_groups_and_then_only_hosts(fabric):
    results = modelled(fabric[:1], "--loss", "leaf03:6=0.01", "--slow", "node0001=0.5")
    slow = ("slow-host", "leaf01:1 node0001:1")
    for topology in (fabric[0], written(results, TREE.plan())):
        verdict = check(results, topology)
        assert blamed(verdict) == [("packet-loss", *UPLINKS), slow]
        assert verdict["findings"][1]["certainty"] == "one-of" and "shut one" in verdict["findings"][1]["action"]
    assert blamed(check(results, written(results, SLURM))) == [
        ("packet-loss", "leaf03:None top:None"),
        ("slow-host", "leaf01:None node0001:1"),
    ]
    verdict = check(results)
    assert [(each["kind"], each["hosts"], each["cables"]) for each in verdict["findings"]] == [
        ("slow-host", ["node0001"], []),
        ("packet-loss", [], []),
    ]


def test_cables_that_no_result_tells_apart_come_with_a_test_that_would(fabric):
    results = modelled(fabric, "--loss", "leaf03:6=1")
    lines = [json.loads(line) for line in results.read_text().splitlines()]
    # With the failures toward leaf01 alone, and nothing else that touches it, its own uplink would do as well.
    kept = [
        line
        for line in lines
        if "from" not in line
        or (line["from"] < 4 and line["to"] // 4 == 2 if "outcome" in line else line["from"] >= 4 or line["to"] < 4)
    ]
    (finding,) = check(written(results, "".join(json.dumps(line) + "\n" for line in kept)), *fabric)["findings"]
    assert finding["certainty"] == "one-of"
    assert blamed({"findings": [finding]}) == [("peer-silent", "leaf01:6 spine02:1", UPLINKS[1])]
    assert finding["action"].startswith("To tell them apart, test node00")


def test_thresholds_move_what_counts(fabric):
    results = modelled(fabric, "--slow", "node0001=0.5", "--loss", "node0009=0.001")
    assert findings(check(results, *fabric)) == ["warning slow-host", "warning packet-loss"]
    lenient = written(results, "slow_share = 0.7\nloss_share = 0.5\n")
    assert check(results, *fabric, "--thresholds", lenient)["status"] == "ok"


def test_a_bad_line_or_a_lost_end_costs_only_itself_and_is_never_ok(fabric):
    results = modelled(fabric)
    lines = results.read_text().splitlines(keepends=True)
    for line in lines[:40] + lines[-1:]:
        validate(json.loads(line), "mesh-file")
    whole = check(results)["coverage"]["examined"]["pair_results"]
    for text, lost, cause in (
        ("".join(lines[:-1]), 0, "cut short"),
        ("".join(lines[:50] + ['{"from":1,"to":99}\n', '{"from":\n'] + lines[52:]), 2, "line 51"),
    ):
        verdict = check(written(results, text))
        assert (verdict["status"], verdict["coverage"]["examined"]["pair_results"]) == ("unknown", whole - lost)
        assert cause in str(verdict["coverage"]["skipped"])
    among_others = "\ufeffsrun: job 7 has been allocated resources\r\n" + "".join(lines).replace("\n", "\r\n\r\n")
    assert check("-", stdin=among_others.encode())["status"] == "ok"
    later = run("check", written(results, "".join(lines).replace('"fabscope_mesh":1', '"fabscope_mesh":2')))
    assert later.returncode == 3 and "is of version 2" in later.stderr


def test_a_rank_that_no_test_reached_is_never_ok(fabric):
    results = modelled(fabric)
    lines = [json.loads(line) for line in results.read_text().splitlines()]
    kept = [line for line in lines if 4 not in (line.get("from"), line.get("to"))]
    partial = written(results, "".join(json.dumps(line) + "\n" for line in kept))
    verdict = check(partial)
    assert verdict["status"] == "unknown" and "reached 1 of the mesh's 32 ports: node0005" in str(verdict["coverage"])
    assert check(partial, results)["status"] == "ok"


def test_one_damaged_message_is_no_stray_result(fabric):
    results = modelled(fabric, "--pattern", "pairs")
    lines = results.read_text().splitlines(keepends=True)
    lines[50] = json.dumps(json.loads(lines[50]) | {"outcome": "corrupt", "cause": "1 message was damaged"}) + "\n"
    assert findings(check(written(results, "".join(lines)), *fabric)) == ["critical corruption"]


def test_the_same_ranks_in_two_meshes_count_once(fabric):
    results = modelled(fabric)
    assert check(results, written(results, results.read_text()))["coverage"]["examined"]["mesh_ranks"] == 32


def test_a_host_name_stays_text(fabric):
    results = modelled(fabric, "--down", "node0001")
    said = run("check", written(results, results.read_text().replace("node0001", "a\\u001b[2Jb"))).stdout
    assert "[2Jb" in said and "\x1b" not in said


def test_topology_conf_reads_as_sites_write_it(tmp_path):
    text = '# racks\nswitchname=a nodes="n[1-2]" LinkSpeed=100  # top\r\n'
    text += "SwitchName=b Nodes=n3,\\\n  n4\nSwitchName=c Switches=a,b\nSwitchName=d Nodes=n[9-5]\n"
    result = run("topo", "--format", "slurm", written(tmp_path / "_", text))
    gap, tree = result.stdout.split("\n", 1)
    assert gap.startswith("# fabscope: incomplete:")
    assert tree == "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Switches=a,b\n"
    assert result.returncode == 1 and "line 6" in result.stderr and "backwards" in result.stderr


def test_topology_conf_is_no_baseline(fabric):
    verdict = check(*fabric, "--baseline", written(fabric[0], SLURM))
    assert (verdict["status"], verdict["findings"]) == ("unknown", []) and "no port numbers" in str(verdict["coverage"])


def test_a_cabling_plan_tells_hosts_from_switches_by_their_ports(tmp_path):
    plan = (
        "Device A;Port A;Device B;Port B\nr1;Ethernet1/7;gpu1;mlx5_0\nr1;Ethernet2/7;gpu1;mlx5_1\nR1;swp9;gpu2;eth0\n"
    )
    topo = validate(json.loads(run("topo", "--json", written(tmp_path / "_", plan)).stdout), "topo")
    assert [node["host"] for node in topo["nodes"]] == [None, "gpu1", "gpu1", "gpu2"]
    assert sorted(cable["ends"][0]["label"] for cable in topo["cables"]) == ["Ethernet1/7", "Ethernet2/7", "swp9"]


@pytest.mark.parametrize("text", [SLURM, TREE.plan()], ids=["slurm", "csv"])
def test_a_plan_alone_is_no_evidence_of_health(tmp_path, text):
    result = run("check", written(tmp_path / "_", text))
    assert result.returncode == 3 and "only a plan" in result.stdout


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("tcp_bw", 2, "needs --saturate"),
        ("--pattern incast", 2, "needs --saturate"),
        ("--pattern incast --saturate tcp_lat", 2, "sends one way"),
        ("--saturate --time 1h", 2, "at most 10m"),
        ("--cover --pattern ring", 2, "exclude each other"),
        ("tcp_lat --device mlx5_0", 2, "name an --interface"),
        ("--save - --json", 2, "standard output"),
        ("quit", 2, "measures nothing"),
        ("", 1, "It needs MPI"),
    ],
)
def test_mesh_refuses_before_it_sends_anything(tmp_path, arguments, status, message):
    result = run("mesh", *arguments.split(), env={**os.environ, "FABSCOPE_MPI": str(tmp_path / "absent")})
    assert result.returncode == status and message in result.stderr

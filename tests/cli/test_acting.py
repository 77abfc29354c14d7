"""Acting on a verdict: draining and resuming, ignoring, and pulling a cable."""

import json
import subprocess
import time

import pytest

from fabric_model import Tree, blamed
from site_model import Site, rails, written
from store_model import make_store
from test_link_rates import BY_DESIGN, STORAGE, topology
from tool import check, run, validate

ERRORS = {"symbol_error": 500}


@pytest.fixture
def recorded(tmp_path):
    """A store that ends now, in whose last sweeps those ports count errors."""

    def make(*sick, site=None, off=(), counts=ERRORS):
        view = written(tmp_path, (site or rails(count=1, units=4, size=8)).topology(off), "view")
        steps = [{"time": time.time() - 90, "fabric": [view], "sweeps": 5}]
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.db"
        return make_store(path, *steps, {"sweeps": 5, "rise": {port: counts for port in sick}})

    return make


def port(number):
    return f"gpu{number:02} mlx5_0[1]"


def sinfo(**reasons):
    lines = [f"gpu{number:02} {reasons.get(f'gpu{number:02}', 'idle none')}\n" for number in range(32)]
    return "".join(lines).encode()


def act(store, form, nodes, *more):
    return run("check", store, "--format", form, "--sinfo", "-", *more, stdin=nodes)


@pytest.mark.parametrize("count, drained", [(6, 6), (7, 0)])
def test_past_a_share_of_the_cluster_nobody_is_drained(recorded, tmp_path, count, drained):
    store = recorded(*[port(4 * number) for number in range(count)])
    result = run("check", store, "--format", "drain")
    assert len(result.stdout.split()) == drained and result.returncode == 1
    assert ("refusing to drain 7 hosts of 32 for link-errors" in result.stderr) == (drained == 0)
    allowed = ["--thresholds", written(tmp_path, "drain_share = 0.25")]
    assert len(run("check", store, "--format", "drain", *allowed).stdout.split()) == count


@pytest.mark.parametrize("count, drained", [(4, 5), (5, 1)])
def test_hosts_that_fail_alike_on_one_switch_are_not_drained_and_another_still_is(recorded, count, drained):
    store = recorded(*map(port, range(count)), port(20), site=rails(count=1, units=2, size=16))
    result = run("check", store, "--format", "drain")
    assert len(result.stdout.split()) == drained and "gpu20" in result.stdout
    assert ("5 hosts on leaf0r0" in result.stderr) == (drained == 1)


def test_nodes_that_fabscope_has_drained_count_toward_the_share(recorded):
    earlier = {f"gpu{number}": "drained fabscope host port-down/x down" for number in range(10, 16)}
    store = recorded(port(1))
    assert "would then have drained 7 of 32" in act(store, "drain", sinfo(**earlier)).stderr
    earlier["gpu10"] = "drained disk"
    assert act(store, "drain", sinfo(**earlier)).stdout == "gpu01\n"


def test_hosts_go_by_the_names_that_slurm_uses(recorded):
    site = Site().join(["GPU01.cluster.example HCA-1", "gpu02.cluster.example HCA-1"], ["leaf"])
    store = recorded("GPU01.cluster.example HCA-1[1]", site=site)
    assert run("check", store, "--format", "drain").stdout == "GPU01\n"
    assert run("check", store, "--format", "drain", "--nodelist", "gpu[01-02]").stdout == "gpu01\n"
    assert act(store, "drain", b"NODELIST STATE REASON\r\nGpu[01-02]|IDLE~|none\r\n").stdout == "Gpu01\n"
    assert "not one of Slurm's nodes" in act(store, "drain", b"gpu02 idle none").stderr


def test_the_reason_carries_the_finding_and_leaves_other_reasons_alone(recorded):
    store = recorded(port(1), port(9), port(17))
    nodes = sinfo(gpu09="draining disk is full", gpu17="drained fabscope host host-config/gpu17/pcie narrow")
    result = act(store, "scontrol", nodes)
    (finding,) = [each for each in check(store)["findings"] if each["hosts"] == ["gpu01"]]
    assert result.stdout.startswith(
        f"scontrol update NodeName=gpu01 State=DRAIN Reason='fabscope fabric-store {finding['id']} Errors are rising"
    )
    assert result.stdout.count("\n") == 1 and "keeps the reason that it has: disk is full" in result.stderr


def test_a_description_cannot_leave_the_reason(recorded, tmp_path):
    name = "gpu01 '; touch planted; echo $(id) `id` State=RESUME"
    result = act(recorded(f"{name}[1]", site=Site().join([name, "gpu02 mlx5_0"], ["leaf"])), "scontrol", sinfo())
    script = 'scontrol() { printf "%s\\n" "$@"; }\n' + result.stdout
    words = subprocess.run(["sh"], input=script, capture_output=True, text=True, cwd=tmp_path).stdout.splitlines()
    assert words[:3] == ["update", "NodeName=gpu01", "State=DRAIN"] and len(words) == 4
    assert "touch planted" in words[3] and not (tmp_path / "planted").exists()


def test_only_a_host_that_the_same_sort_of_evidence_clears_is_resumed(recorded):
    hosts = [1, 9, 17, 25]
    lines = act(recorded(*map(port, hosts)), "scontrol", sinfo()).stdout.splitlines()
    reasons = {f"gpu{host:02}": "drained " + line.split("'")[1] for host, line in zip(hosts, lines)}
    reasons |= {"gpu02": "drained disk", "gpu03": "drained fabscope", "gpu04": "drained fabscope host port-down/x y"}
    reasons["gpu25"] = reasons["gpu25"].replace("drained", "down")
    result = act(recorded(port(9), off=["gpu17 mlx5_0"]), "resume", sinfo(**reasons))
    assert result.stdout == "gpu01\n"
    assert "gpu09 stays drained: it has link-errors/" in result.stderr
    assert "gpu17 stays drained: it is not on the fabric" in result.stderr
    assert "gpu04 can be cleared only by" in result.stderr


def test_a_host_that_was_drained_as_slow_stays_so_while_even_a_note_says_that_it_is(tmp_path):
    def store(name, rates):
        view = written(tmp_path, topology(rates, STORAGE), name)
        return make_store(tmp_path / f"{name}.db", {"time": time.time() - 40, "fabric": [view], "sweeps": 5})

    line = act(store("alone", BY_DESIGN | {8: "4xFDR"}), "scontrol", b"oss01 idle none").stdout
    node = b"oss01 drained " + line.split("'")[1].encode()
    result = act(store("alike", BY_DESIGN), "resume", node)
    assert (result.returncode, result.stdout) == (0, "") and "it still has link-degraded/" in result.stderr
    assert act(store("well", {}), "resume", node).stdout == "oss01\n"


def test_a_host_whose_lost_rail_is_forgotten_is_not_resumed(recorded):
    site = rails(count=2, units=4, size=8)
    (line,) = act(recorded("gpu01 mlx5_1[1]", site=site), "scontrol", sinfo()).stdout.splitlines()
    nodes = sinfo(gpu01="drained " + line.split("'")[1])
    # Most hosts have one link, so that nothing else shows the loss.
    result = act(recorded(site=site, off=[f"gpu{number:02} mlx5_1" for number in range(1, 30)]), "resume", nodes)
    assert (result.returncode, result.stdout) == (0, "") and "has no link" in result.stderr
    assert act(recorded(site=site), "resume", nodes).stdout == "gpu01\n"
    assert "the check is incomplete" in act(recorded(site=site), "resume", nodes, "absent.pcap").stderr


@pytest.mark.parametrize(
    "arguments, nodes, cause",
    [
        (["--format", "scontrol"], b"", "must know who drained which node"),
        (["--sinfo", "-"], b"", "--sinfo goes with"),
        (["--format", "resume", "--sinfo", "-", "--since", "1h"], b"", "acts on the present"),
        (["--format", "scontrol", "--sinfo", "-"], b"", "names no node"),
        (["--format", "scontrol", "--sinfo", "-"], b"gpu01 idle none\ngpu02 drained\n", "line 2: is not a node, its"),
        (["--format", "scontrol", "--sinfo", "-"], b"batch* up infinite 4 idle gpu[01-04]\n", "line 1: is not a node"),
        (["--format", "scontrol", "--sinfo", "-"], b"$(id) idle none\n", "is not the name of a node"),
    ],
)
def test_nothing_is_done_without_slurms_own_word(recorded, arguments, nodes, cause):
    result = run("check", recorded(port(1)), *arguments, stdin=nodes)
    assert (result.returncode, result.stdout) == (3, "") and cause in result.stderr


@pytest.mark.parametrize(
    "text, left",
    [
        ("link-errors 2099-01-01 why", []),
        ("LINK-* 2099-01-01 why", []),
        ("link-errors/*:2 2099-01-01 why", ["spine"]),
        ("gpu01 2099-01-01 why", ["gpu09", "spine"]),
        ("gpu[01,09],login1 2099-01-01 why, and more", ["spine"]),
        ("host:GPU0? 2099-01-01 why", ["spine"]),
        ("gpu0* 2099-01-01 why", ["spine"]),
        ('Known faults\n"gpu[01,09]",2099-01-01,why', ["spine"]),
        ("Why;Until;Host\r\nwhy;2099-01-01;gpu09.example.org\r\n", ["gpu01", "spine"]),
        ("leaf0r0 2099-01-01 why", ["gpu09"]),
        ("leaf0r0[9] 2099-01-01 why\nleaf0r0:2 2099-01-01 why", ["gpu09"]),
    ],
)
def test_ignoring_by_kind_wildcard_and_host(recorded, tmp_path, text, left):
    verdict = check(recorded(port(1), port(9), "leaf0r0[9]"), "--ignore", written(tmp_path, text))
    assert sorted((each["hosts"] or ["spine"])[0] for each in verdict["findings"]) == left
    assert len(verdict["ignored"]) == 3 - len(left) and verdict["coverage"]["warnings"] == []


def test_an_entry_that_matches_nothing_is_told(recorded, tmp_path):
    entries = written(tmp_path, "".join(f"{each} 2099-01-01 why\n" for each in ("gpu1", "gpu09", "congestion/*")))
    result = run("check", recorded(port(1), port(9)), "--ignore", entries, "--nodelist", "gpu[01-02]")
    assert result.returncode == 1 and "in --ignore, gpu1 and congestion/* match no finding" in result.stderr


def test_a_finding_is_ignored_only_if_all_its_hosts_are(tmp_path):
    site, gone = rails(count=1), [f"gpu{number:02} mlx5_0" for number in range(1, 13)]
    files = [written(tmp_path, site.topology(gone), "now"), "--baseline", written(tmp_path, site.topology(), "good")]
    for hosts, status in (("gpu[01-12]", "ok"), ("gpu[01-11]", "warning")):
        assert check(*files, "--ignore", written(tmp_path, f"{hosts} 2099-01-01 off"))["status"] == status


def test_route_says_who_is_cut_off_and_prints_host_lists(tmp_path):
    tree = Tree(8)
    lines = run("route", *tree.save(tmp_path), "--through", "leaf01:5").stdout.splitlines()
    assert lines[1:] == ["Pulling it cuts no host off", "node[0001-0004] -> node0005", "node[0005-0008] -> node0001"]
    for number in (6, 7, 8):
        tree.unlink("leaf01", number)
    tree.remove("node0004")
    tree.route()
    answer = validate(json.loads(run("route", *tree.save(tmp_path), "--through", "leaf01:5", "--json").stdout), "route")
    assert (answer["cut_off"], answer["pair_count"]) == (["node0001", "node0002", "node0003"], 24)
    result = run("route", written(tmp_path, rails().topology()), "--through", "gpu01 mlx5_3")
    assert result.stdout.splitlines()[1:] == [
        "Pulling it cuts no host off",
        "It takes one of several links from 1 host: gpu01",
    ]


def test_advice_to_disable_a_port_gives_the_command_unless_that_cuts_hosts_off(recorded):
    store = recorded("leaf0r0[9]")
    (finding,) = check(store)["findings"]
    lid = finding["cables"][0]["ends"][0]["lid"]
    assert f"'ibportstate {lid} 9 disable'" in finding["action"]
    verdict = check(recorded("leaf0r0[9]", off=[f"leaf0r0[{number}]" for number in (10, 11, 12)]))
    assert blamed(verdict) == [("link-errors", "leaf0r0:9 spine0:1")]
    assert "Do not disable the port" in verdict["findings"][0]["action"]

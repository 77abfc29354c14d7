"""check on a mesh of several rails, where many hosts fail alike."""

import itertools
import json
import random

import pytest

from tool import check, run

HOSTS, RAILS = 24, 4
DEAD, LOSSY, SLOW = {"outcome": "silent"}, {"lost": 9}, {"least_latency_ns": 9000}


def mesh(folder, fault, hosts=HOSTS, rails=RAILS, port=lambda host, rail: {}):
    """`fault` gives what differs in the result of two hosts on a rail, and `port` what differs in a rank."""
    lines = [
        {
            "fabscope_mesh": 1,
            "pattern": "rails",
            "started": "2027-01-01T00:00:00Z",
            "probes": [{"test": "ud_lat", "message_bytes": 4096}],
        }
    ]
    ranks = {}
    for host, rail in itertools.product(range(hosts), range(rails)):
        own = {"host": f"gpu{host:02}", "device": f"mlx5_{rail}", "port": 1, "line_bits_per_second": 400 * 10**9}
        ranks[host, rail] = {"rank": len(ranks), **own, **port(host, rail)}
    lines += ranks.values()
    for turn, pair in enumerate(itertools.combinations(range(hosts), 2)):
        for rail in range(rails):
            one, other = (ranks[host, rail] for host in pair)
            if "fault" in one or "fault" in other:
                continue
            result = {"from": one["rank"], "to": other["rank"], "probe": 0, "round": turn, "sent": 4000}
            differs = fault(set(pair), rail) or {}
            figures = {} if "outcome" in differs else {"latency_ns": 9000, "least_latency_ns": 3000, "lost": 0}
            lines.append({**result, "start_ns": turn, "duration_ns": 1, **figures, **differs})
    path = folder / "mesh.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [*lines, {"end": True}]))
    return path


def outcome(path):
    """The ids without their fingerprints, and the hosts to drain."""
    found = [each for each in check(path)["findings"] if each["severity"] != "info"]
    assert all(each["hosts"] == [] for each in found if "/gpu" not in each["id"])
    ids = sorted("/".join(each["id"].split("/")[:3]) for each in found)
    return ids, run("check", path, "--format", "drain").stdout.split()


@pytest.mark.parametrize("hosts", [3, 4, HOSTS])
@pytest.mark.parametrize("fault, kind", [(DEAD, "peer-silent"), (LOSSY, "packet-loss"), (SLOW, "slow-link")])
def test_a_rail_that_fails_is_one_finding(tmp_path, fault, kind, hosts):
    path = mesh(tmp_path, lambda pair, rail: rail == 3 and fault, hosts)
    assert outcome(path) == ([f"{kind}/rail/mlx5_3:1"], [])


def test_light_loss_on_one_rail_is_not_diluted_by_the_others(tmp_path):
    dice = random.Random(1)
    path = mesh(tmp_path, lambda pair, rail: rail == 3 and dice.random() < 0.25 and LOSSY)
    assert outcome(path) == (["packet-loss/rail/mlx5_3:1"], [])


def test_far_pairs_that_are_slower_on_every_rail_are_no_fault(tmp_path):
    def far(pair, rail):
        return min(pair) < HOSTS // 2 <= max(pair) and SLOW

    assert outcome(mesh(tmp_path, far)) == ([], [])
    split_rail = mesh(tmp_path, lambda pair, rail: far(pair, rail) and (DEAD if rail == 3 else SLOW))
    assert outcome(split_rail) == (["peer-silent/rail/mlx5_3:1"], [])
    slow_rail = mesh(tmp_path, lambda pair, rail: SLOW if rail == 3 else far(pair, rail))
    assert outcome(slow_rail) == (["slow-link/rail/mlx5_3:1"], [])


def test_two_rails_are_two_findings_and_all_rails_are_one(tmp_path):
    two = ["peer-silent/rail/mlx5_0:1", "peer-silent/rail/mlx5_1:1"]
    assert outcome(mesh(tmp_path, lambda pair, rail: rail < 2 and DEAD)) == (two, [])
    for rails in (1, RAILS):
        assert outcome(mesh(tmp_path, lambda pair, rail: DEAD, rails=rails)) == (["peer-silent/mesh"], [])


@pytest.mark.parametrize("count", [1, 4, 5, 10, 20])
@pytest.mark.parametrize("says_so", [False, True])
def test_a_few_dead_adapters_are_their_hosts_fault_and_many_are_not(tmp_path, count, says_so):
    def port(host, rail):
        return {"fault": "not active"} if says_so and rail == 3 and host < count else {}

    path = mesh(tmp_path, lambda pair, rail: rail == 3 and min(pair) < count and DEAD, port=port)
    kind, hosts = "port-down" if says_so else "peer-silent", [f"gpu{host:02}" for host in range(count)]
    own = [f"{kind}/{host}/mlx5_3:1" for host in hosts], hosts
    assert outcome(path) == (own if count < 5 else ([f"{kind}/rail/mlx5_3:1"], []))


@pytest.mark.parametrize("fault, kind, dead_on", [(DEAD, "peer-silent", 1), (LOSSY, "packet-loss", 3)])
def test_a_dead_adapter_is_found_beside_a_failing_rail(tmp_path, fault, kind, dead_on):
    path = mesh(tmp_path, lambda pair, rail: DEAD if rail == dead_on and 7 in pair else rail == 3 and fault)
    assert outcome(path) == (sorted([f"{kind}/rail/mlx5_3:1", f"peer-silent/gpu07/mlx5_{dead_on}:1"]), ["gpu07"])


@pytest.mark.parametrize("gigabits, severity", [(100, "info"), (200, "warning")])
def test_a_rail_that_is_as_slow_as_its_line_rate_is_a_note(tmp_path, gigabits, severity):
    def port(host, rail):
        return {"line_bits_per_second": gigabits * 10**9} if rail == 3 else {}

    (finding,) = check(mesh(tmp_path, lambda pair, rail: rail == 3 and SLOW, port=port))["findings"]
    assert (finding["severity"], finding["id"]) == (severity, "slow-link/rail/mlx5_3:1")

"""check on the results of a mesh that had --min-bandwidth."""

import itertools
import json

import pytest

from tool import check, run, validate

LINE = 400 * 10**9
FLOOR = {"min_bytes_per_second": 45e9}


def mesh(folder, rate, floor=FLOOR, hosts=8, rails=1, test="rc_bw", line=LINE, retests={}):
    """`rate` gives the GB/s from one host to another on a rail. `retests` has that of some pairs alone."""
    probes = [{"test": test, "message_bytes": 65536}]
    lines = [{"fabscope_mesh": 1, "pattern": "rails", "started": "2027-01-01T00:00:00Z", "probes": probes}]
    for rank in range(hosts * rails):
        port = {"host": f"gpu{rank // rails}", "device": f"mlx5_{rank % rails}", "port": 1}
        lines.append({"rank": rank, **port, **floor, **({"line_bits_per_second": line} if line else {})})
    pairs = itertools.product(itertools.permutations(range(hosts), 2), range(rails))
    results = [(pair, rail, rate(*pair, rail), "others") for pair, rail in pairs]
    results += [(pair, 0, alone, "alone") for pair, alone in retests.items()]
    for turn, ((one, other), rail, gigabytes, company) in enumerate(results):
        ends = {"from": one * rails + rail, "to": other * rails + rail, "probe": 0, "round": turn, "company": company}
        lines.append({**ends, "start_ns": turn, "duration_ns": 1, "sent": 9, "bytes_per_second": gigabytes * 10**9})
    for each in lines[: 1 + hosts * rails + 1]:
        validate(each, "mesh-file")
    path = folder / "run.mesh"
    path.write_text("".join(json.dumps(each) + "\n" for each in [*lines, {"end": True}]))
    return path


def outcome(path):
    """The ids of the warnings, and the hosts to drain."""
    ids = sorted(each["id"] for each in check(path)["findings"] if each["severity"] != "info")
    return ids, run("check", path, "--format", "drain").stdout.split()


@pytest.mark.parametrize("hosts", [2, 3, 8])
@pytest.mark.parametrize("floor", [FLOOR, {"min_line_rate_share": 0.9}], ids=str)
def test_hosts_that_are_all_equally_slow_miss_it_and_none_is_drained(tmp_path, floor, hosts):
    assert outcome(mesh(tmp_path, lambda *_: 44.9, floor, hosts)) == (["slow-link/mesh/floor"], [])
    assert check(mesh(tmp_path, lambda *_: 45, floor, hosts))["status"] == "ok"


def test_without_a_floor_they_pass(tmp_path):
    assert check(mesh(tmp_path, lambda *_: 4, {}))["status"] == "ok"


def test_the_finding_gives_the_rate_and_the_floor(tmp_path):
    (finding,) = check(mesh(tmp_path, lambda *_: 20))["findings"]
    assert finding["summary"] == "In 56 of 56 pair tests, the network carries 20.0 GB/s, below the floor of 45.0 GB/s"


def test_a_share_of_the_line_counts_both_directions(tmp_path):
    for rate, status in (89, "warning"), (91, "ok"):
        path = mesh(tmp_path, lambda *_: rate, {"min_line_rate_share": 0.9}, test="rc_bi_bw")
        assert check(path)["status"] == status


def test_a_share_of_an_unknown_line_rate_is_never_ok(tmp_path):
    verdict = check(mesh(tmp_path, lambda *_: 48, {"min_line_rate_share": 0.9}, line=0))
    assert verdict["status"] == "unknown" and "the line rate is not known" in str(verdict["coverage"])


@pytest.mark.parametrize("ends", [slice(0, 1), slice(1, 2), slice(0, 2)], ids=["sending", "receiving", "both"])
def test_one_host_just_below_it_is_named(tmp_path, ends):
    path = mesh(tmp_path, lambda *test: 44 if 3 in test[ends] else 48)
    assert outcome(path) == (["slow-host/gpu3/floor"], ["gpu3"])


def test_a_host_that_is_slow_by_comparison_too_is_one_finding(tmp_path):
    assert outcome(mesh(tmp_path, lambda *test: 10 if 3 in test[:2] else 48)) == (["slow-host/gpu3/mlx5_0:1"], ["gpu3"])
    ids, drained = outcome(mesh(tmp_path, lambda *test: 10 if 3 in test[:2] else 40))
    assert (ids, drained) == (["slow-host/gpu3/mlx5_0:1", "slow-link/mesh/floor"], ["gpu3"])


def test_many_hosts_or_a_rail_have_a_common_cause(tmp_path):
    assert outcome(mesh(tmp_path, lambda *test: 44 if min(test[:2]) < 5 else 48)) == (["slow-link/mesh/floor"], [])
    path = mesh(tmp_path, lambda one, other, rail: 44 if rail == 1 else 48, rails=3)
    assert outcome(path) == (["slow-link/rail/mlx5_1:1/floor"], [])


@pytest.mark.parametrize("alone, expected", [(48, []), (44, ["slow-link/mesh/floor"])])
def test_a_retest_alone_decides_for_one_pair(tmp_path, alone, expected):
    path = mesh(tmp_path, lambda *test: 44 if test[:2] == (1, 2) else 48, retests={(1, 2): alone})
    assert outcome(path) == (expected, [])


@pytest.mark.parametrize(
    "arguments, why",
    [
        ("--min-bandwidth 90%", "needs a bandwidth test"),
        ("--min-bandwidth 90 --saturate", "needs a unit"),
        ("--min-bandwidth 90% --saturate --pattern incast", "needs another pattern"),
        ("--min-bandwidth 150% --saturate", "at most 100%"),
        ("--min-bandwidth 0Gb/s --saturate", "above zero"),
        ("tcp_lat --memory cuda", "cannot use GPU memory"),
    ],
)
def test_bad_usage(arguments, why):
    done = run("mesh", *arguments.split())
    assert done.returncode == 2 and why in done.stderr

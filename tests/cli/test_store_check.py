"""`check STORE`, on modelled sweeps."""

import pytest

from fabric_model import Tree, blamed
from store_model import BUSY, START, at, check_at_end, epoch, make_store
from tool import check, findings, run

CABLE = "leaf01:5 spine01:1"


@pytest.fixture
def modelled(tmp_path):
    def make(*steps):
        return make_store(tmp_path / "fabric.db", {"fabric": Tree(8).save(tmp_path)}, *steps)

    return make


def quiet(sweeps, **more):
    return {"sweeps": sweeps, "rise": {"*": BUSY}, **more}


def errors(sweeps, amount, counter="symbol_error", **more):
    return {"sweeps": sweeps, "rise": {"*": BUSY, "leaf01[5]": {counter: amount}}, **more}


def only(verdict):
    (finding,) = [each for each in verdict["findings"] if each["severity"] != "info"]
    return finding


def values(finding):
    return {key: value for seen in finding["evidence"] for key, value in seen["values"].items()}


def test_a_healthy_day_with_old_totals_is_ok(modelled):
    old = {"leaf01[5]": {"symbol_error": 900, "link_downed": 40}}
    verdict = check_at_end(modelled(quiet(300, interval=300, set=old)))
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["sweeps"] == 300


@pytest.mark.parametrize("amounts, trend", [((10, 100), "getting worse"), ((50, 50), "steady"), ((100, 10), "easing")])
def test_since_and_trend(modelled, amounts, trend):
    store = modelled(quiet(200), errors(40, amounts[0]), errors(40, amounts[1]))
    verdict = check_at_end(store)
    assert blamed(verdict) == [("link-errors", CABLE)]
    finding = only(verdict)
    assert epoch(finding["since"]) == START + 2000 and values(finding)["trend"] == trend
    assert ("and getting worse" in finding["summary"]) == (trend == "getting worse")


def test_at_checks_the_fabric_as_it_was(modelled):
    store = modelled(quiet(20), errors(20, 50), quiet(200, interval=60))
    assert check_at_end(store)["status"] == check(store, "--at", at(190))["status"] == "ok"
    assert epoch(only(check(store, "--at", at(300)))["since"]) == START + 200
    assert blamed(check(store, "--since", at(100), "--until", at(1000))) == [("link-errors", CABLE)]
    assert "it runs from" in run("check", store, "--at", at(-100)).stderr


def test_a_trickle_shows_only_over_the_long_windows(modelled):
    """One error in ten minutes is 8e-15 at 200 Gb/s: over the limit for 125 minutes, and under the others."""
    store = modelled(
        quiet(1), *[step for _ in range(14) for step in (errors(1, 1, interval=60), quiet(9, interval=60))]
    )
    assert check(store, "--at", at(650))["status"] == "ok"
    finding = only(check_at_end(store))
    assert finding["kind"] == "link-errors"
    assert values(finding)["bit_error_rate_125_minutes"] == pytest.approx(12 / (125 * 60 * 200e9), rel=0.01)


def test_still_flapping_against_stable_since(modelled):
    falls = [step for _ in range(6) for step in (errors(1, 1, "link_downed", interval=60), quiet(9, interval=60))]
    store = modelled(quiet(10), *falls, quiet(40, interval=300))
    flapping = only(check(store, "--at", at(3600)))
    assert "is still flapping: it went down 6 times" in flapping["summary"]
    assert epoch(flapping["since"]) == START + 100
    later = check_at_end(store)
    assert findings(later) == ["info link-flapping"] and "has been stable since" in later["findings"][0]["summary"]


def test_a_lost_cable_needs_no_baseline_and_what_came_before_errors_is_told(modelled, tmp_path):
    tree = Tree(8)
    tree.unlink("leaf01", 6)
    tree.route()
    verdict = check_at_end(modelled(quiet(30), quiet(6, fabric=tree.save(tmp_path, "after")), errors(10, 50)))
    assert blamed(verdict) == [("link-errors", CABLE), ("link-missing", "leaf01:6 spine01:2")]
    by_kind = {finding["kind"]: finding for finding in verdict["findings"]}
    assert epoch(by_kind["link-missing"]["since"]) == START + 300
    told = by_kind["link-errors"]["evidence"][-1]
    assert told["values"]["change"] == "link-down" and "leaf01[6] <-> spine01[2] went down" in told["text"]


def test_a_link_that_came_back_slower_is_judged_by_its_own_past(modelled, tmp_path):
    tree = Tree(8)
    tree.rates["leaf01", 5] = tree.rates["spine01", 1] = "4xEDR"
    verdict = check_at_end(modelled(quiet(30), {"sweeps": 5, "fabric": tree.save(tmp_path, "after")}))
    assert blamed(verdict) == [("link-degraded", CABLE)] and epoch(only(verdict)["since"]) == START + 300


def test_a_clear_by_someone_else_is_no_fault(modelled):
    dirty = {"*": {"symbol_error": 500, "link_downed": 9}}
    clean = {"*": {"symbol_error": 0, "link_downed": 0}}
    assert check_at_end(modelled(quiet(10, set=dirty), quiet(1, set=clean)))["status"] == "ok"


def test_a_port_that_the_last_sweep_missed_is_not_taken_for_well(modelled):
    verdict = check_at_end(modelled(quiet(10), quiet(1, silent=["node0003 mlx5_0[1]"])))
    assert verdict["status"] != "ok" and "node0003" in str(verdict["coverage"]["silent"])

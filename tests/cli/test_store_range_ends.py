"""The ends of a job fall within sweeps, which are five minutes long once they are merged."""

import pytest

from fabric_model import Tree, blamed
from machine_model import Machine
from store_model import START, at, epoch, events, make_store, ranking
from test_record import PORT, record, sql
from test_store_check import CABLE, errors, only, quiet, values
from test_store_ranges import JOB, between, changed, jam, period, seen
from tool import check


@pytest.fixture
def both(tmp_path):
    """One recording, before and after merging. Merged sweeps end at 310 s, 630 s, 950 s, 1,270 s and so on."""

    def make(first, *steps):
        first = {"fabric": Tree(8).save(tmp_path), **first}
        plain = make_store(tmp_path / "plain.db", first, *steps, quiet(1100))
        merged = make_store(tmp_path / "merged.db", {"merge_after": 60, **first}, *steps, quiet(1100))
        assert sql(merged, "SELECT sum(is_merged) FROM sweeps") == [(32,)]
        return plain, merged

    return make


def doubted(finding):
    """The sweep that it is said to rest on, or None."""
    if "sweep_until" not in values(finding):
        return None
    assert finding["certainty"] != "confirmed"
    return tuple(epoch(values(finding)[key]) - START for key in ("sweep_since", "sweep_until"))


def test_errors_in_a_sweep_across_an_end_count_for_both_jobs_and_are_confirmed_for_neither(both):
    plain, merged = both(quiet(100), errors(1, 9000))
    assert only(between(plain, 400, 1100))["certainty"] == "confirmed" and between(plain, 1100, 2000)["status"] == "ok"
    for job in ((400, 1100), (1100, 2000), (980, 1220)):
        verdict = between(merged, *job, *JOB)
        assert blamed(verdict) == [("link-errors", CABLE)] and doubted(only(verdict)) == (950, 1270)
        assert not verdict["coverage"]["partial"]
    for job in ((400, 2000), (945, 1265)):
        assert only(between(merged, *job))["certainty"] == "confirmed"
    assert between(merged, 400, 950)["status"] == between(merged, 1270, 2000)["status"] == "ok"
    assert between(merged, 20, 260)["status"] == "ok"


def test_errors_that_the_sweeps_within_show_too_are_confirmed(both):
    finding = only(between(both(quiet(10), errors(300, 50))[1], 400, 1700))
    assert finding["certainty"] == "confirmed" and not doubted(finding)


def test_a_moment_within_a_merged_sweep(both):
    merged = both(quiet(100), errors(1, 9000))[1]
    assert doubted(only(check(merged, "--at", at(1010)))) == (950, 1270)
    assert check(merged, "--at", at(100))["status"] == check(merged, "--at", at(900))["status"] == "ok"


def test_the_last_seconds_of_a_job_count(both):
    plain = both(quiet(100), errors(1, 9000))[0]
    assert only(between(plain, 400, 995))["certainty"] == only(between(plain, 992, 998))["certainty"] == "confirmed"
    assert between(plain, 400, 990)["status"] == "ok"


def test_congestion_in_a_sweep_across_an_end(both):
    merged = both(quiet(96), jam(32))[1]
    assert doubted(only(between(merged, 400, 1100))) == doubted(only(between(merged, 1100, 2000))) == (950, 1270)
    assert not doubted(only(between(merged, 400, 2000)))


@pytest.mark.parametrize("fault, kind", [({"down": True}, "link-missing"), ({"rate": "1xHDR"}, "link-degraded")])
def test_changes_of_links_keep_their_own_times(both, tmp_path, fault, kind):
    for store in both(quiet(105), changed(tmp_path, 10, **fault), changed(tmp_path, 10)):
        assert between(store, 400, 1030)["status"] == check(store, "--at", at(1030))["status"] == "ok"
        for job, until in (((400, 1100), None), ((1100, 2000), 1150), ((1070, 1120), None)):
            finding = only(between(store, *job))
            assert (finding["kind"], period(finding), doubted(finding)) == (kind, (1050, 1050, until), None)
        assert between(store, 1170, 2000)["status"] == "ok"
        times = {epoch(event["time"]) - START for event in events(store, "--since", at(1000), "--until", at(1100))}
        assert times == {1050}


def test_history_ranks_a_job_that_ends_in_a_merged_sweep(both):
    merged = both(quiet(100), errors(1, 9000))[1]
    assert len(ranking(merged, "--top", 3, "--since", at(980), "--until", at(1220))) == 1


def test_time_before_the_first_merged_sweep_was_not_seen(both):
    for store in both(quiet(100)):
        assert seen(between(store, -150, 150))[0].expected == pytest.approx(0.5, abs=0.04)


def test_a_gap_within_a_merged_sweep_stays_where_it_was(tmp_path):
    fabric, path = Tree(8).save(tmp_path), tmp_path / "fabric.db"
    make_store(path, {"fabric": fabric, "merge_after": 60, **quiet(98)})
    make_store(path, {"fabric": fabric, "time": START + 3000, "boot": "second", **quiet(1100)})
    assert seen(between(path, 1000, 1200))[0] == 0 and check(path, "--at", at(2000))["status"] == "unknown"
    assert between(path, 3010, 3200)["status"] == "ok"


def test_what_was_counted_while_the_recorder_was_stopped(tmp_path):
    first = {"fabric": Tree(8).save(tmp_path), **quiet(100)}
    path = make_store(tmp_path / "fabric.db", first, errors(1, 9000, pause=3000), quiet(20))
    assert between(path, 0, 995)["status"] == "ok"
    verdict = between(path, 0, 2000)
    assert doubted(only(verdict)) == (990, 4000) and seen(verdict) == (0.495, [(990, 2000)])


def test_a_hosts_sweep_across_an_end(tmp_path):
    machine, store = Machine(tmp_path / "sys"), tmp_path / "host.db"
    record(machine, store, "--count", 6)
    machine.write(f"{PORT}/counters/symbol_error", 9000)
    record(machine, store, "--count", 6)
    spread = "time = (? + 300 * id) * 1000000000, span = min(id, 1) * 3e11, clock = id * 3e11"
    sql(store, f"UPDATE sweeps SET {spread}", START)
    assert doubted(only(between(store, 0, 1600))) == doubted(only(between(store, 1600, 3000))) == (1500, 1800)
    assert only(between(store, 0, 3000))["certainty"] == "confirmed"

"""What `check STORE` says of a job's hours, and of times that the store did not see."""

import time

import pytest

from fabric_model import Tree, blamed
from machine_model import Machine
from store_model import BUSY, START, at, epoch, make_store
from test_record import PORT, record, sql
from test_store_check import CABLE, errors, only, quiet, values
from tool import check, findings, run

JOB = ["--nodelist", "node[0001-0008]"]
HOST = "node0001 mlx5_0[1]"


@pytest.fixture
def modelled(tmp_path):
    return lambda *steps: make_store(tmp_path / "fabric.db", {"fabric": Tree(8).save(tmp_path)}, *steps)


def between(path, since, until, *more):
    return check(path, "--since", at(since), "--until", at(until), *more)


def period(finding):
    return tuple(finding[key] and epoch(finding[key]) - START for key in ("since", "first_seen", "until"))


def seen(verdict, subject="time"):
    (view,) = [each for each in verdict["coverage"]["partial"] if each["subject"] == subject]
    gaps = [(epoch(gap["since"]) - START, epoch(gap["until"]) - START) for gap in view["gaps"]]
    return pytest.approx(view["share_seen"], abs=0.005), gaps


def jam(sweeps):
    """leaf01[5] is full, and a host waits for it."""
    rise = {"*": BUSY, "leaf01[5]": {"port_xmit_bytes": 120 * 10**9}, HOST: {"port_xmit_wait": 8 * 10**9}}
    return {"sweeps": sweeps, "rise": rise}


def changed(tmp_path, sweeps, down=False, rate=None):
    tree = Tree(8)
    if down:
        tree.unlink("leaf01", 5)
        tree.route()
    if rate:
        tree.rates["leaf01", 5] = tree.rates["spine01", 1] = rate
    return quiet(sweeps, fabric=tree.save(tmp_path, f"state-{down}-{rate}"))


def test_a_range_that_sticks_out_of_the_store_is_unknown(modelled):
    path = modelled(quiet(101))
    assert between(path, -5, 1015)["status"] == "ok"
    early, late = between(path, -1000, 1000), between(path, 0, 4000)
    assert early["status"] == late["status"] == "unknown"
    assert seen(early) == (0.5, [(-1000, 0)]) and seen(late) == (0.25, [(1000, 4000)])
    assert "(25%)" in run("check", path, "--since", at(0), "--until", at(4000)).stdout


@pytest.mark.parametrize("pause, status", [(0, "ok"), (40, "ok"), (200, "unknown"), (20000, "unknown")])
def test_a_gap_in_the_middle(modelled, pause, status):
    path = modelled(quiet(500), quiet(501, pause=pause))
    verdict = between(path, 0, 10000 + pause)
    assert verdict["status"] == status
    assert not pause or seen(verdict) == (9990 / (10000 + pause), [(4990, 5000 + pause)])
    assert between(path, 0, 4990)["status"] == between(path, 5010 + pause, 10000 + pause)["status"] == "ok"


def test_merged_sweeps_and_another_interval_are_no_gap_but_a_gap_survives_merging(tmp_path):
    first = {"fabric": Tree(8).save(tmp_path), "merge_after": 3600, **quiet(1500)}
    path = make_store(tmp_path / "fabric.db", first, quiet(1000, pause=3000), quiet(50, interval=300))
    assert between(path, 500, 14000)["status"] == between(path, 19000, 42000)["status"] == "ok"
    assert seen(between(path, 0, 30000))[0] == 0.9


def test_a_recorder_that_has_stopped(modelled):
    path = modelled(quiet(50), quiet(50, pause=7200))
    assert check(path, "--at", at(500))["status"] == check(path, "--at", at(8200))["status"] == "ok"
    assert seen(check(path, "--at", at(4000))) == (0, [(490, 4000)])
    assert check(path, "--at", at(4000))["status"] == check(path, "--at", at(90000))["status"] == "unknown"


@pytest.mark.parametrize("age, status", [(5, "ok"), (600, "unknown")])
def test_the_present_needs_a_recent_sweep(modelled, age, status):
    path = modelled(quiet(21, time=time.time() - 200 - age))
    assert check(path)["status"] == check(path, "--at", "now")["status"] == status
    assert check(path, "--since", f"{age + 100}s", "--until", "Unknown")["status"] == status


@pytest.mark.parametrize("ahead, status", [(20, "ok"), (3600, "unknown"), (30 * 86400, "unknown")])
def test_a_store_from_the_future_is_not_the_present(modelled, ahead, status):
    end = int(time.time()) + ahead
    path = modelled(quiet(501, time=end - 5000))
    assert check(path)["status"] == check(path, "--since", "10m")["status"] == status
    assert check(path, "--at", "now")["status"] == status
    assert ("in the future" in run("check", path).stdout) == (status == "unknown")
    assert check(path, "--at", f"@{end}")["status"] == "ok"


def test_a_wrong_boot_leaves_later_ranges_covered_and_a_lost_cable_remembered(modelled, tmp_path):
    wrong = quiet(2, boot="wrong", time=START + 365 * 86400)
    path = modelled(quiet(10), changed(tmp_path, 10, down=True), wrong, quiet(50, boot="right", time=START + 400))
    verdict = between(path, 450, 890)
    assert blamed(verdict) == [("link-missing", CABLE)] and not verdict["coverage"]["partial"]


def test_counters_that_were_not_read(tmp_path):
    tree = Tree(8).save(tmp_path)
    none = make_store(tmp_path / "none.db", {"fabric": tree, "counters": 0, "sweeps": 5})
    assert between(none, 0, 40)["status"] == "unknown"
    silent = [f"leaf01[{port}]" for port in range(1, 7)]
    path = make_store(tmp_path / "some.db", {"fabric": tree, **quiet(5)}, quiet(90, silent=silent), quiet(6))
    verdict = between(path, 0, 1000)
    assert verdict["status"] == "unknown" and seen(verdict, "counters")[0].expected < 0.9
    assert between(path, 960, 1000)["status"] == "ok"


def test_a_hosts_unreadable_counter_survives_recording(tmp_path):
    machine, store = Machine(tmp_path / "sys"), tmp_path / "host.db"
    machine.write(f"{PORT}/counters/symbol_error", "N/A (no PMA)")
    record(machine, store, "--count", 3)
    for verdict in (check(store), machine.check()):
        assert verdict["status"] == "unknown" and seen(verdict, "counters")[0] == 43 / 44


def test_a_cable_that_was_lost_before_the_job(modelled, tmp_path):
    verdict = between(modelled(quiet(10), changed(tmp_path, 100, down=True)), 500, 900, *JOB)
    assert blamed(verdict) == [("link-missing", CABLE)] and period(only(verdict)) == (100, 100, None)


def test_a_job_misses_a_cable_that_was_lost_days_ago(modelled, tmp_path):
    path = modelled(quiet(10, interval=3600), {**changed(tmp_path, 100, down=True), "interval": 3600})
    hours = 100 * 3600, 105 * 3600
    assert blamed(between(path, *hours, *JOB)) == [("link-missing", CABLE)]
    assert between(path, *hours)["status"] == between(path, *hours, "--nodelist", "node000[1-2]")["status"] == "ok"


def test_a_mended_host_is_not_drained_and_a_given_baseline_is_used(modelled, tmp_path):
    tree = Tree(8)
    tree.rates["leaf01", 1] = tree.rates["node0001", 1] = "1xHDR"
    path = modelled(quiet(50, fabric=tree.save(tmp_path, "slow")), changed(tmp_path, 50))
    baseline = ["--baseline", Tree(8).save(tmp_path, "good")[0]]
    assert period(only(between(path, 100, 900, *baseline))) == (None, 0, 500)
    for until, drained in ((400, "node0001\n"), (900, "")):
        assert run("check", path, "--since", at(100), "--until", at(until), "--format", "drain").stdout == drained


@pytest.mark.parametrize("fault, kind", [({"down": True}, "link-missing"), ({"rate": "1xHDR"}, "link-degraded")])
def test_a_fault_that_was_mended_during_the_job(modelled, tmp_path, fault, kind):
    path = modelled(quiet(10), changed(tmp_path, 50, **fault), changed(tmp_path, 50))
    verdict = between(path, 300, 1000, *JOB)
    assert blamed(verdict) == [(kind, CABLE)] and period(only(verdict)) == (100, 100, 600)
    assert between(path, 610, 1000, *JOB)["status"] == between(path, 0, 90, *JOB)["status"] == "ok"


def test_faults_that_came_and_went_during_the_job(modelled, tmp_path):
    steps = [changed(tmp_path, 10, down=True), changed(tmp_path, 50), changed(tmp_path, 10, rate="1xHDR")]
    path = modelled(quiet(10), *steps, changed(tmp_path, 50))
    fall, slow = only(between(path, 0, 500, *JOB)), only(between(path, 500, 1200, *JOB))
    assert (fall["kind"], period(fall)) == ("link-missing", (100, 100, 200))
    assert (slow["kind"], period(slow)) == ("link-degraded", (700, 700, 800))


def test_the_worst_stretch_of_congestion(modelled):
    path = modelled(quiet(1000), jam(4), quiet(100), jam(12), quiet(1000))
    verdict = between(path, 0, 21000, *JOB)
    assert blamed(verdict) == [("congestion", CABLE)] and period(only(verdict)) == (11040, 11040, 11150)
    assert (values(only(verdict))["stretches"], values(only(verdict))["stretch_seconds"]) == (2, 160)
    assert period(only(between(path, 11100, 11130))) == (None, 11100, None)
    assert between(path, 11200, 21000, *JOB)["status"] == "ok"
    assert between(path, 0, 21000, "--nodelist", "node[0005-0006]")["status"] == "ok"


@pytest.mark.parametrize("until, expected", [(900, "warning"), (5000, "info")])
def test_one_bad_sweep_of_a_long_job_is_a_note(modelled, until, expected):
    assert findings(between(modelled(quiet(50), jam(1), quiet(500)), 0, until)) == [f"{expected} congestion"]


def test_a_burst_of_errors_is_not_averaged_away(modelled):
    """Over the day, 14 errors are a rate of 8e-16."""
    path = modelled(quiet(700, interval=60), errors(2, 7, interval=60), quiet(740, interval=60))
    verdict = between(path, 0, 86400, *JOB)
    assert blamed(verdict) == [("link-errors", CABLE)] and period(only(verdict)) == (42000, 42000, 42060)
    assert between(path, 42100, 86400, *JOB)["status"] == "ok"


def test_errors_that_began_before_the_job_keep_their_start(modelled):
    assert period(only(between(modelled(quiet(20), errors(100, 50)), 600, 900))) == (200, 200, None)


def test_the_start_of_recording_is_not_the_start_of_a_fault(modelled):
    path = modelled(errors(30, 50))
    assert period(only(check(path, "--at", at(290)))) == (None, 10, None)
    assert "already there at" in run("check", path, "--at", at(290)).stdout


def test_nor_is_the_first_error_of_a_trickle(modelled):
    trickle = [step for _ in range(14) for step in (errors(1, 1, interval=60), quiet(9, interval=60))]
    path = modelled(quiet(5, interval=60, set={"leaf01[5]": {"symbol_error": 90}}), *trickle)
    assert period(only(check(path, "--at", at(8600)))) == (None, 300, None)


def test_nor_is_the_end_of_a_gap(modelled, tmp_path):
    path = modelled(quiet(20), {**changed(tmp_path, 20, down=True), "pause": 7200})
    assert period(only(check(path, "--at", at(7500)))) == (None, 7400, None)


def test_the_worst_stretch_of_a_host(tmp_path):
    machine, store = Machine(tmp_path / "sys"), tmp_path / "host.db"

    def sweep(resends, packets):
        machine.write("mlx5_2/ports/1/hw_counters/packet_seq_err", resends)
        machine.write("mlx5_2/ports/1/counters/port_xmit_packets", packets)
        record(machine, store, "--count", 1)

    for index in range(24):
        sweep(500 * min(max(index - 10, 0), 2), 10**6 * index)
    a_minute_apart = "time = (? + 60 * id) * 1000000000, span = min(id, 1) * 6e10, clock = id * 6e10"
    sql(store, f"UPDATE sweeps SET {a_minute_apart}", START)
    finding = only(between(store, 0, 23 * 60))
    assert (finding["kind"], period(finding)) == ("packet-loss", (660, 660, 720))
    assert between(store, 780, 23 * 60)["status"] == "ok"

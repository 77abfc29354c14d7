"""History is lost only as the user chose: wrong clocks, forgotten options, removed files and slow readers."""

import contextlib
import os
import shutil
import sqlite3
import subprocess

import pytest

from fabric_model import Tree
from recorder import recording
from store_model import BUSY, START, at, epoch, make_store, rows
from test_record import machine, record, sql, store, sweep_once  # noqa: F401
from tool import FABSCOPE, PATIENCE, ROOT, run, wait_until

DAY = 86400
YEAR = 365 * DAY
NOISY = {"rise": {"*": {"port_xmit_bytes": 10**9}}, "noise": 0.1}


@pytest.fixture
def modelled(tmp_path):
    """Each call is one run of the recorder."""
    fabric = Tree(8).save(tmp_path)
    return lambda first, *steps: make_store(tmp_path / "fabric.db", {"fabric": fabric, **first}, *steps)


def count(path):
    return sql(path, "SELECT count(*) FROM sweeps")[0][0]


def facts(path):
    return dict(sql(path, "SELECT name, value FROM facts"))


@pytest.mark.parametrize("errors", [[YEAR], [-10 * YEAR], [-START + 5] * 4, [70 * YEAR] * 3, [YEAR, -YEAR, 5 * YEAR]])
def test_boots_with_a_wrong_clock_neither_drop_nor_merge(modelled, errors):
    steps, now = [], START + 11000
    for boot, error in enumerate(errors):
        steps.append({"boot": f"wrong{boot}", "time": now + error, "sweeps": 20})
        steps.append({"boot": f"right{boot}", "time": now + 300, "sweeps": 20})
        now += 600
    path = modelled({"sweeps": 1100}, *steps)
    assert count(path) == 1100 + 40 * len(errors)
    found = rows(path, "leaf01", 1, "symbol_error", "--since", at(100), "--until", at(200))
    assert [epoch(row["time"]) - START for row in found] == list(range(100, 201, 10))
    assert epoch(rows(path, "leaf01", 1, "symbol_error", "--since", at(100))[0]["time"]) == START + 100


@pytest.mark.parametrize("remote_time", [False, True])
def test_a_step_of_our_clock_or_of_the_managers_drops_nothing(modelled, remote_time):
    steps = [{"time": START + YEAR, "sweeps": 30}, {"time": START + 1300, "sweeps": 30}]
    assert count(modelled({"remote_time": remote_time, "sweeps": 100}, *steps)) == 160


@pytest.mark.parametrize("remote_time", [False, True])
def test_time_that_was_measured_still_ages_sweeps_after_a_wrong_boot(modelled, remote_time):
    first = {"keep": 3600, "remote_time": remote_time, "sweeps": 100}
    path = modelled(first, {"boot": "wrong", "time": START + YEAR, "sweeps": 1}, {"pause": 7200, "sweeps": 10})
    assert count(path) == 10 and not [name for name in facts(path) if name.startswith("unverified")]


def test_a_run_without_keep_keeps_what_the_last_one_did(modelled):
    modelled({"keep": YEAR, "sweeps": 300})
    later = {"time": START + 200 * DAY, "sweeps": 1}, {"pause": 200 * DAY, "sweeps": 20}
    assert count(modelled(*later)) == 321
    assert count(modelled({"keep": 90 * DAY, "time": START + 401 * DAY, "sweeps": 20})) == 40


def test_the_size_limit_is_remembered(modelled):
    modelled({"max_size": 1_000_000, "sweeps": 1})
    assert modelled({"sweeps": 3000, "rise": {"*": BUSY}, "noise": 0.1}).stat().st_size <= 1_000_000


def test_options_are_remembered_one_by_one_and_a_shorter_one_is_told(machine, store):  # noqa: F811
    record(machine, store, "--count", 1, "--keep", "365d", "--max-size", "50GB")
    record(machine, store, "--count", 1, "--merge-after", "7d")
    sweep_once(machine, store)
    known = facts(store)
    assert (known["keep"], known["max_size"], known["merge_after"]) == (YEAR * 10**9, 50 * 10**9, 7 * DAY * 10**9)
    assert "--keep was" in record(machine, store, "--count", 1, "--keep", "30d").stderr


def test_months_and_years_are_kept_and_an_unclear_unit_drops_nothing(machine, store):  # noqa: F811
    record(machine, store, "--count", 3, "--keep", "1y", "--merge-after", "6mo")
    before = facts(store)
    assert before["keep"] == 2 * before["merge_after"] == 31_556_952 * 10**9
    for option in ("--keep", "--merge-after", "--rediscover"):
        result = record(machine, store, "--count", 3, option, "6M")
        assert result.returncode == 2 and "minutes or months" in result.stderr
    assert facts(store) == before and count(store) == 3


def test_a_store_of_the_first_release_is_not_aged_until_keep_is_given(machine, store):  # noqa: F811
    shutil.copy(ROOT / "tests" / "released" / "version-1-host.db", store)
    before = count(store)
    sql(store, "UPDATE sweeps SET clock = clock + ? WHERE id = (SELECT max(id) FROM sweeps)", 200 * DAY * 10**9)
    assert "does not say what --keep" in record(machine, store, "--count", 5).stderr
    sweep_once(machine, store)
    assert count(store) == before + 6
    record(machine, store, "--count", 20, "--keep", "90d")
    assert count(store) == 27


def beside(path):
    return sorted(each.name for each in path.parent.glob(path.name + "*"))


def recorder_of(machine, store, *arguments):  # noqa: F811
    return recording("--sysfs", machine.folder, "--store", store, "--interval", 0.05, *arguments)


@pytest.mark.parametrize("remove", ["rm host.db*", "rm host.db", ": > host.db"])
def test_a_deleted_store_is_made_again(machine, store, remove):  # noqa: F811
    with recorder_of(machine, store, "--keep", "365d") as recorder:
        recorder.sweep()
        subprocess.run(remove, shell=True, check=True, cwd=store.parent)
        recorder.says("the store is gone: it was deleted")
        recorder.fresh_sweep()
        assert recorder.stop() == 1
    assert count(store) > 0 and facts(store)["keep"] == YEAR * 10**9 and beside(store) == ["host.db"]


@pytest.mark.parametrize("loss", ["mv kept gone", "echo other > other; mv other kept/host.db"])
def test_a_recorder_that_stops_for_want_of_a_store_says_so_in_its_textfile(machine, tmp_path, loss):  # noqa: F811
    (tmp_path / "kept").mkdir()
    textfile = tmp_path / "x.prom"
    with recorder_of(machine, tmp_path / "kept" / "host.db", "--textfile", textfile) as recorder:
        wait_until(lambda: textfile.exists() and "fabscope_check_status 0" in textfile.read_text(), "a sweep")
        subprocess.run(loss, shell=True, check=True, cwd=tmp_path)
        assert recorder.process.wait(PATIENCE) == 1
    text = textfile.read_text()
    assert "fabscope_check_status 3" in text and "fabscope_store_failures_total 1" in text
    assert "node_infiniband" not in text


def test_a_recorder_that_cannot_start_says_so_in_its_textfile_unless_another_is_at_work(machine, store):  # noqa: F811
    textfile = store.with_name("x.prom")
    for path, more in ((store, ["--thresholds", "missing"]), (store.parent / "missing" / "x.db", [])):
        assert record(machine, store, "--count", 1, "--textfile", textfile).returncode == 0
        assert record(machine, path, "--count", 1, "--textfile", textfile, *more).returncode == 1
        assert "fabscope_check_status 3" in textfile.read_text()
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 600, "--textfile", textfile):
        wait_until(lambda: "fabscope_check_status 0" in textfile.read_text(), "a sweep")
        assert "another" in record(machine, store, "--count", 1, "--textfile", textfile).stderr
        assert "fabscope_check_status 0" in textfile.read_text()


def test_a_renamed_store_has_all_its_sweeps(machine, store):  # noqa: F811
    with recorder_of(machine, store) as recorder:
        last = [recorder.sweep() for _ in range(5)][-1]
        store.rename(store.with_name("old.db"))
        recorder.says("it was renamed")
        recorder.fresh_sweep()
        assert recorder.stop() == 0
    assert count(store.with_name("old.db")) > last["sweep"] and count(store) > 0


def test_a_store_that_is_renamed_under_a_reader_takes_its_log_along(machine, store):  # noqa: F811
    with recorder_of(machine, store) as recorder:
        recorder.sweep()
        with contextlib.closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as reader:
            reader.executescript("BEGIN; SELECT * FROM sweeps")
            last = recorder.fresh_sweep()
            store.rename(store.with_name("old.db"))
            recorder.says("it was renamed")
        assert recorder.stop() == 0
    assert count(store.with_name("old.db")) > last["sweep"]


def test_a_removed_log_loses_nothing(machine, store):  # noqa: F811
    with recorder_of(machine, store) as recorder:
        recorder.sweep()
        os.unlink(f"{store}-wal")
        recorder.says("-wal or -shm file was removed")
        last = recorder.fresh_sweep()
        assert recorder.stop() == 0
    assert count(store) > last["sweep"] == len(recorder.sweeps) - 1


@pytest.mark.parametrize("replace", ["mv", "cp"])
def test_a_file_that_replaces_the_store_is_left_alone(machine, store, replace):  # noqa: F811
    other = store.with_name("other.db")
    record(machine, other, "--count", 3)
    contents = other.read_bytes()
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 1) as recorder:
        recorder.sweep()
        subprocess.run([replace, other, store], check=True)
        assert recorder.process.wait(PATIENCE) == 1
        recorder.says("replaced by another file")
    assert store.read_bytes() == contents and beside(store) == ["host.db"]


@pytest.mark.parametrize("contents", [b"\n", b"GUID name\n"])
def test_a_short_file_is_not_taken_for_an_empty_store(machine, store, contents):  # noqa: F811
    store.write_bytes(contents)
    assert "is not a fabscope store" in record(machine, store, "--count", 1).stderr
    assert store.read_bytes() == contents


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")
def test_only_our_own_link_is_followed(machine, store):  # noqa: F811
    target = store.with_name("target")
    store.symlink_to(target)
    os.lchown(store, 12345, 12345)
    assert "belongs to another user" in record(machine, store, "--count", 1).stderr and not target.exists()
    os.lchown(store, 0, 0)
    assert record(machine, store, "--count", 2).returncode == 0 and count(target) == 2


def test_recording_outlasts_the_reader_of_its_output(machine, store):  # noqa: F811
    command = [FABSCOPE, "record", "--sysfs", machine.folder, "--store", store, "--interval", "0.02", "--count", "30"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == 0
    assert count(store) == 30 and beside(store) == ["host.db"]


def test_a_pager_holds_no_transaction_and_still_sees_one_view(modelled):
    path = modelled({"sweeps": 1000, **NOISY})
    arguments = ["history", "--store", str(path), "--last", "1000"]
    with open(path.with_name("whole.csv"), "wb+") as file:
        subprocess.run([FABSCOPE, *arguments], stdout=file, check=True)
        file.seek(0)
        whole = file.read()
    assert len(whole) > 2 << 20
    with subprocess.Popen([FABSCOPE, *arguments], stdout=subprocess.PIPE) as pager:
        first = pager.stdout.read(1)
        # This needs the file to itself, and drops all that the pager has yet to show.
        modelled({"keep": 60, "sweeps": 200})
        assert count(path) < 10 and beside(path) == [path.name]
        assert first + pager.stdout.read() == whole
        assert pager.wait(PATIENCE) == 0


def test_sweeps_that_a_kill_left_unsealed_reach_a_pipe(machine, store):  # noqa: F811
    record(machine, store, "--count", 127)
    unsealed = sql(store, "SELECT * FROM recent")
    record(machine, store, "--count", 10)
    sql(store, "DELETE FROM sealed")
    for row in [*unsealed, (127 << 16, *unsealed[-1][1:])]:
        sql(store, "INSERT INTO recent VALUES (?, ?, ?, ?)", *row)
    assert [row["values"]["symbol_error"] for row in rows(store, "mlx5_0", 1, "symbol_error")] == [0] * 136


@pytest.mark.parametrize("word", ["Unknown", "None"])
def test_a_running_job_has_no_end_and_a_waiting_one_no_start(machine, store, word):  # noqa: F811
    record(machine, store, "--count", 3)
    assert len(rows(store, "mlx5_0", 1, "symbol_error", "--since", "yesterday 03:00", "--until", word)) == 2
    assert "has not started" in run("history", "--store", store, "--since", word).stderr

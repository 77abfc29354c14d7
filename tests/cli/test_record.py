"""`record` on a made-up /sys, and what may befall its store."""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import struct
import subprocess
import time
from pathlib import Path

import pytest

from fabric_model import Tree
from machine_model import Machine
from recorder import recording
from store_model import BUSY, ask, events, make_store, rows, series
from tool import BUILD, FABSCOPE, ROOT, check, findings, run

PORT = "mlx5_0/ports/1"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "sys")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "host.db"


def record(machine, store, *arguments, **options):
    return run("record", "--sysfs", machine.folder, "--store", store, "--interval", "1ms", *arguments, **options)


def sweep_once(machine, store):
    result = record(machine, store, "--count", 1)
    assert (result.returncode, result.stderr) == (0, "")


def sql(store, statement, *values):
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        return database.execute(statement, values).fetchall()


def test_zero_absent_cleared_and_saturated_stay_apart(machine, store):
    for value in (0, 0, 7, "N/A (no PMA)", 9, 10, 3, 65535, 65535, 2):
        machine.write(f"{PORT}/counters/symbol_error", value)
        sweep_once(machine, store)
    totals = series(store, "mlx5_0", 1, "symbol_error", "--totals")
    assert totals == [0, 0, 7, None, 9, 10, 3, 65535, 65535, 2]
    found = rows(store, "mlx5_0", 1, "symbol_error")
    assert [row["values"]["symbol_error"] for row in found] == [0, 7, None, None, 1, 3, 65532, None, 2]
    assert [index for index, row in enumerate(found) if row["reset"]] == [5, 8]
    assert [index for index, row in enumerate(found) if row["saturated"]] == [6, 7]
    assert [event["kind"] for event in events(store)].count("counters-cleared") == 2


def test_data_is_in_bytes_and_roce_counters_are_kept(machine, store):
    sweep_once(machine, store)
    machine.write(f"{PORT}/counters/port_xmit_data", 1000)
    machine.write("mlx5_2/ports/1/hw_counters/out_of_buffer", 500)
    sweep_once(machine, store)
    assert series(store, "mlx5_0", 1, "port_xmit_bytes") == [4000]
    assert series(store, "mlx5_2", 1, "out_of_buffer") == [500]
    verdict = check(store)
    assert findings(verdict) == ["warning receiver-not-ready"] and verdict["findings"][0]["hosts"] == ["gpu7"]
    assert verdict["findings"][0]["since"][:19] == rows(store, "mlx5_2", 1, "out_of_buffer")[0]["time"][:19]


def test_a_port_that_goes_down_is_an_event_and_a_dated_finding(machine, store):
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 0.05) as recorder:
        recorder.sweep()
        machine.write(f"{PORT}/phys_state", "2: Polling")
        machine.write(f"{PORT}/state", "1: DOWN")
        event = recorder.event("link-down")
        assert event["text"] == "mlx5_0:1 went down"
        assert recorder.stop() == 0
    (finding,) = check(store)["findings"]
    assert (finding["kind"], finding["since"][:19]) == ("port-down", event["time"][:19])
    assert sorted(path.name for path in store.parent.glob("host.db*")) == ["host.db"]


def test_a_short_interval_gets_one_warning_and_sweeps_do_not_overlap(machine, store):
    for index in range(400):
        machine.write(f"{PORT}/hw_counters/extra_{index}", index)
    result = record(machine, store, "--count", 5, "--json")
    assert result.returncode == 0 and result.stderr.count("longer than the interval") == 1
    sweeps = [json.loads(line) for line in result.stdout.splitlines()]
    spans = [row["seconds"] for row in rows(store, "mlx5_0", 1, "symbol_error")]
    assert len(spans) == 4 and all(span >= sweep["sweep_seconds"] * 0.9 for span, sweep in zip(spans, sweeps))


def test_200_kills_lose_no_reported_sweep(machine, store):
    chance = random.Random(7)
    command = [FABSCOPE, "record", "--sysfs", machine.folder, "--store", store, "--interval", "1ms", "--json"]
    reported = {}
    for turn in range(200):
        machine.write(f"{PORT}/counters/port_xmit_packets", turn)
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            # Half the kills fall on starting up and recovery, and half among the sweeps.
            first = process.stdout.readline() if turn % 2 else b""
            time.sleep(chance.uniform(0, 0.04))
            process.kill()
            lines = (first + process.stdout.read()).splitlines()
            assert [line for line in process.stderr if b"longer than the interval" not in line] == []
        reported.update((json.loads(line)["sweep"], turn) for line in lines)
        if turn % 20 == 19:
            totals = series(store, "mlx5_0", 1, "port_xmit_packets", "--totals")
            assert {sweep: totals[sweep] for sweep in reported} == reported
    assert len(reported) >= 100 and sql(store, "PRAGMA integrity_check") == [("ok",)]


def test_readers_see_whole_images_while_it_writes(machine, store):
    with recording("--sysfs", machine.folder, "--store", store, "--interval", "1ms") as recorder:
        while recorder.sweep()["sweep"] < 300:
            if len(recorder.sweeps) % 10 == 0:
                found = ask(store, "--totals", "--counter", "symbol_error", "--last", 150)["rows"]
                assert [row["node"][-1] for row in found] == list("0123") * (len(found) // 4) != []
                assert all(row["values"] == {"symbol_error": 0} for row in found)


def test_a_second_writer_is_refused(machine, store):
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 0.05) as recorder:
        recorder.sweep()
        second = record(machine, store, "--count", 1)
        assert second.returncode == 1 and "another 'fabscope record' is writing to it" in second.stderr
        recorder.fresh_sweep()
        assert recorder.stop() == 0


@pytest.mark.lab
def test_a_full_disk_loses_nothing_that_was_stored_and_recording_resumes(machine, tmp_path):
    (tmp_path / "disk").mkdir()
    script = "mount -t tmpfs -o size=16m none disk && echo && read -r _"
    with subprocess.Popen(
        ["unshare", "-m", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path
    ) as keeper:
        assert keeper.stdout.readline()
        inside = ["nsenter", "-m", "-t", str(keeper.pid)]
        disk = Path(f"/proc/{keeper.pid}/root{tmp_path}/disk")
        store = tmp_path / "disk" / "host.db"
        with recording("--sysfs", machine.folder, "--store", store, "--interval", 0.2, within=inside) as recorder:
            recorder.sweep()
            with pytest.raises(OSError):
                (disk / "ballast").write_bytes(bytes(16 << 20))
            recorder.says("the disk is full; sweeps are being lost, and those that were stored are safe")
            machine.write(f"{PORT}/counters/port_xmit_packets", 40)
            (disk / "ballast").unlink()
            recorder.fresh_sweep()
            assert recorder.stop() == 1
        copy = shutil.copy(disk / "host.db", tmp_path)
    rises = series(copy, "mlx5_0", 1, "port_xmit_packets")
    assert sum(rises) == 40 and len(rises) >= recorder.sweeps[-1]["sweep"]


def test_a_store_on_nfs_is_refused_but_can_be_read_at_rest(machine, store):
    nfs = {"env": {**os.environ, "LD_PRELOAD": str(BUILD / "lib" / "fake_nfs.so")}}
    refused = record(machine, store, "--count", 1, **nfs)
    assert refused.returncode == 1 and "is on NFS" in refused.stderr and not store.exists()
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 0.05) as recorder:
        recorder.sweep()
        assert "read it on the machine that records it" in run("history", "--store", store, **nfs).stderr
    assert run("history", "--store", store, "--totals", **nfs).returncode == 0


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda store: sql(store, "PRAGMA user_version = 3"), "version 3 store, from a newer fabscope"),
        (lambda store: sql(store, "PRAGMA user_version = 0"), "is damaged: no store has the version 0"),
        (lambda store: sql(store, "PRAGMA application_id = 5"), "an SQLite database, but not a fabscope store"),
        (lambda store: sql(store, "ALTER TABLE sweeps ADD slow AS (hex(zeroblob(1e8)))"), "did not make"),
        (lambda store: sql(store, "CREATE VIRTUAL TABLE pages USING dbstat"), "did not make"),
        (lambda store: store.write_text("my notes\n" * 100), "is not a fabscope store"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_left_as_it_is(machine, store, spoil, message):
    sweep_once(machine, store)
    spoil(store)
    before = store.read_bytes()
    for result in (record(machine, store, "--count", 1), run("history", "--store", store)):
        assert result.returncode == 1 and f"{store}: " in result.stderr and message in result.stderr
    assert run("check", store).returncode == 3
    assert store.read_bytes() == before and len(list(store.parent.glob("host.db*"))) == 1


def test_a_journal_cannot_have_another_file_deleted(machine, store, tmp_path):
    sweep_once(machine, store)
    (tmp_path / "link.db").symlink_to(store)
    victim = tmp_path / "notes"
    victim.write_text("mine")
    name, magic = bytes(victim), bytes.fromhex("d9d505f920a163d7")
    header = (magic + struct.pack(">5I", 0, 0, store.stat().st_size // 8192, 512, 8192)).ljust(512, b"\0")
    Path(f"{store}-journal").write_bytes(header + bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + magic)
    for path in (store, tmp_path / "link.db"):
        for result in (record(machine, path, "--count", 1), run("history", "--store", path)):
            assert result.returncode == 1 and "host.db-journal was not written by fabscope" in result.stderr
    assert victim.exists()


def test_a_recorder_that_stops_under_a_reader_says_where_the_newest_sweeps_are(machine, store):
    with recording("--sysfs", machine.folder, "--store", store, "--interval", 0.05) as recorder:
        recorder.sweep()
        with contextlib.closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as reader:
            reader.executescript("BEGIN; SELECT * FROM sweeps")
            recorder.fresh_sweep()
            assert recorder.stop() == 0
    assert f"stay in {store}-wal" in "".join(recorder.said)
    assert len(series(store, "mlx5_0", 1, "symbol_error", "--totals")) > recorder.sweeps[-1]["sweep"]


def test_a_damaged_page_that_stops_recording_is_not_called_safe(machine, store):
    sweep_once(machine, store)
    ((page,),) = sql(store, "SELECT rootpage FROM sqlite_schema WHERE name = 'events'")
    with open(store, "r+b") as file:
        os.pwrite(file.fileno(), b"\xff" * 8192, (page - 1) * 8192)
    result = record(machine, store, "--count", 2)
    assert result.returncode == 1 and "record to a new store" in result.stderr and "safe" not in result.stderr


def test_a_fabric_and_a_host_do_not_share_a_store(machine, store, tmp_path):
    make_store(store, {"fabric": Tree().save(tmp_path), "sweeps": 1})
    assert "holds the history of a fabric, not of a host" in record(machine, store, "--count", 1).stderr


@pytest.mark.parametrize("column", ["heads", "data"])
def test_a_damaged_block_is_a_gap_and_harms_no_other(store, tmp_path, column):
    script = {"fabric": Tree().save(tmp_path), "sweeps": 400, "rise": {"*": BUSY}, "noise": 0.1}
    whole = series(make_store(store, script), "leaf01", 1, "port_xmit_bytes")
    (slot,) = sql(store, "SELECT id FROM ports WHERE name = 'leaf01' AND number = 1")[0]
    block = 255 << 16 | slot // 64
    blob = bytearray(sql(store, f"SELECT {column} FROM sealed WHERE id = ?", block)[0][0])
    blob[len(blob) // 2] ^= 1
    sql(store, f"UPDATE sealed SET {column} = ? WHERE id = ?", blob, block)

    assert series(store, "leaf01", 1, "port_xmit_bytes", whole=False) == whole[:127] + [None] * 128 + whole[255:]
    assert "1 block is damaged" in run("history", "--store", store, "--last", 400).stderr
    assert series(store, "leaf01", 1, "port_xmit_bytes", "--last", 100) == whole[-100:]


def test_recording_goes_on_after_the_newest_block_was_damaged(machine, store):
    sweep_once(machine, store)
    sql(store, "UPDATE recent SET heads = x'00'")
    machine.write(f"{PORT}/counters/port_xmit_packets", 50)
    assert "1 block is damaged" in record(machine, store, "--count", 2).stderr
    assert series(store, "mlx5_0", 1, "port_xmit_packets", "--last", 1, whole=False) == [0]


def test_the_metrics_do_not_call_a_damaged_history_well(machine, store, tmp_path):
    sweep_once(machine, store)
    sweep_once(machine, store)
    sql(store, "UPDATE recent SET heads = x'00' WHERE id < 65536")
    record(machine, store, "--count", 1, "--textfile", tmp_path / "ib.prom")
    assert run("check", store).returncode == 3 and "\nfabscope_check_status 3\n" in (tmp_path / "ib.prom").read_text()


def test_a_store_that_is_cut_short_gets_a_message(store, tmp_path):
    make_store(store, {"fabric": Tree().save(tmp_path), "sweeps": 300, "rise": {"*": BUSY}, "noise": 0.1})
    os.truncate(store, store.stat().st_size // 2)
    result = run("history", "--store", store)
    assert result.returncode == 1 and "damaged" in result.stderr
    assert run("check", store).returncode == 3


def test_the_version_1_store_reads_whole(tmp_path):
    """Neither file may ever be made again: they are what users of the first release have."""
    stores = ROOT / "tests" / "released"
    expected = json.loads(subprocess.check_output(["zstd", "-dc", stores / "version-1.json.zst"]))
    assert len(expected) == 5
    for name, arguments, text in expected:
        copy = shutil.copy(stores / name, tmp_path)
        assert run("history", "--store", copy, *arguments).stdout == text
    errors, saturated, stable = check(tmp_path / "version-1-fabric.db")["findings"]
    assert (errors["kind"], errors["since"][:19]) == ("link-errors", "2026-12-22T03:10:00")
    assert saturated["kind"] == "counter-saturated" and "stable since 2026-12-22 00:18:20" in stable["summary"]
    assert findings(check(tmp_path / "version-1-host.db")) == ["warning receiver-not-ready"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "give --store FILE"),
        (["--store", "x", "--keep", "30"], "needs a unit"),
        (["--store", "x", "--interval", "0"], "from 1ms to a day"),
        (["--store", "x", "--max-size", "10"], "less than 1MB"),
        (["--listen", "::1:80"], "is not a port"),
    ],
)
def test_bad_usage(arguments, message, tmp_path):
    result = run("record", "--sysfs", tmp_path, *arguments, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr and not list(tmp_path.iterdir())

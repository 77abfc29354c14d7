"""Stores in released formats, read as they are and migrated. tests/released is never made again."""

import contextlib
import json
import random
import resource
import shutil
import sqlite3
import subprocess
import time

import pytest

from fabric_model import Tree
from machine_model import Machine
from store_model import START, ask, check_at_end, events, make_store, series
from test_record import sql
from tool import BUILD, FABSCOPE, ROOT, run

RELEASED = ROOT / "tests" / "released"


def copy_of(name, folder):
    return folder / shutil.copy(RELEASED / name, folder)


def version_of(store):
    return sql(store, "PRAGMA user_version")[0][0]


def assert_released_answers(version, store):
    answers = json.loads(subprocess.check_output(["zstd", "-dc", RELEASED / f"version-{version}.json.zst"]))
    own = [(arguments, text) for name, arguments, text in answers if name == store.name]
    assert own
    for arguments, text in own:
        assert run("history", "--store", store, *arguments).stdout == text


def record_host(store, machine, **options):
    return run("record", "--sysfs", machine.folder, "--store", store, "--count", 1, **options)


@pytest.mark.parametrize("name", ["1-fabric", "1-host", "2-fabric", "2-hosts"])
def test_a_released_store_reads_whole_and_is_not_written(tmp_path, name):
    store = copy_of(f"version-{name}.db", tmp_path)
    assert_released_answers(name[0], store)
    assert check_at_end(store)["findings"]
    assert store.read_bytes() == (RELEASED / store.name).read_bytes() and list(tmp_path.iterdir()) == [store]


def test_version_1_reads_while_the_first_release_records_to_it(tmp_path):
    store = copy_of("version-1-fabric.db", tmp_path)
    with contextlib.closing(sqlite3.connect(store)) as recorder:
        recorder.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; DELETE FROM events")
        assert_released_answers(1, store)


@pytest.mark.lab
def test_version_1_reads_on_a_read_only_mount_with_nowhere_for_temporary_files(tmp_path):
    store = copy_of("version-1-fabric.db", tmp_path)
    script = 'for each in "$1" /tmp /var/tmp; do mount --bind -o ro "$each" "$each" || exit 9; done; shift; exec "$@"'
    command = [FABSCOPE, "history", "--store", store, "--events"]
    inside = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, "sh", tmp_path, *command], capture_output=True, cwd="/proc", timeout=60
    )
    assert (inside.returncode, inside.stdout) == (0, run(*command[1:]).raw)


def test_a_migrated_fabric_gives_the_same_answers_and_goes_on(tmp_path):
    store = copy_of("version-1-fabric.db", tmp_path)
    verdict, known = check_at_end(store), sql(store, "SELECT count(*) FROM ports")
    totals = series(store, "leaf01", 1, "port_xmit_bytes", "--totals")
    make_store(store, {})
    assert version_of(store) == 2 and sql(store, "PRAGMA integrity_check") == [("ok",)]
    assert_released_answers(1, store)
    assert check_at_end(store) == verdict

    more = {"leaf01[1]": {"port_xmit_bytes": totals[-1] + 4000}}
    make_store(store, {"time": START + 13000, "fabric": Tree(8).save(tmp_path), "set": more, "sweeps": 1})
    assert series(store, "leaf01", 1, "port_xmit_bytes", "--last", 1) == [4000]
    assert sql(store, "SELECT count(*) FROM ports") == known
    assert not {"node-joined", "node-gone"} & {event["kind"] for event in events(store, "--last", 1)}


def test_a_migrated_host_goes_on_with_the_same_series(tmp_path):
    store, machine = copy_of("version-1-host.db", tmp_path), Machine(tmp_path / "sys")
    before = ask(store, "--totals")["rows"]
    assert "was migrated to version 2" in record_host(store, machine).stderr
    after = ask(store, "--totals")["rows"]
    assert after[: len(before)] == before and len(after) == len(before) + 4
    assert all(row["seconds"] is not None for row in after[-4:])
    assert sql(store, "SELECT id, name FROM hosts") == [(1, "gpu7")] and record_host(store, machine).stderr == ""


def test_another_host_does_not_inherit_a_migrated_hosts_ports(tmp_path):
    store, machine = copy_of("version-1-host.db", tmp_path), Machine(tmp_path / "sys")
    machine.write("mlx5_0/node_desc", "gpu8 mlx5_0")
    record_host(store, machine)
    assert sql(store, "SELECT host, host_id, count(*) FROM ports GROUP BY host") == [("gpu7", 1, 4), ("gpu8", 2, 4)]


def test_a_store_that_is_refused_or_cannot_grow_is_not_migrated(tmp_path):
    machine = Machine(tmp_path / "sys")
    fabric, host = copy_of("version-1-fabric.db", tmp_path), copy_of("version-1-host.db", tmp_path)
    assert "holds the history of a fabric" in record_host(fabric, machine).stderr
    size = host.stat().st_size
    result = record_host(host, machine, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    assert result.returncode == 1 and "could not be migrated from version 1 to 2, and is unchanged" in result.stderr
    for store in (fabric, host):
        assert_released_answers(1, store)
        assert store.read_bytes() == (RELEASED / store.name).read_bytes()


def test_a_kill_during_the_migration_leaves_one_version_or_the_other(tmp_path):
    chance = random.Random(2)
    expected = run("history", "--store", copy_of("version-1-host.db", tmp_path), "--totals").stdout
    for turn in range(20):
        store = tmp_path / shutil.copy(RELEASED / "version-1-host.db", tmp_path / f"{turn}.db")
        journal = store.with_name(store.name + "-journal")
        script = tmp_path / "script"
        script.write_text('{"kind": "host"}\n')
        with script.open() as lines, subprocess.Popen([BUILD / "bin" / "make_store", store], stdin=lines) as process:
            while process.poll() is None and not journal.exists():
                pass
            time.sleep(chance.uniform(0, 0.004))
            process.kill()
        assert run("history", "--store", store, "--totals").stdout == expected
        assert version_of(store) in (1, 2) and sql(store, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("version, message", [("0", "is damaged"), ("x", "is damaged"), ("3", "newer fabscope")])
def test_only_a_later_state_file_is_called_newer(tmp_path, version, message):
    state, text = tmp_path / "state", f"fabscope host state {version}\n"
    state.write_text(text)
    result = run("check", "--sysfs", Machine(tmp_path / "sys").folder, "--state", state)
    assert message in result.stdout + result.stderr and state.read_text() == text

"""`record` under the real subnet managers."""

import contextlib
import os
import re
import signal
import subprocess
import time

import pytest

import ib_lab
from fabric_model import Tree, blamed
from opa_lab import FE, opa_fabric  # noqa: F401
from recorder import recording, time_of
from store_model import ask, epoch, events, rows, series
from tool import FABSCOPE, PATIENCE, ROOT, check, findings, run, wait_until

pytestmark = pytest.mark.lab

NODES = Tree(16).nodes


@pytest.fixture
def lab(tmp_path):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as running:
        yield running


@pytest.fixture
def store(tmp_path):
    return tmp_path / "fabric.db"


def plant(lab, node, port, value):
    lab.console(f'PerformanceSet "{node}"[{port}] PortCounters.SymbolErrorCounter={value}')


def test_errors_planted_at_a_known_moment_give_that_since(lab, store):
    plant(lab, "leaf02", 6, 300)
    with recording("--store", store, "--interval", 0.2, **lab.client) as recorder:
        for _ in range(4):
            clean = recorder.sweep()
        assert clean["ports"] == 64 and clean["silent_ports"] == 0
        plant(lab, "leaf02", 6, 400)
        sure = recorder.fresh_sweep()
        plant(lab, "leaf02", 6, 500)
        recorder.fresh_sweep()
        assert recorder.stop() == 0
    assert re.search(r"SymbolErrorCounter:\.+500\n", lab.peer("perfquery", NODES["leaf02"].lid, 6))
    verdict = check(store)
    assert blamed(verdict) == [("link-errors", "leaf02:6 spine02:3")]
    assert time_of(clean) < epoch(verdict["findings"][0]["since"]) <= time_of(sure)
    assert sum(series(store, "leaf02", 6, "symbol_error")) == 200
    assert check(store, "--at", clean["time"])["status"] == "ok"


def test_a_quiet_fabric_is_discovered_once_and_a_pulled_cable_is_noticed(lab, store):
    metrics = store.with_name("metrics")
    with recording("--store", store, "--interval", 0.1, "--textfile", metrics, **lab.client) as recorder:
        for _ in range(4):
            recorder.sweep()
        assert "fabscope_discoveries_total 1\n" in metrics.read_text()
        lab.console('Unlink "leaf03"[7]')
        down = recorder.event("link-down")
        assert down["text"] == "the link leaf03[7] <-> spine01[6] went down"
        lab.sweep()
        wait_until(lambda: blamed(check(store)) == [("link-missing", "leaf03:7 spine01:6")], "the new routes")
        assert check(store)["findings"][0]["since"] == down["time"]
        lab.console('ReLink "leaf03"[7]')
        lab.sweep()
        recorder.event("link-up")


def test_neither_swapped_lids_nor_a_clear_give_a_false_delta(tmp_path, store):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as lab:
        plant(lab, "node0005", 1, 5000)
        one, other = NODES["node0005"].lid, NODES["node0010"].lid
        with recording("--store", store, "--interval", 0.05, **lab.client) as recorder:
            recorder.sweep()
            lab.console(f'Baselid "node0005"[1] {other}', f'Baselid "node0010"[1] {one}')
            recorder.event("lid-changed")
            lab.sweep()
            wait_until(lambda: recorder.fresh_sweep()["ports"] == 64, "every port to answer again")
            lab.peer("perfquery", "--Reset_only", "-G", hex(NODES["node0005"].guid + 1), 1)
            recorder.event("counters-cleared")
    assert set(series(store, "node0010", 1, "symbol_error", "--totals")) <= {0, None}
    found = rows(store, "node0005", 1, "symbol_error")
    assert {row["values"]["symbol_error"] for row in found} <= {0, None}
    assert [row["reset"] for row in found].count(True) == 1


@pytest.mark.parametrize("route", [[], FE], ids=["in band", "fabric executive"])
def test_omni_path(opa_fabric, store, route):  # noqa: F811
    with recording("--store", store, "--interval", 0.2, *route, **opa_fabric.client) as recorder:
        # It takes two to show that the counter stood still.
        recorder.sweep()
        clean = recorder.sweep()
        opa_fabric.console("add node1[1] RcvErrors 700")
        wait_until(lambda: recorder.sweep() and sum(series(store, "node1", 1, "port_rcv_errors")), "the errors")
        assert recorder.stop() == 0
    assert sum(series(store, "node1", 1, "port_rcv_errors")) == 700
    times = [row["time"] for row in ask(store, "--node", "node1", "--totals", "--last", 1000)["rows"]]
    assert len(times) == len(set(times)), "each of the manager's sweeps is stored once"
    (finding,) = [each for each in check(store)["findings"] if each["kind"] == "link-errors"]
    assert "node1" in finding["hosts"] and epoch(finding["since"]) > time_of(clean)


@contextlib.contextmanager
def standby_on(lab, node):
    folder = lab.folder / node
    folder.mkdir(exist_ok=True)
    (folder / "opensm.conf").write_text("sminfo_polling_timeout 1000\npolling_retry_number 2\n")
    env = {**lab.client["env"], "SIM_HOST": node, "OSM_TMP_DIR": ".", "OSM_CACHE_DIR": "."}
    command = [ROOT / "build/peers/usr/sbin/opensm", "-F", "opensm.conf", "-f", "opensm.log", "-d", "2"]
    with subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_recorder_follows_the_subnet_managers(lab, store):
    metrics, baseline = store.with_name("metrics"), store.with_name("two.fabric")

    def managers():
        found = dict(re.findall(r'fabscope_subnet_managers.*state="(\w+)"\} (\d+)', metrics.read_text()))
        return int(found["master"]), int(found["standby"])

    def within_two_sweeps():
        """The events of subnet managers. The third sweep only ensures that the second's metrics are written."""
        known = len(recorder.sweeps)
        recorder.fresh_sweep()
        recorder.sweep()
        texts = [e["text"] for s in recorder.sweeps[known:] for e in s["events"] if e["kind"] == "manager-changed"]
        recorder.sweep()
        return " ".join(texts)

    def stop(process):
        process.terminate()
        process.wait(PATIENCE)

    with recording("--store", store, "--interval", 0.5, "--textfile", metrics, **lab.client) as recorder:
        recorder.sweep()
        with standby_on(lab, "node0010") as standby:
            wait_until(lambda: metrics.exists() and managers() == (1, 1), "the standby")
            assert check(store)["status"] == "ok"
            run("topo", "--save", baseline, **lab.client)
            stop(standby)
        assert "node0010" in within_two_sweeps() and managers() == (1, 0)
        for verdict in (check(store), check("--baseline", baseline, "--interval", 0, **lab.client)):
            assert findings(verdict) == ["warning subnet-manager"] and verdict["findings"][0]["hosts"] == ["node0010"]
        assert "fabscope_check_status 1\n" in metrics.read_text()

        with standby_on(lab, "node0010") as standby:
            wait_until(lambda: managers() == (1, 1), "the standby's return")
            assert check(store)["status"] == "ok"
            os.kill(int(lab.client["env"]["IB_SIM_SM_PID"]), signal.SIGTERM)
            wait_until(lambda: "master subnet manager is node0010" in str(recorder.sweep()), "the fail-over")
            wait_until(lambda: findings(check(store)) == ["warning subnet-manager"], "the new master to settle")
            gone = [each for each in events(store) if each["text"].endswith("is gone, and was master")]
            assert check(store)["findings"][0]["since"] == gone[0]["time"]
            stop(standby)
        assert "the master subnet manager is none" in within_two_sweeps() and managers() == (0, 0)
        assert findings(check(store)) == ["critical subnet-manager"]
        assert "fabscope_check_status 2\n" in metrics.read_text()
        dead = recorder.sweeps[-1]["time"]

        with standby_on(lab, "node0010"):
            wait_until(lambda: managers() == (1, 0), "a new master")
            ended = check(store, "--since", dead)["findings"][0]
            assert ended["id"].startswith("subnet-manager/none/") and ended["since"] < dead < ended["until"]


def test_a_switch_and_a_host_that_restart_condemn_no_cable(lab, store):
    with recording("--store", store, "--interval", 0.2, **lab.client) as recorder:
        recorder.sweep()
        for node in ("leaf03", "node0006", "spine02", "leaf03", "node0006"):
            for command, event in (("Unlink", "node-gone"), ("ReLink", "node-joined")):
                recorder.fresh_sweep()
                lab.console(f'{command} "{node}"')
                lab.sweep()
                recorder.event(event)
                assert run("check", store, "--format", "drain").stdout == ""
            wait_until(lambda: recorder.fresh_sweep() and not blamed(check(store)), "the fabric to settle")
        notes = {each["summary"] for each in check(store)["findings"] if each["kind"] == "restart"}
    assert notes == {
        "Switch leaf03 restarted 2 times",
        "Switch spine02 restarted",
        "node0006 restarted 2 times, or had its cable out",
    }


def test_the_recorder_takes_a_baseline_and_follows_the_hosts_that_may_be_off(lab, tmp_path):
    metrics, off = tmp_path / "metrics", tmp_path / "off"
    assert run("topo", "--interval", 0, "--save", "good", **lab.client).returncode == 0
    lab.console('Unlink "node0006"')
    lab.sweep()
    off.write_text("")
    options = ["--textfile", metrics, "--interval", 0.1, "--baseline", "good", "--expect-down", f"@{off}"]
    with recording(*options, **lab.client) as recorder:
        page = wait_until(lambda: metrics.exists() and metrics.read_text(), "the metrics")
        assert 'culprit="leaf02[2] <-> node0006 mlx5_0[1]"' in page and "fabscope_finding_may_be_restart{" in page
        off.write_text("node[0006-0007]\n")
        wait_until(lambda: "fabscope_check_status 0" in metrics.read_text(), "the list to be read again")
        off.unlink()
        recorder.says("the hosts that it last named still count")
        assert "fabscope_check_status 0" in metrics.read_text()
    assert "absent: " in run("record", "--textfile", metrics, "--baseline", "absent", **lab.client).stderr


def test_a_live_check_sees_a_link_that_comes_up_while_it_watches(lab):
    assert run("topo", "--interval", 0, "--save", "good", **lab.client).returncode == 0
    lab.console('Unlink "node0006"')
    lab.sweep()
    command = [FABSCOPE, "check", "--baseline", "good", "--interval", "8"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **lab.client) as watching:
        time.sleep(2)
        lab.console('ReLink "node0006"')
        lab.sweep()
        assert watching.communicate(timeout=PATIENCE)[0].startswith("OK")

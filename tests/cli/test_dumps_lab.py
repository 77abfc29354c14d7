"""What the real OpenSM, iblinkinfo and ibqueryerrors write of a faulty fabric, against the live view of it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import dump_model
import ib_lab
from fabric_model import Tree, blamed
from site_model import topo, written
from test_dumps import cabling, totals
from tool import check, run

pytestmark = pytest.mark.lab

SLOW = {("leaf01", 2): "1xHDR", ("leaf02", 5): "4xFDR10"}
ERRORS = {
    ("leaf01", 1): {"SymbolErrorCounter": 65535},
    ("leaf02", 6): {"LinkDownedCounter": 3, "PortXmitDiscards": 9},
    ("leaf03", 5): {"PortXmitDiscards": 4},
    ("node0007", 1): {"PortRcvErrors": 7},
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    degraded = [word for (name, port), rate in SLOW.items() for word in ("--degrade", f"{name}:{port}={rate}")]
    topology = ib_lab.fat_tree(16, "--radix", 8, *degraded)
    # At this level of logging OpenSM writes its dumps.
    with ib_lab.fabric(tmp_path_factory.mktemp("dumps"), topology, "-D 0x43") as fabric:
        written(fabric.folder, fabric.peer("ibnetdiscover"), "before")
        fabric.console('Unlink "leaf03"[5]')
        fabric.sweep()
        for (name, port), counters in ERRORS.items():
            for counter, value in counters.items():
                fabric.console(f'PerformanceSet "{name}"[{port}] PortCounters.{counter}={value}')
        for name in ("opensm-subnet.lst", "opensm.fdbs"):
            shutil.copy(Path(fabric.client["env"]["IB_SIM_DIR"]) / name, fabric.folder)
        assert run("topo", "--save", "live", **fabric.client).returncode == 0
        yield fabric


def output(lab, command):
    """ibqueryerrors exits 1 if it finds errors, and ibsim cannot carry its query for service levels."""
    words = command.split() + ["--skip-sl"] * command.startswith("ibqueryerrors")
    result = subprocess.run(words, capture_output=True, text=True, timeout=120, **lab.client)
    assert result.stdout, result.stderr
    return written(lab.folder, result.stdout, command.replace(" ", "_"))


def of_cables(verdict):
    return [each for each in blamed(verdict) if each[0] in ("link-degraded", "link-missing")]


@pytest.mark.parametrize("options", [None, "", "-l", "-p", "-l -p", "--switches-only", "--switches-only -l"])
def test_a_topology_is_the_live_one_with_the_same_faults(lab, options):
    path = lab.folder / "opensm-subnet.lst" if options is None else output(lab, f"iblinkinfo {options}")
    live, before = lab.folder / "live", lab.folder / "before"
    assert cabling(topo(path)) == cabling(topo(live)) and topo(path)["gaps"] == []
    assert of_cables(check(path)) == of_cables(check(live)) != []
    assert of_cables(check(path, "--baseline", before)) == of_cables(check(live, "--baseline", before))
    assert blamed(check(before, "--baseline", path)) == []


def test_down_ports_show_a_lost_cable_and_adapters_a_narrow_one(lab):
    down = check(output(lab, "iblinkinfo -d"), "--baseline", lab.folder / "before")
    assert [each[0] for each in blamed(down)] == ["link-missing"] and "leaf03:5" in blamed(down)[0][1]
    assert blamed(check(output(lab, "iblinkinfo --cas-only"))) == [("link-degraded", "leaf01:2 node0002:1")]


def test_the_fdbs_route_as_the_switches_do(lab):
    def hops(*arguments):
        route = json.loads(run("route", "--json", *arguments).stdout)
        return [[(end["name"], end["port"]) for end in hop["ends"]] for hop in route["hops"]]

    for source, target in [(1, 16), (9, 2), (12, 5)]:
        ends = "--from", source, "--to", target
        saved = hops(lab.folder / "opensm-subnet.lst", lab.folder / "opensm.fdbs", *ends)
        assert saved == hops(lab.folder / "live", *ends) and len(saved) == 4


@pytest.mark.parametrize("options", ["", "-r", "--data", "-r --data --details"])
def test_counters_land_where_the_live_sweep_has_them(lab, options):
    errors = output(lab, f"ibqueryerrors {options}")
    live = totals(lab.folder / "live")
    assert len(live) == len(ERRORS) and totals(errors) == live
    for topology in (output(lab, "iblinkinfo"), output(lab, "ibnetdiscover -p"), lab.folder / "opensm-subnet.lst"):
        assert totals(topology, errors) == live
        verdict = check(topology, errors)
        assert blamed(verdict) == blamed(check(lab.folder / "live"))
        # The port that is down has errors too.
        assert verdict["coverage"]["examined"]["ports_with_counters"] == 2 * len(topo(topology)["cables"]) + 1


def test_runs_for_switches_adapters_and_traffic_add_up(lab):
    runs = [output(lab, f"ibqueryerrors {options}") for options in ("--switch -r", "--ca -r", "--counters")]
    assert totals(*runs) == totals(output(lab, "iblinkinfo"), *runs) == totals(lab.folder / "live")
    assert check(runs[2])["status"] == "unknown"


def test_the_model_prints_what_the_tools_do(lab):
    tree = Tree(16, 8)
    tree.rates = SLOW
    tree.unlink("leaf03", 5)

    def lines(text):
        return sorted(text.replace("Could be 12X", "").splitlines())

    assert lines(dump_model.iblinkinfo(tree)) == lines(output(lab, "iblinkinfo").read_text())
    assert lines(dump_model.iblinkinfo(tree, one_line=True)) == lines(output(lab, "iblinkinfo -l").read_text())
    ours, theirs = dump_model.ibqueryerrors(tree, ERRORS, links=True), output(lab, "ibqueryerrors -r").read_text()
    assert [line for line in lines(ours) if "ports checked" not in line] == [
        line for line in lines(theirs) if "ports checked" not in line
    ]

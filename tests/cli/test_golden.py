"""What programs read: JSON keys and values, finding ids, and metrics. Sentences are for people, and may change.

After a change that is meant, FABSCOPE_UPDATE_GOLDEN=1 writes tests/golden afresh; then read the diff.
"""

import json
import os
import re
import shutil

import pytest

import ib_lab
from fabric_model import Tree
from host_model import Host, pcie
from store_model import BUSY, at, make_store
from test_prometheus import get, serving
from tool import CAPTURES, ROOT, check, own_captures, run

GOLDEN = ROOT / "tests" / "golden"
RELEASED = ROOT / "tests" / "released"
EXAMPLES = ROOT / "examples"
SENTENCES = {"summary", "action", "text", "reason"}


def without(value, keys):
    if isinstance(value, list):
        return [without(each, keys) for each in value]
    if isinstance(value, dict):
        return {key: "..." if key in keys and each else without(each, keys) for key, each in value.items()}
    return float(f"{value:.6g}") if isinstance(value, float) else value


def as_lines(document, varying=()):
    """One line for each member, and for each element of a list, so that a diff is short."""
    lines = []
    for key, value in without(document, SENTENCES | {"warnings", *varying}).items():
        elements = value if isinstance(value, list) and value else [value]
        lines += [f"{key}: {json.dumps(each)}" for each in elements]
    return lines


def assert_golden(name, sections):
    text = "".join(f"# {title}\n" + "".join(f"{line}\n" for line in lines) for title, lines in sections.items())
    if os.environ.get("FABSCOPE_UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.txt").write_text(text)
    assert text.splitlines() == (GOLDEN / f"{name}.txt").read_text().splitlines()


def answers(folder, *commands):
    """The gap after an old store ends now, so gaps are left out."""
    return {
        each: as_lines(json.loads(run(*each.split(), "--json", cwd=folder).stdout), ["gaps"]) for each in commands
    }


def test_verdicts_on_recordings():
    both_taps = [f"{path.name} {path.name.replace('main', 'peer')}" for path in sorted(CAPTURES.glob("*-at-main.*"))]
    inputs = [path.name for path in own_captures()] + both_taps
    assert_golden("check-captures", answers(CAPTURES, *(f"check {each}" for each in inputs)))


def test_flows_and_packets():
    sections = answers(CAPTURES, "flows rc_rnr.pcap", "flows ucx_ud_no_reply.pcap", "flows cm_reject.pcap")
    sections["decode cm_reject.pcap"] = run("decode", "--json", CAPTURES / "cm_reject.pcap").stdout.splitlines()[:4]
    assert_golden("flows", sections)


def test_verdicts_on_the_story():
    job = "--nodelist node[0005-0012] --since 2025-03-11T00:30Z --until 2025-03-11T06:00Z"
    inputs = [
        "night.db",
        "morning.mesh",
        "morning.mesh good.fabric",
        "job.pcap.gz good.fabric",
        "night.db morning.mesh job.pcap.gz --baseline good.fabric",
        f"night.db --baseline good.fabric {job}",
        "../faulty.fabric --baseline ../cabling.csv",
    ]
    assert_golden("check-story", answers(EXAMPLES / "story", *(f"check {each}" for each in inputs)))


def test_topologies_routes_and_history():
    commands = [
        "topo good.fabric",
        "route good.fabric --from node0001 --to node0009",
        "route good.fabric --through leaf03:7",
        "history --store night.db --node spine01 --port 6 --counter symbol_error --last 3",
        "history --store night.db --top 3 --by errors",
        "history --store night.db --events",
    ]
    assert_golden("fabric", answers(EXAMPLES / "story", *commands))


def test_verdicts_on_files_of_the_first_release(tmp_path):
    names = ["version-1.fabric.zst", "version-1.mesh.zst", "version-1-fabric.db", "version-1-host.db"]
    for name in names:
        shutil.copy(RELEASED / name, tmp_path)
    at_the_end = ["", "", "--at 2026-12-22T03:36:31Z", "--at 2026-12-26T21:24:16Z"]
    commands = [f"check {name} {time}".strip() for name, time in zip(names, at_the_end)]
    assert_golden("check-released", answers(tmp_path, *commands))


def test_verdicts_on_a_recorded_fabric(tmp_path):
    healthy, broken = Tree(16), Tree(16)
    broken.unlink("leaf01", 5)
    broken.remove("node0007")
    broken.rates["leaf03", 6] = broken.rates[broken.nodes["leaf03"].peers[6][0].name, 6] = "1xHDR"
    broken.route()
    faults = {
        "leaf04[1]": {"symbol_error": 900},
        "leaf04[2]": {"link_downed": 1},
        "leaf02[5]": {"port_xmit_discards": 40},
    }
    make_store(
        tmp_path / "fabric.db",
        {"fabric": healthy.save(tmp_path, "healthy"), "sweeps": 100, "rise": {"*": BUSY}},
        {"fabric": broken.save(tmp_path, "broken"), "sweeps": 100, "rise": {"*": BUSY}},
        {"sweeps": 30, "rise": {"*": BUSY} | faults, "set": {"leaf01[1]": {"port_rcv_errors": 65535}}},
    )
    commands = [
        f"check fabric.db --at {at(2295)}",
        f"check fabric.db --since {at(500)} --until {at(2295)}",
        "check broken.txt broken.routes --baseline healthy.txt",
        "history --store fabric.db --events",
    ]
    assert_golden("check-store", answers(tmp_path, *commands))


def test_verdicts_on_a_host(tmp_path):
    host = Host(tmp_path)
    rails = host.rails(packets=10**6)
    roce = host.add(board="STORAGE", ethernet=True, packets=10**6)
    sections = {"healthy": host.check()}
    rails[0].port.set(up=False)
    rails[1].port.set(rate=200)
    pcie(rails[2].device, now=(4, 32))
    rails[3].port.count(symbol_error=50_000)
    rails[4].port.count(link_downed=4)
    roce.port.count(port_rcv_packets=10**6, packet_seq_err=5000, local_ack_timeout_err=20)
    sections["faulty"] = host.check()
    sections["one look"] = check("--sysfs", host.sys, "--expect", "8x400G")
    by_the_clock = "source since first_seen last_down interval_seconds errors_per_second bit_error_rate".split()
    assert_golden("check-host", {title: as_lines(verdict, by_the_clock) for title, verdict in sections.items()})


def metric_shapes(page):
    """Each metric's type, and the names of its labels."""
    return sorted(
        {line for line in page.splitlines() if line.startswith("# TYPE")}
        | {re.sub(r'="(\\.|[^"\\])*"| \S+$', "", line) for line in page.splitlines() if not line.startswith("#")}
    )


def test_metrics_of_a_host(tmp_path):
    host = Host(tmp_path)
    host.add(packets=5)
    host.add(ethernet=True, packets=7).port.count(rx_prio3_pause_duration=9, out_of_buffer=2)
    with serving("--sysfs", host.sys) as recorder:
        page = get(recorder.url + "/metrics")
    of_ports = sorted(line for line in page.splitlines() if 'device="' in line)
    assert_golden("metrics-host", {"shapes": metric_shapes(page), "samples": of_ports})


@pytest.mark.lab
def test_metrics_of_a_fabric(tmp_path):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as lab:
        lab.console('PerformanceSet "leaf02"[6] PortCounters.SymbolErrorCounter=65535')
        with serving("--interval", 60, **lab.client) as recorder:
            page = get(recorder.url + "/metrics")
    assert_golden("metrics-fabric", {"shapes": metric_shapes(page)})

"""check, topo and route under the real Omni-Path manager, and on made-up records for what it never shows."""

import datetime
import json
import re
import struct
import time

import pytest

import fake_executive
import opa_lab
from fabric_model import blamed
from opa_lab import FE, opa_fabric  # noqa: F401
from tool import check, findings, run, validate

# On a slow machine a sweep may have left the manager's memory, and show only in the next merged image.
MERGED = datetime.timedelta(minutes=1)


def verdict_of(lab, *arguments):
    return check("--interval", 0, *arguments, **lab.client)


def moment(text):
    return datetime.datetime.fromisoformat(text[:19])


def newest_sweep(lab):
    return moment(json.loads(lab.run("query", "pa-image", "--json").stdout)["records"][0]["sweep_start"])


@pytest.mark.lab
def test_a_healthy_fabric_in_band_and_through_the_executive(opa_fabric):  # noqa: F811
    opa_fabric.console("wait", "wait")
    for way in ([], FE):
        verdict = verdict_of(opa_fabric, *way)
        assert (verdict["status"], verdict["findings"]) == ("ok", [])
        assert [
            verdict["coverage"]["examined"][key] for key in ("hosts", "switches", "routes", "ports_with_counters")
        ] == [3, 2, 6, 10]


@pytest.mark.lab
def test_topo_and_route_equal_the_vendors(opa_fabric):  # noqa: F811
    cables = validate(json.loads(opa_fabric.run("topo", "--json", "--cables").stdout), "topo")["cables"]
    report = re.findall(r"(0x[0-9a-f]{16}) +(\d+) (?:FI|SW)", opa_fabric.peer("opareport", "-q", "-o", "links"))
    assert sorted((end["guid"], str(end["port"])) for cable in cables for end in cable["ends"]) == sorted(report)
    assert {(cable["width"], cable["speed"], cable["bits_per_second"]) for cable in cables} == {
        (4, "25G", 100 * 10**9)
    }
    pages = opa_fabric.peer("opasaquery", "-o", "cableinfo")
    assert all(cable["serial_number"] in pages for cable in cables)

    hops = validate(json.loads(opa_fabric.run("route", "--json", "--from", "node1", "--to", 3).stdout), "route")["hops"]
    traced = opa_fabric.peer("opareport", "-q", "-o", "route", "-S", "lid:2", "-D", "lid:3")
    ends = [(end["guid"], str(end["port"])) for hop in hops for end in hop["ends"]]
    assert len(hops) == 3 and ends == re.findall(r"(0x[0-9a-f]{16}) +(\d+) (?:FI|SW)", traced)[-6:]


@pytest.mark.lab
def test_faults_come_with_their_time_and_a_reset_is_none(tmp_path):
    with opa_lab.fabric(tmp_path) as lab:
        lab.console("wait")
        before = newest_sweep(lab)
        lab.console("set node1[1] RcvErrors 50", "wait", "wait")
        assert lab.run("topo", "--save", "good.fabric").returncode == 0
        (burst,) = verdict_of(lab)["findings"]
        assert "node1 hfi1_0[1] had a burst of 50 errors" in burst["summary"] and burst["severity"] == "warning"
        assert before < moment(burst["since"]) <= newest_sweep(lab)
        lab.console("reset node1[1]", "wait")
        assert findings(verdict_of(lab)) == []

        before = newest_sweep(lab)
        lab.console("rate node2[1] RcvErrors 20", "quality edge1[47] 2", "wait", "wait")
        showing = newest_sweep(lab)
        lab.console("wait")
        verdict = verdict_of(lab, "--baseline", "good.fabric")
        assert blamed(verdict) == [("link-errors", "edge1:47 edge2:47"), ("link-errors", "edge2:1 rack2,node2:1")]
        (errors,) = [each for each in verdict["findings"] if each["hosts"]]
        assert before < moment(errors["since"]) <= showing + MERGED
        assert "integrity" in str(errors["evidence"]) and errors["cables"][0]["serial_number"]

        assert lab.run("topo", "--save", "bad.fabric").returncode == 0
        saved = check(tmp_path / "bad.fabric")
        assert blamed(saved) == blamed(verdict) and errors["since"] in [each["since"] for each in saved["findings"]]

        lab.console("rate node2[1] RcvErrors 0", "quality edge1[47] 5", "reset node2[1]", "wait", "wait")
        before = newest_sweep(lab)
        lab.console("unlink edge1[2]", "wait")
        showing = newest_sweep(lab)
        lab.console("wait", "wait")
        for way in (["--baseline", "good.fabric"], [], FE):
            verdict = verdict_of(lab, *way)
            assert blamed(verdict) == [("link-missing", "edge1:2 node1:1")]
            assert verdict["findings"][0]["hosts"] == ["node1"]
            assert before <= moment(verdict["findings"][0]["since"]) <= showing + MERGED
        unplugged = lab.run("route", "--through", "edge1:2")
        assert unplugged.returncode == 1 and "has no cable" in unplugged.stderr

        lab.console("relink edge1[2]", "wait", "wait", "wait", "unlink edge1[48]", "wait", "wait")
        assert [each for each in blamed(verdict_of(lab)) if each[0] == "link-missing"] == [
            ("link-missing", "edge1:48 edge2:48")
        ]


@pytest.mark.lab
def test_back_pressure_and_the_managers_other_categories(tmp_path):
    # A site that counts the errors which the link mends.
    settings = {"Common/Pm/IntegrityWeights/LocalLinkIntegrityErrors": "100"}
    with opa_lab.fabric(tmp_path, settings=settings) as lab:
        lab.console("rate edge2[1] CongDiscards 5", "rate mgmt[1] XmitConstraintErrors 50")
        lab.console("rate node1[1] LocalLinkIntegrityErrors 5", "rate edge1[47] MarkFECN 500", "wait", "wait")
        verdict = verdict_of(lab)
        assert blamed(verdict) == [
            ("congestion", "edge2:1 rack2,node2:1"),
            ("host-config", "edge1:1 mgmt:1"),
            ("link-errors", "edge1:2 node1:1"),
        ]
        # A score alone marks this port as held up, here by the next one.
        assert "edge1[47], a victim" in str(verdict["findings"])
        lab.console("rate edge2[1] CongDiscards 0", "wait", "wait")
        assert ("congestion", "edge1:47 edge2:47") in blamed(verdict_of(lab))


def made_up_manager(pa=None, last_lid=3, speed=2, speeds=0):
    """A switch with hosts on ports 1 and 2, and a node in quarantine behind port 3."""

    def node(lid, kind, ports, name):
        return struct.pack(">I4xBBBB4xQQQ8xB3x64s", lid, 0x80, 0x80, kind, ports, lid, lid, lid, kind % 2, name)

    def port(lid, number, lanes=8, log=b""):
        record = bytearray(struct.pack(">IB", lid, number).ljust(250, b"\0") + log.ljust(128, b"\0"))
        record[8 + 19] = 0x54
        for offset, value in {48: speeds, 50: speeds, 52: speed, 54: 15, 56: 8, 58: 8, 64: lanes, 66: 8}.items():
            struct.pack_into(">H", record, 8 + offset, value)
        return record

    fall = struct.pack(">6xBBQ", 35, 32, 1_800_000_000)
    tables = {
        0x11: [node(1, 2, 3, b"edge"), node(2, 1, 1, b"a hfi1_0"), node(last_lid, 1, 1, b"b hfi1_0")],
        0x12: [port(1, 1), port(1, 2, 4, fall), port(1, 3), port(2, 1), port(last_lid, 1)],
        0x18: [struct.pack(">I29xB", 2, 3)],
        0x20: [struct.pack(">IBB2xI", 1, number, 1, lid) for number, lid in ((1, 2), (2, last_lid))],
        0x90: [struct.pack(">IB3xQQ64s44xI64sQQ", 1, 3, 1, 0xB, b"impostor hfi1_0", 0x5, b"", 0, 0)],
    }

    def answer(request):
        if pa and request[1] != 3:
            return pa(request)
        status = fake_executive.NO_IMAGE if request[1] != 3 else 0
        records = tables.get(fake_executive.attribute_of(request), [])
        return [fake_executive.frame(fake_executive.reply(request, records, status))]

    return fake_executive.Executive(answer)


def test_quarantine_lost_lanes_and_why_a_link_went_down(tmp_path):
    with made_up_manager() as manager:
        verdict = check("--interval", 0, *manager.fe)
        run("topo", "--save", tmp_path / "saved", *manager.fe)
    assert findings(verdict) == findings(check(tmp_path / "saved")) == ["critical quarantined", "warning link-degraded"]
    held, narrow = verdict["findings"]
    assert "edge[3] off the fabric: spoofed GUID or type, unexpected description" in held["summary"]
    assert held["hosts"] == []
    assert "runs at 3x25G" in narrow["summary"]
    assert "2027-01-15 08:00:00.000 UTC: excessive buffer overrun; its neighbour said reboot" in str(narrow["evidence"])

    # The PA would say so too, of a link with nothing to compare it with.
    lines = [json.loads(line) for line in (tmp_path / "saved").read_text().splitlines()]
    (edge,) = [line for line in lines if line.get("description") == "edge"]
    edge["ports"][2]["width"] = 4
    edge["ports"][2]["health"]["lanes_down"] = 1
    (tmp_path / "saved").write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert "has given up 1 lane" in check(tmp_path / "saved")["findings"][1]["summary"]


@pytest.mark.parametrize("speeds, slow", [(3, False), (7, True)])
def test_a_link_is_judged_by_the_speeds_that_its_ports_support(speeds, slow):
    with made_up_manager(speeds=speeds) as manager:
        verdict = check("--interval", 0, *manager.fe)
    assert ("edge[1] is 4x25G; both ends support 4x50G" in str(verdict["findings"])) == slow


def test_a_node_in_quarantine_is_a_fault_and_no_gap_in_a_snapshot(tmp_path):
    for _ in range(2):
        with made_up_manager(made_up_pa(2, int(time.time()))) as manager:
            result = run("topo", "--save", tmp_path / "saved", *manager.fe)
        assert result.returncode == 0, result.stderr
    assert '"gap"' not in (tmp_path / "saved").read_text()
    assert "critical quarantined" in findings(check(tmp_path / "saved"))


def made_up_pa(sweeps, start, meddle=lambda request: None):
    """Its one port counts 100 errors in each sweep. It has no thresholds."""

    def answer(request):
        attribute = fake_executive.attribute_of(request)
        if attribute in (0xA6, 0xAA):
            return [fake_executive.frame(fake_executive.reply(request, [bytes(104)] * (attribute == 0xA6)))]
        return meddle(request)

    ports = [[fake_executive.Port("a hfi1_0", 2, 2, rcv_errors=100 * sweep)] for sweep in range(sweeps)]
    pa = fake_executive.Pa(ports, on_disk=sweeps, meddle=answer)
    pa.START = start
    return pa


def reasons(verdict, check):
    return " ".join(each["reason"] for each in verdict["coverage"]["skipped"] if each["check"] == check)


def test_a_lid_of_24_bits_is_a_lid_and_a_lane_may_run_at_100g():
    with made_up_manager(last_lid=0x10003, speed=8) as manager:
        verdict = check("--interval", 0, *manager.fe)
        assert "lid 65539 " in run("topo", "--format", "ibnetdiscover", *manager.fe).stdout
    assert findings(verdict) == ["critical quarantined", "warning link-degraded"]
    assert "runs at 3x100G" in verdict["findings"][1]["summary"] and "above 0xbfff" in reasons(verdict, "routes")


@pytest.mark.parametrize("age, stalled", [(3600, True), (-3600, False)])
def test_a_performance_manager_that_has_stalled_is_not_taken_for_current(age, stalled):
    with made_up_manager(made_up_pa(3, int(time.time()) - age)) as manager:
        verdict = check("--interval", 0, *manager.fe)
    assert ("it has stalled" in reasons(verdict, "input")) == stalled and reasons(verdict, "history") == ""


def test_a_search_of_the_history_that_runs_out_of_time_says_so():
    delays = [5.1]

    def delay_once(request):
        if fake_executive.attribute_of(request) == fake_executive.COUNTERS and request[87] == 5 and delays:
            time.sleep(delays.pop())

    with made_up_manager(made_up_pa(9, int(time.time()) + 3600, delay_once)) as manager:
        verdict = check("--interval", 0, "--timeout", 60, *manager.fe)
    assert "had been searched back to" in reasons(verdict, "history")


def test_the_limits_on_asking_hold_on_omni_path():
    with fake_executive.Executive(lambda request: []) as manager:
        result = run("topo", "--timeout", "0.1", "--retries", 4, *manager.fe)
    assert "no reply in 5 attempts" in result.stderr

"""Which replies answer which requests, when many queue pairs between two hosts all start at PSN 0."""

import pytest

from tool import check, findings, flows
from traffic_model import MS, PORTS, SECOND, TIMEOUT, US, Fabric, Sender, at_random, delayed, save, thinned

each_way_to_pick_ports = pytest.mark.parametrize("ports", PORTS)


def pairs_in(path):
    return {flow["dest_qp"]: flow["src_qp"] for flow in flows(path)["flows"]}


def losses_in(path):
    sides = [flow["lost"] for flow in flows(path)["flows"]]
    return {side: sum(lost[side] for lost in sides) for side in sides[0]}


@each_way_to_pick_ports
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("queue_pairs", [2, 8, 100])
def test_each_nak_goes_to_the_flow_that_resends(ports, seed, queue_pairs, tmp_path):
    """The answers come in another order than the requests, so that the first guess is wrong."""
    fabric = Fabric(seed, ports, drops=at_random(0.02, seed), delays=lambda packet, now: packet.qp * 7 % 5 * 300)
    path = save(tmp_path / "c", fabric.collective(queue_pairs=queue_pairs, messages=800 // queue_pairs + 8).tap(1))
    assert findings(check(path)) == ["warning packet-loss"]
    assert losses_in(path) == {"before_tap": 0, "after_tap": fabric.naks, "unplaced": 0}
    found = pairs_in(path)
    assert len(found) == queue_pairs
    if ports in ("linux", "flow-label") or queue_pairs <= 8:
        assert found == {0x20100 + index: 0x100 + index for index in range(queue_pairs)}


@each_way_to_pick_ports
@pytest.mark.parametrize("view", ["whole", "midway", "misses", "requests-lag", "replies-lag"])
def test_healthy_flows_of_different_speeds_get_no_warning(ports, view, tmp_path):
    fabric = Fabric(ports=ports, delays=lambda packet, now: packet.qp * 7 % 5 * 300)
    for index in range(6):
        fabric.collective(queue_pairs=1, first_qp=0x100 + index, period=(8 + 3 * index) * US)
    records = {
        "whole": lambda seen: seen,
        "midway": lambda seen: seen[700:],
        "misses": lambda seen: thinned(seen, 0.05),
        "requests-lag": lambda seen: delayed(seen, 40 * US, lambda packet: packet.is_request),
        "replies-lag": lambda seen: delayed(seen, 40 * US, lambda packet: not packet.is_request),
    }[view](fabric.tap(1))
    path = save(tmp_path / "c", records)
    assert findings(check(path)) == (["info capture-gaps"] if view == "misses" else [])
    assert len(pairs_in(path)) == 6
    if view == "whole":
        assert pairs_in(path) == {0x20100 + index: 0x100 + index for index in range(6)}


@each_way_to_pick_ports
def test_twenty_thousand_connections_at_once_are_all_paired(ports, tmp_path):
    fabric = Fabric(ports=ports).collective(queue_pairs=20_000, messages=1, packets=1, size=8, spread=2 * US)
    verdict = check(save(tmp_path / "c", fabric.tap(1)))
    assert (verdict["status"], verdict["coverage"]["examined"]["flows"]) == ("ok", 20_000)


@each_way_to_pick_ports
@pytest.mark.parametrize("dead_from", [0, 100 * US])
def test_the_flow_that_times_out_is_the_one_whose_answers_stopped(ports, dead_from, tmp_path):
    fabric = Fabric(ports=ports, drops=lambda packet, now: packet.qp == 0x20102 and now >= dead_from)
    path = save(tmp_path / "c", fabric.collective(queue_pairs=6, messages=14).tap(1))
    verdict = check(path)
    assert findings(verdict) == ["critical peer-silent"]
    assert [flow["dest_qp"] for flow in verdict["findings"][0]["flows"]] == [0x20102]
    assert "never reached the sender" not in verdict["findings"][0]["evidence"][0]["text"]


@pytest.mark.parametrize("ports", ["linux", "flow-label"])
def test_a_bond_member_that_sees_half_of_each_direction_pairs_only_what_belongs_together(ports, tmp_path):
    fabric = Fabric(ports=ports, drops=at_random(0.01)).collective(messages=100)
    on_member = [(time, packet) for time, packet in fabric.tap(1) if packet.qp >> (not packet.is_request) & 1]
    path = save(tmp_path / "c", on_member)
    assert findings(check(path)) == ["warning packet-loss"]
    assert pairs_in(path) == {0x20101: None, None: 0x102, 0x20103: 0x103}


@each_way_to_pick_ports
@pytest.mark.parametrize(
    "messages, wait, new_qp",
    [(50, 5 * SECOND, "src"), (50, 10 * MS, "src"), (50, 10 * MS, "dst"), (50, 10 * MS, None), (1, 5 * SECOND, None)],
)
def test_jobs_that_get_the_same_queue_pairs_are_healthy(ports, messages, wait, new_qp, tmp_path):
    fabric = Fabric(ports=ports)
    for job in range(5):
        sender = Sender(fabric, 1, 2, 0x100 + job * (new_qp == "src"), 0x200 + job * (new_qp == "dst"))
        for number in range(messages):
            fabric.after(job * wait + number * sender.period, sender.post)
    path = save(tmp_path / "c", fabric.tap(1))
    assert findings(check(path)) == []
    assert [(flow["messages"], flow["reply_packets"]) for flow in flows(path)["flows"]] == [(messages, messages)] * 5


def test_a_job_that_writes_elsewhere_is_a_new_one_even_after_a_timer_s_period(tmp_path):
    fabric = Fabric()
    for job in range(5):
        fabric.after(job * TIMEOUT, Sender(fabric, 1, 2, 0x100, 0x200, address=job << 20).post)
    assert findings(check(save(tmp_path / "c", fabric.tap(1)))) == []


@each_way_to_pick_ports
@pytest.mark.parametrize("exponent", [14, 18, 20, 22])
def test_one_message_whose_answers_are_lost_is_not_a_series_of_jobs(ports, exponent, tmp_path):
    fabric = Fabric(ports=ports, drops=lambda packet, now: not packet.is_request)
    verdict = check(save(tmp_path / "c", fabric.collective(queue_pairs=1, messages=1, timeout=4096 << exponent).tap(2)))
    assert findings(verdict) == ["critical peer-silent"]
    assert verdict["findings"][0]["summary"].startswith("The answers of")

"""Connections that die: a dead peer, one dead path and too small an MTU, told apart on imperfect taps."""

import pytest

from tool import check
from traffic_model import MS, SECOND, US, Fabric, delayed, save, thinned

PEER = "peer-silent/10.0.0.1/10.0.0.2"
PATH = "peer-silent/one-path/10.0.0.1/10.0.0.2"
MTU = "mtu-mismatch/black-hole/10.0.0.1/10.0.0.2"


def faults(path, records):
    return [finding for finding in check(save(path, records))["findings"] if finding["severity"] != "info"]


def ids(path, records):
    return [finding["id"] for finding in faults(path, records)]


def small_writes(fabric, src=1, **options):
    return fabric.collective(src, 3 - src, queue_pairs=1, first_qp=0x50, packets=1, size=64, **options)


FAULTS = {
    PEER: lambda packet, now: now > 40 * US,
    PATH: lambda packet, now: now > 40 * US and packet.qp == 0x20102,
    MTU: lambda packet, now: packet.size > 1024,
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_a_tap_that_misses_the_start_of_retries_shows_the_same_fault(fault, share, tmp_path):
    fabric = small_writes(Fabric(drops=FAULTS[fault]), src=2, messages=3)
    records = fabric.collective(messages=20, size=4096).tap(1)
    for seed in range(10):
        assert ids(tmp_path / "c", thinned(records, share, seed)) == [fault], seed


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("late_from", [1, 2])
@pytest.mark.parametrize("lag", [100 * US, 2 * MS])
def test_a_mirror_that_delays_one_direction_shows_the_same_fault(fault, late_from, lag, tmp_path):
    fabric = small_writes(Fabric(drops=FAULTS[fault]), src=2, messages=3)
    records = fabric.collective(messages=20, size=4096).tap(1)
    assert ids(tmp_path / "c", delayed(records, lag, lambda packet: packet.src == late_from)) == [fault]


@pytest.mark.parametrize("dies_at", range(37 * US, 49 * US, US))
def test_a_job_that_ended_earlier_does_not_vouch_for_a_dead_peer(dies_at, tmp_path):
    fabric = Fabric(drops=lambda packet, now: now > 10 * SECOND + dies_at)
    fabric.collective(queue_pairs=8, first_qp=0x300, messages=2).collective(start=10 * SECOND)
    assert ids(tmp_path / "c", small_writes(fabric, src=2, start=10 * SECOND, messages=4).tap(1)) == [PEER]


@pytest.mark.parametrize("victim", range(0x20100, 0x20104))
def test_a_collective_that_stops_at_once_still_shows_its_dead_path(victim, tmp_path):
    """The others finish the step that the victim does not, and then have nothing to send."""
    fabric = Fabric(drops=lambda packet, now: now > 35 * US and packet.qp == victim).collective(messages=4)
    assert ids(tmp_path / "c", fabric.tap(1)) == [PATH]


@pytest.mark.parametrize("others_ended, certainty", [(10 * MS, "likely"), (10 * SECOND, "confirmed")])
def test_one_stalled_flow_among_idle_ones_does_not_prove_the_peer_dead(others_ended, certainty, tmp_path):
    fabric = Fabric(drops=lambda packet, now: now > others_ended + 20 * US).collective(first_qp=0x300, messages=2)
    (finding,) = faults(tmp_path / "c", fabric.collective(queue_pairs=1, start=others_ended).tap(1))
    assert (finding["id"], finding["certainty"]) == (PEER, certainty)


@pytest.mark.parametrize("queue_pairs, fault", [(4, MTU), (1, PATH)])
def test_an_mtu_that_shrinks_during_a_job_stops_every_flow_of_full_packets(queue_pairs, fault, tmp_path):
    fabric = Fabric(drops=lambda packet, now: now > 40 * US and packet.size > 1024)
    small_writes(fabric, messages=60, period=500 * MS).collective(queue_pairs=queue_pairs, size=4096)
    assert ids(tmp_path / "c", fabric.tap(1)) == [fault]


@pytest.mark.parametrize("wait, certainty", [(10 * MS, "likely"), (5 * SECOND, "one-of")])
def test_a_peer_may_have_died_since_the_last_small_packet(wait, certainty, tmp_path):
    fabric = small_writes(Fabric(drops=lambda packet, now: now > MS), messages=3)
    (finding,) = faults(tmp_path / "c", fabric.collective(start=wait, size=4096, messages=2).tap(1))
    assert (finding["id"], finding["certainty"]) == (MTU, certainty)
    assert ("the peer died" in finding["summary"]) == (certainty == "one-of")

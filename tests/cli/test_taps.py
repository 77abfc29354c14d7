"""Taps that miss, sample, lag or keep their own time, and what `check` may claim from them."""

import re

import pytest

from tool import check, findings, flows, run
from traffic_model import MS, SECOND, US, WRITE_MIDDLE, Fabric, Packet, at_random, delayed, save, thinned

LOSS = ["warning packet-loss"]


def lossy(**options):
    return Fabric(drops=at_random(0.01)).collective(messages=200, **options)


def skipped(verdict):
    return {each["check"]: each["reason"] for each in verdict["coverage"]["skipped"]}


def lost(verdict):
    return int(re.match(r"(\d+) packets lost", verdict["findings"][0]["summary"])[1])


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
@pytest.mark.parametrize("host, side", [(1, "after the tap"), (2, "before the tap")])
def test_a_tap_that_misses_packets_still_has_the_loss_on_its_right_side(share, host, side, tmp_path):
    fabric = lossy()
    verdict = check(save(tmp_path / "c", thinned(fabric.tap(host), share)))
    assert findings(verdict) == LOSS + ["info capture-gaps"]
    assert side in verdict["findings"][0]["summary"]
    assert 0.8 * fabric.naks <= lost(verdict) <= 1.25 * fabric.lost
    measured = float(re.search(r"misses ([\d.]+)%", skipped(verdict)["missed-packets"])[1]) / 100
    assert measured == pytest.approx(share, rel=0.25)


@pytest.mark.parametrize("host", [1, 2])
@pytest.mark.parametrize("share", [0.6, 0.9])
def test_a_tap_that_misses_most_packets_shows_loss_and_does_not_place_it(share, host, tmp_path):
    verdict = check(save(tmp_path / "c", thinned(lossy().tap(host), share)))
    assert findings(verdict) == LOSS + ["info capture-gaps"]
    assert "the tap" not in verdict["findings"][0]["summary"]


@pytest.mark.parametrize("share", [0.01, 0.1])
def test_real_reordering_still_shows_through_a_tap_that_misses_packets(share, tmp_path):
    strikes = at_random(0.02)
    fabric = Fabric(delays=lambda packet, now: 600 * strikes(packet, now)).collective(messages=200)
    assert findings(check(save(tmp_path / "c", thinned(fabric.tap(2), share))))[0] == "warning reordering"


def test_loss_on_both_sides_is_said_to_be_so(tmp_path):
    upstream = lossy().tap(1)
    downstream = Fabric(drops=at_random(0.01)).collective(first_qp=0x300, messages=200).tap(2)
    verdict = check(save(tmp_path / "c", thinned(upstream + downstream, 0.02)))
    assert "on both sides of the tap" in verdict["findings"][0]["summary"]


@pytest.mark.parametrize("ports", ["linux", "infiniband"])
@pytest.mark.parametrize("lag", [2 * US, 9 * US, 50 * US, 2 * MS])
@pytest.mark.parametrize("late", ["requests", "replies"])
def test_a_mirror_that_delays_one_direction_shows_only_the_loss(ports, lag, late, tmp_path):
    fabric = Fabric(ports=ports, drops=at_random(0.01)).collective(messages=200)
    records = delayed(fabric.tap(1), lag, lambda packet: packet.is_request == (late == "requests"))
    verdict = check(save(tmp_path / "c", records))
    assert findings(verdict) == LOSS
    assert "after the tap" in verdict["findings"][0]["summary"]
    assert lost(verdict) == pytest.approx(fabric.naks, rel=0.15)
    assert ("latency" in skipped(verdict)) == (late == "requests" and lag > 7 * US)


@pytest.mark.parametrize("host, side", [(1, "after_tap"), (2, "before_tap")])
@pytest.mark.parametrize("view", ["selective-repeat", "requests-only"])
def test_what_a_resend_leaves_out_does_not_move_the_loss(host, side, view, tmp_path):
    fabric = Fabric(drops=at_random(0.02)).collective(messages=100, packets=32, selective=view == "selective-repeat")
    records = [record for record in fabric.tap(host) if record[1].is_request or view != "requests-only"]
    found = flows(save(tmp_path / "c", records))["flows"]
    assert {name for flow in found for name, count in flow["lost"].items() if count} == {side}


@pytest.mark.parametrize("skew", [100, 600, 3000])
def test_spraying_over_paths_of_very_different_length_is_a_note(skew, tmp_path):
    def request(psn):
        return psn * 85 + psn % 2 * skew * 85, Packet(1, 2, WRITE_MIDDLE, 0x200, psn, 0xC007, size=1024)

    answer = Packet(2, 1, 0x11, 0x100, 3999, 0xC007, b"\x1f\0\0\1")
    path = save(tmp_path / "c", [*map(request, range(4000)), (MS, answer)])
    assert findings(check(path)) == ["info reordering"]
    assert flows(path)["flows"][0]["reordered"] == 1999


@pytest.mark.parametrize("names", [("tx.pcap", "rx.pcap"), ("node01.pcap", "node02.pcap")])
@pytest.mark.parametrize("offset, said", [(200 * US, None), (50 * MS, "50.0 ms"), (-37 * SECOND, "37.0 s")])
def test_two_taps_with_different_clocks_are_two_taps(names, offset, said, tmp_path):
    fabric = lossy()
    sender, receiver = save(tmp_path / names[0], fabric.tap(1)), save(tmp_path / names[1], fabric.tap(2), offset)
    verdict = check(sender, receiver)
    assert findings(verdict) == LOSS
    assert fabric.naks <= lost(verdict) <= fabric.lost
    assert f"after the tap of {sender} and before that of {receiver}" in verdict["findings"][0]["summary"]
    assert said in skipped(verdict)["clocks"] if said else "clocks" not in skipped(verdict)


def test_unrelated_captures_are_not_parts_of_one_and_their_losses_add_up(tmp_path):
    monday, tuesday = lossy(), lossy(first_qp=0x300)
    paths = save(tmp_path / "monday", monday.tap(1)), save(tmp_path / "tuesday", tuesday.tap(1), 86_400 * SECOND)
    assert [capture["files"] for capture in flows(*paths)["captures"]] == [[str(path)] for path in paths]
    assert lost(check(*paths)) == monday.naks + tuesday.naks


@pytest.mark.parametrize("names", [("job.pcap", "job.pcap1", "job.pcap2"), ("start", "middle", "end")])
def test_evidence_from_a_later_part_cites_that_file_and_its_own_frame(names, tmp_path):
    strikes = at_random(0.02)
    records = Fabric(drops=lambda packet, now: now > MS and strikes(packet, now)).collective(messages=120).tap(1)
    third = len(records) // 3 + 1
    paths = [save(tmp_path / name, records[index * third :][:third]) for index, name in enumerate(names)]
    assert len(flows(*paths)["captures"]) == 1
    for seen in check(*paths)["findings"][0]["evidence"]:
        assert seen["source"] == str(paths[2])
        frame = run("decode", seen["source"], "--filter", f"frame.number == {seen['values']['first_frame']}").stdout
        assert "NAK" in frame


def test_a_clock_that_is_set_back_between_parts_does_not_part_them(tmp_path):
    records = Fabric().collective(queue_pairs=1, messages=20, period=100 * MS).tap(1)
    paths = save(tmp_path / "job-0", records[:90]), save(tmp_path / "job-1", records[90:], -500 * MS)
    assert len(flows(*paths)["flows"]) == 1


def test_a_stall_that_spans_parts_is_found(tmp_path):
    records = Fabric(drops=lambda packet, now: now > 50 * US).collective().tap(1)
    parts = {}
    for time, packet in records:
        parts.setdefault(time // SECOND, []).append((time, packet))
    paths = [save(tmp_path / f"job-{second}", part) for second, part in parts.items()]
    assert findings(check(*paths)) == ["critical peer-silent"]


@pytest.mark.parametrize("share", [0.05, 0.15, 0.3])
def test_a_mirror_that_doubles_packets_and_misses_some_shows_a_healthy_fabric(share, tmp_path):
    once = Fabric().collective(messages=60).tap(1)
    twice = once + [(time + 700, packet) for time, packet in once]
    for seed in range(5):
        assert check(save(tmp_path / "c", thinned(twice, share, seed)))["status"] == "ok", seed


def test_what_was_sent_before_the_capture_began_was_not_lost(tmp_path):
    victims = [101]

    def drops(packet, now):
        return packet.is_request and packet.psn in victims and not victims.clear()

    records = Fabric(drops=drops).collective(queue_pairs=1, packets=64, period=30 * US).tap(1)
    lost_at = next(index for index, (_, packet) in enumerate(records) if packet.is_request and packet.psn == 101)
    for start in range(lost_at - 2, lost_at + 16):
        verdict = check(save(tmp_path / "c", records[start:]))
        assert verdict["status"] == "ok" and "1 packet lost" in verdict["findings"][0]["summary"], start


@pytest.mark.parametrize("wait", [7 * SECOND, 60 * SECOND])
@pytest.mark.parametrize(
    "view",
    [
        lambda records: [record for record in records if record[1].is_request],
        lambda records: thinned(records, 0.1),
        lambda records: delayed(records, 2 * MS, lambda packet: packet.is_request),
    ],
    ids=["requests-only", "misses", "requests-late"],
)
def test_jobs_that_get_the_same_queue_pairs_are_healthy_on_an_imperfect_tap(wait, view, tmp_path):
    fabric = Fabric()
    for job in range(5):
        fabric.collective(messages=20, start=job * wait)
    assert check(save(tmp_path / "c", view(fabric.tap(1))))["status"] == "ok"


def test_a_capture_that_ends_in_mid_message_is_not_continued_by_the_next_hour_s_job(tmp_path):
    records = Fabric().collective().tap(1)
    verdict = check(save(tmp_path / "job1", records[:12]), save(tmp_path / "job2", records, 3600 * SECOND))
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["flows"] == 8

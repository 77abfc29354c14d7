"""Both sides of each line that the rules for captures draw."""

import struct

import pytest

import craft
from tool import CAPTURES, check, findings, flows, run
from traffic_model import CNP, MS, SECOND, US, Fabric, at_random, linux_port, pfc, save

SILENT = ["critical peer-silent"]


def with_thresholds(text, folder):
    (folder / "thresholds").write_text(text + "\n")
    return ("--thresholds", folder / "thresholds") if text else ()


def test_flows_and_findings_give_the_source_port_and_dscp(tmp_path):
    path = save(tmp_path / "c", Fabric(drops=at_random(0.02)).collective(queue_pairs=1, messages=100).tap(1))
    port = linux_port(0x100, 0x20100)
    (flow,), (finding,) = flows(path)["flows"], check(path)["findings"]
    for each in (flow, finding["flows"][0], finding["evidence"][0]["values"]):
        assert (each["udp_src_port"], each["dscp"]) == (port, 26)
    assert f"UDP source port {port}, DSCP 26" in run("check", path).stdout
    assert run("flows", path).stdout.split()[-2:] == [str(port), "26"]

    (flow,) = flows(save(tmp_path / "c", Fabric(ports="infiniband").collective(queue_pairs=1).tap(1)))["flows"]
    assert (flow["udp_src_port"], flow["dscp"]) == (None, None)


@pytest.mark.parametrize("host, victim", [(1, 0x20102), (1, 0x102), (2, 0x102)])
@pytest.mark.parametrize("period", [12 * US, 500 * MS])
def test_one_dead_path_is_not_a_dead_peer(host, victim, period, tmp_path):
    fabric = Fabric(drops=lambda packet, now: packet.qp == victim and now > 2 * period)
    verdict = check(save(tmp_path / "c", fabric.collective(messages=20, period=period).tap(host)))
    (finding,) = verdict["findings"]
    assert (finding["id"], finding["certainty"]) == ("peer-silent/one-path/10.0.0.1/10.0.0.2", "one-of")
    assert f"UDP source port {linux_port(0x102, 0x20102)}," in finding["summary"]


@pytest.mark.parametrize("dies_at", range(40 * US, 52 * US, US))
def test_a_peer_that_dies_is_not_one_dead_path(dies_at, tmp_path):
    """Whether the other flows had just finished, or come back with a later job."""
    fabric = Fabric(drops=lambda packet, now: dies_at < now < 100 * SECOND)
    fabric.collective(queue_pairs=1).collective(first_qp=0x200, messages=4, spread=3 * US)
    verdict = check(save(tmp_path / "c", fabric.collective(first_qp=0x300, start=200 * SECOND).tap(1)))
    assert [finding["id"] for finding in verdict["findings"]] == ["peer-silent/10.0.0.1/10.0.0.2"]


@pytest.mark.parametrize("size", [1024, 4096])
@pytest.mark.parametrize("small_from", [1, 2])
def test_small_packets_that_pass_while_full_ones_do_not_are_an_mtu_fault(size, small_from, tmp_path):
    """From host 2, only the acknowledgements of the small packets go the way of the full ones."""
    fabric = Fabric(drops=lambda packet, now: packet.size >= size)
    fabric.collective(small_from, 3 - small_from, queue_pairs=1, first_qp=0x50, messages=2, packets=1, size=64)
    verdict = check(save(tmp_path / "c", fabric.collective(start=20 * US, size=size, messages=2).tap(1)))
    assert findings(verdict) == ["critical mtu-mismatch"]


def test_full_packets_alone_that_never_pass_say_nothing_of_the_mtu(tmp_path):
    fabric = Fabric(drops=lambda packet, now: True).collective(size=4096, messages=2)
    assert findings(check(save(tmp_path / "c", fabric.tap(1)))) == SILENT


@pytest.mark.parametrize(
    "share, setting, severity",
    [(0.03, "", "info"), (0.18, "", "info"), (0.3, "", "warning"), (0.03, "marked_share = 0.01", "warning")],
)
@pytest.mark.parametrize("host", [1, 2])
def test_dcqcn_at_work_is_a_note_until_a_quarter_of_the_packets_are_marked(share, setting, severity, host, tmp_path):
    path = save(tmp_path / "c", Fabric(marks=at_random(share)).collective(messages=100).tap(host))
    assert findings(check(path, *with_thresholds(setting, tmp_path))) == [f"{severity} congestion"]


def losing(psns, **options):
    """Each of these once, in one flow of 1,600 packets."""
    left = set(psns)

    def drops(packet, now):
        struck = packet.is_request and packet.psn in left
        left.discard(packet.psn if struck else None)
        return struck

    return Fabric(drops=drops).collective(queue_pairs=1, messages=200, **options).tap(1)


@pytest.mark.parametrize(
    "psns, options, setting, severity",
    [
        ([100], {}, "", "info"),
        ([100, 500], {}, "", "info"),
        ([100, 500, 900], {}, "", "warning"),
        ([100, 500, 900], {}, "stray_losses = 4", "info"),
        ([100, 500, 900], {}, "loss_share = 0.002", "info"),
        ([100], {}, "time_lost_share = 0.00001", "warning"),
        # The last packet has none behind it to draw a NAK, so it costs a time-out.
        ([1599], {"timeout": 600 * US}, "", "info"),
        ([1599], {"timeout": 67 * MS}, "", "warning"),
    ],
)
def test_a_loss_that_cost_next_to_nothing_is_a_note(psns, options, setting, severity, tmp_path):
    path = save(tmp_path / "c", losing(psns, **options))
    assert findings(check(path, *with_thresholds(setting, tmp_path))) == [f"{severity} packet-loss"]


def paused(every, count, traffic_until=0, lifted_after=None, pauser=9):
    records = list(Fabric().collective(queue_pairs=1, messages=1 + traffic_until // (150 * US), period=150 * US).tap(1))
    for time in range(MS, MS + count * every, every):
        records.append((time, pfc(pauser)))
        if lifted_after:
            records.append((time + lifted_after, pfc(pauser, 0)))
    return records


@pytest.mark.parametrize(
    "records, expected, certainty",
    [
        # Traffic flows between the pauses, which are therefore those of a fast link.
        (dict(every=2 * MS, count=100, traffic_until=200 * MS), "info congestion", "likely"),
        (dict(every=MS, count=200, traffic_until=200 * MS), "info congestion", "likely"),
        (dict(every=MS, count=200, lifted_after=5 * US), "info congestion", "likely"),
        # Nothing flows, and only a link of 10 Gb/s would be kept paused.
        (dict(every=2 * MS, count=100), "warning pause-storm", "one-of"),
        (dict(every=160 * US, count=400), "warning pause-storm", "likely"),
        (dict(every=160 * US, count=1000), "critical pause-storm", "likely"),
        (dict(every=40 * US, count=4000, traffic_until=MS + 200 * US, pauser=1), "critical pause-storm", "likely"),
    ],
)
def test_pauses_are_judged_at_a_speed_that_the_traffic_allows(records, expected, certainty, tmp_path):
    verdict = check(save(tmp_path / "c", paused(**records)))
    assert (findings(verdict), verdict["findings"][0]["certainty"]) == ([expected], certainty)


@pytest.mark.parametrize(
    "setting, expected",
    [
        ("pause_storm_share = 0.5", "info congestion"),
        ("pause_storm_share = 0.2", "warning pause-storm"),
        ("pause_storm_seconds = 0.0002", "critical pause-storm"),
    ],
)
def test_the_thresholds_of_a_pause_storm_can_be_set(setting, expected, tmp_path):
    path = save(tmp_path / "c", paused(every=MS, count=100, lifted_after=300 * US))
    assert findings(check(path, *with_thresholds(setting, tmp_path))) == [expected]


def test_since_is_given_only_where_the_capture_shows_all_well_before(tmp_path):
    def dates(drops):
        path = save(tmp_path / "c", Fabric(drops=drops).collective(period=MS, messages=200).tap(1))
        (finding,) = check(path)["findings"]
        return finding["since"] and finding["since"][17:22], finding["first_seen"][17:22]

    strikes = at_random(0.05)
    assert dates(strikes) == (None, "20.00")
    assert dates(lambda packet, now: now > 100 * MS and strikes(packet, now)) == ("20.10", "20.10")
    assert dates(lambda packet, now: now > 50.5 * MS) == ("20.05", "20.05")
    assert dates(lambda packet, now: True)[0] is None


def test_a_ucx_endpoint_with_two_ids_is_named_with_both():
    """In the recording both sides connect at once, so each sends a CREQ and a CREP."""
    path = CAPTURES / "ucx_ud_am.pcap"
    wanted = "ucx.crep.src_ep == 0 and ip.src == 192.0.2.1"
    replies = run("decode", path, "--filter", wanted, "--fields", "frame.number")
    records = craft.read_pcap(path)
    for number in map(int, replies.stdout.split()):
        time, frame = records[number - 1]
        # After Ethernet, IP, UDP, BTH, DETH, UCX's header and the control's type. A checksum of zero is absent.
        records[number - 1] = time, frame[:74] + struct.pack("<I", 7) + frame[78:-4] + bytes(4)
    verdict = check("-", stdin=craft.pcap(records))
    assert findings(verdict) == ["critical connection-refused"]
    (finding,) = verdict["findings"]
    assert finding["hosts"] == ["main"]
    assert "endpoint id 0 in its connection request (CREQ), and 7 in its reply (CREP)" in finding["summary"]


@pytest.mark.parametrize("share, severity", [(0.03, "info"), (0.15, "info"), (0.5, "warning"), (1, "warning")])
def test_a_receiver_that_sends_one_cnp_in_4_us_does_not_hide_congestion_from_the_sender(share, severity, tmp_path):
    records, last_cnp = [], -SECOND
    for time, packet in Fabric(marks=at_random(share)).collective(queue_pairs=1, messages=500, period=US).tap(1):
        if packet.opcode != CNP or time - last_cnp >= 4 * US:
            records.append((time, packet))
            last_cnp = time if packet.opcode == CNP else last_cnp
    assert findings(check(save(tmp_path / "c", records))) == [f"{severity} congestion"]


@pytest.mark.parametrize("other_messages, severity", [(200, "info"), (2, "warning")])
def test_one_burst_of_marks_on_a_short_flow_is_a_note_among_much_else(other_messages, severity, tmp_path):
    fabric = Fabric(marks=lambda packet, now: packet.qp == 0x20050).collective(messages=other_messages)
    fabric.collective(queue_pairs=1, first_qp=0x50, messages=2)
    assert findings(check(save(tmp_path / "c", fabric.tap(2)))) == [f"{severity} congestion"]


@pytest.mark.parametrize("psns, severity", [({41, 42, 43, 44}, "info"), ({41, 141, 241}, "warning")])
@pytest.mark.parametrize("host", [1, 2])
def test_packets_that_are_lost_in_a_row_are_one_stray_event(psns, severity, host, tmp_path):
    left = set(psns)

    def drops(packet, now):
        return packet.is_request and packet.psn in left and not left.remove(packet.psn)

    records = Fabric(drops=drops).collective(queue_pairs=1, messages=100).tap(host)
    assert findings(check(save(tmp_path / "c", records))) == [f"{severity} packet-loss"]

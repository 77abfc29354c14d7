"""The flight recorder's defaults against a connection that dies slowly, as NCCL's status 12 does."""

import craft
import pytest
from capture_lab import frames_in
from test_capture_stream import SECOND, capture, start
from tool import check, findings, flows

DEAD = "critical peer-silent"
SEQUENCE_ERROR, ACCESS_ERROR, NOT_READY = 0x60, 0x62, 0x2E


def timeout(exponent):
    return 4096 << exponent


class Link:
    """The packets between two hosts. Times are nanoseconds from the start."""

    def __init__(self):
        self.packets = []

    def request(self, time, qp, psn, size=8):
        self.packets.append((time, craft.roce(craft.bth(0x04, qp=qp, psn=psn) + bytes(size))))

    def answer(self, time, qp, psn, syndrome=0x1F):
        frame = craft.roce(craft.bth(0x11, qp=qp + 0x100, psn=psn) + bytes([syndrome, 0, 0, 1]))
        # The addresses change places, so the ICRC is left out.
        self.packets.append((time, frame[:26] + frame[30:34] + frame[26:30] + frame[34:-4] + bytes(4)))

    def exchange(self, time, qp, psns, step=10_000, size=8):
        for index, psn in enumerate(psns):
            self.request(time + index * step, qp, psn, size)
            self.answer(time + index * step + 3000, qp, psn)

    def loss(self, time, qp, psn):
        """It is NAKed, and made good at once."""
        self.exchange(time, qp, [psn])
        self.request(time + 10_000, qp, psn + 1)
        self.request(time + 11_000, qp, psn + 2)
        self.answer(time + 14_000, qp, psn + 1, SEQUENCE_ERROR)
        self.exchange(time + 20_000, qp, [psn + 1, psn + 2])

    def stall(self, time, qp, psn, waits):
        """Three packets, and again after each wait. Gives the time of the last try."""
        self.exchange(time - 1_000_000, qp, range(max(psn - 5, 0), psn))
        for wait in (0, *waits):
            time += wait
            for index in range(3):
                self.request(time + index * 1000, qp, psn + index)
        return time

    def recovery(self, time, qp, psn, waits):
        time = self.stall(time, qp, psn, waits)
        self.answer(time + 9000, qp, psn + 2)
        self.exchange(time + 20_000, qp, range(psn + 3, psn + 9))

    def pcap(self):
        return craft.pcap([(craft.START * SECOND + time, frame) for time, frame in sorted(self.packets)])


def record(link, folder, *options):
    summary = capture(link.pcap(), "--trigger", "nak,resend", *options, "--write", folder / "night.pcapng")
    return summary, findings(check(*folder.iterdir()))


@pytest.mark.parametrize("psn", [0, 500])
@pytest.mark.parametrize(
    "waits",
    [[timeout(exponent)] * 7 for exponent in (14, 18, 20, 22, 23, 27)] + [[timeout(12 + step) for step in range(12)]],
)
@pytest.mark.parametrize("options", [[], ["--incidents", 1], ["--incidents", 0]])
def test_every_retry_is_in_one_incident_whatever_the_time_out(tmp_path, waits, psn, options):
    link = Link()
    end = link.stall(SECOND, 1, psn, waits)
    link.exchange(end + 3 * max(waits[-1], SECOND), 2, [9000])
    summary, _ = record(link, tmp_path, *options)
    assert (len(summary["incidents"]), summary["written"], summary["discarded"]) == (1, len(link.packets) - 2, 2)
    assert summary["ended_by"] == ("input" if 0 in options else "incidents")


@pytest.mark.parametrize("options", [[], ["--incidents", 0]])
@pytest.mark.parametrize("delay", [1, 60])
def test_harmless_incidents_before_it_do_not_end_the_watch(tmp_path, options, delay):
    link = Link()
    for index in range(20):
        link.loss(index * 10 * SECOND, 1, 1000 + 3 * index)
    link.recovery(200 * SECOND, 2, 2000, [timeout(20)])
    link.recovery(220 * SECOND, 3, 3000, [timeout(20)] * 2)
    for index in range(4):
        link.request(240 * SECOND + index * 2_000_000, 4, 4000)
        link.answer(240 * SECOND + index * 2_000_000 + 3000, 4, 4000, NOT_READY if index < 3 else 0x1F)
    link.loss(250 * SECOND, 1, 1060)
    link.stall((250 + delay) * SECOND, 5, 5000, [timeout(20)] * 7)
    summary, _ = record(link, tmp_path, *options)
    assert summary["written"] == len(link.packets)
    if not options:
        assert [incident["trigger"] for incident in summary["incidents"]] == ["nak", "resend", "resend"]
        assert [path.name for path in tmp_path.iterdir()] == ["night.pcapng"]


def test_answers_that_never_reach_the_sender_do_not_end_the_incident(tmp_path):
    link = Link()
    link.stall(SECOND, 1, 500, [timeout(20)] * 7)
    for attempt in range(8):
        link.answer(SECOND + attempt * timeout(20) + 9000, 1, 502)
    summary, found = record(link, tmp_path, "--incidents", 1)
    assert summary["written"] == len(link.packets) and DEAD in found


def test_the_verdict_on_the_file_is_that_on_all_the_traffic(tmp_path):
    link = Link()
    link.loss(0, 1, 1000)
    link.stall(60 * SECOND, 1, 1008, [timeout(20)] * 7)
    _, found = record(link, tmp_path, "--headers-only")
    assert DEAD in found and found == findings(check("-", stdin=link.pcap()))


@pytest.mark.parametrize("recovers", [False, True])
def test_on_a_busy_link_the_file_is_bounded_and_still_shows_how_the_stall_ended(tmp_path, recovers):
    link = Link()
    link.loss(0, 1, 100_000)
    link.exchange(5 * SECOND, 2, range(6000), step=10_000_000, size=4000)
    (link.recovery if recovers else link.stall)(10 * SECOND, 3, 200_000, [timeout(20)] * 7)
    summary, found = record(link, tmp_path, "--before", "1MB")
    assert (tmp_path / "night.pcapng").stat().st_size < 2_200_000 and summary["discarded"] > 8000
    assert summary["ended_by"] == ("input" if recovers else "incidents")
    assert any(finding.startswith("critical") for finding in found) != recovers
    (flow,) = (flow for flow in flows(tmp_path / "night.pcapng")["flows"] if flow["id"].endswith("0x000003"))
    assert flow["timeouts"] == 5
    assert flows(tmp_path / "night.pcapng")["captures"][0]["dropped_packets"] > 5000


def test_stalls_that_always_recover_do_not_fill_the_disk(tmp_path):
    link = Link()
    link.exchange(0, 1, range(10_000), step=40_000_000, size=4000)
    for index in range(36):
        link.recovery((1 + 11 * index) * SECOND, 2 + index, 100_000 + 100 * index, [timeout(18)] * 2)
    summary, _ = record(link, tmp_path, "--before", "1MB")
    assert summary["ended_by"] == "incidents" and 16e6 < (tmp_path / "night.pcapng").stat().st_size < 20e6


def test_a_fatal_nak_or_the_users_own_trigger_ends_the_watch_and_a_harmless_nak_does_not(tmp_path):
    for name, syndrome, options, ending in (
        ("fatal", ACCESS_ERROR, [], "incidents"),
        ("own", 0x1F, ["--trigger", "infiniband.bth.psn == 77"], "incidents"),
        ("harmless", SEQUENCE_ERROR, [], "input"),
    ):
        link = Link()
        link.loss(0, 1, 1000)
        link.request(10 * SECOND, 2, 77)
        link.answer(10 * SECOND + 3000, 2, 77, syndrome)
        link.exchange(20 * SECOND, 1, [1003])
        (tmp_path / name).mkdir()
        assert record(link, tmp_path / name, *options)[0]["ended_by"] == ending


@pytest.mark.parametrize("option", [["--after", "2s"], ["--incidents", 1]])
def test_what_the_user_sets_holds(tmp_path, option):
    link = Link()
    link.loss(0, 1, 1000)
    link.stall(10 * SECOND, 2, 2000, [timeout(20)] * 7)
    summary, found = record(link, tmp_path, *option)
    assert (summary["ended_by"], summary["written"]) == ("incidents", 9) and DEAD not in found


def test_on_a_silent_link_the_clock_ends_it_after_the_last_retry(tmp_path):
    link = Link()
    link.stall(SECOND, 1, 500, [timeout(14)] * 7)
    running = start("--trigger", "resend", "--write", tmp_path / "night.pcapng")
    running.process.stdin.write(link.pcap())
    running.process.wait(60)
    assert running.summary(None)["ended_by"] == "incidents"
    assert len(frames_in(tmp_path / "night.pcapng")) == len(link.packets)

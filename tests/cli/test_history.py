"""`history` and opapaextract on a made-up PA, where every value and fault can be planted."""

import csv
import json
import os
import signal
import subprocess
import threading

import fake_executive as fake
import pytest
from fake_executive import Executive, Pa, Port, attribute_of, frame, reply
from tool import FABSCOPE, run, validate

UTC = {**os.environ, "TZ": "UTC"}
ERRORS = "local_link_integrity_errors"


def one_port(*errors):
    return [[Port("node1 hfi1_0", 0xA1, 1, errors=count, packets=count * 4)] for count in errors]


def history(pa, *arguments, status=0):
    with Executive(pa) as executive:
        result = run("history", "--json", "--counter", ERRORS, *executive.fe, *arguments)
    document = validate(json.loads(result.stdout), "history")
    assert (result.returncode, document["complete"], pa.leases) == (status, status == 0, set()), result.stderr
    return document


def series(document):
    """The second of each row, and its first value."""
    return [(int(row["time"][-3:-1]), *row["values"].values()) for row in document["rows"]]


def extract(pa, *arguments, status=0):
    with Executive(pa) as executive:
        result = run("opapaextract", *executive.fe, *arguments, env=UTC)
    assert (result.returncode, pa.leases) == (status, set()), result.stderr
    return result


def once(attribute, action, skip=0):
    """For `meddle`: does `action` to one request for `attribute`."""
    seen = []

    def meddle(request):
        seen.append(attribute_of(request))
        return action(request) if seen[-1] == attribute and seen.count(attribute) == skip + 1 else None

    return meddle


@pytest.mark.parametrize("on_disk", [0, 2, 4])
def test_totals_deltas_and_rates_across_a_reset(on_disk):
    pa = Pa(one_port(10, 50, 3, 8), on_disk)
    assert series(history(pa, "--totals")) == [(0, 10), (10, 50), (20, 3), (30, 8)]
    deltas = history(pa)
    assert series(deltas) == [(10, 40), (20, 3), (30, 5)]
    assert [row["reset"] for row in deltas["rows"]] == [False, True, False]
    rates = history(pa, "--rates", "--counter", "link_quality,XmitPkts")
    assert rates["counters"] == [f"{ERRORS}_per_second", "link_quality", "port_xmit_packets_per_second"]
    assert series(rates) == [(10, 4, 5, 16), (20, 0.3, 5, 1.2), (30, 0.5, 5, 2)]


@pytest.mark.parametrize(
    "arguments, seconds",
    [
        ("--since 2027-01-15T08:00:20Z", [20, 30, 40, 50]),
        ("--since 2027-01-15T09:00:15+01:00 --until 2027-01-15T08:00:39.5Z", [20, 30]),
        ("--totals --since 2027-01-15T08:00:05Z --until 2027-01-15T08:00:10Z", [10]),
        ("--until 2030-01-01T00:00:00Z --last 2", [40, 50]),
        ("--totals --last 1", [50]),
        ("--totals --until 2027-01-15T08:00:20Z --last 2", [10, 20]),
    ],
)
def test_a_range_of_time(arguments, seconds):
    assert [row[0] for row in series(history(Pa(one_port(*range(6)), on_disk=3), *arguments.split()))] == seconds


def test_images_on_disk_are_read_without_a_lease():
    pa = Pa(one_port(*range(6)), on_disk=4)
    assert len(history(pa)["rows"]) == 5 and pa.freezes == 3


def test_a_history_too_long_to_hold_still_comes_oldest_first():
    pa = Pa([[Port("n", lid, lid, errors=age) for lid in range(1, 5001)] for age in range(8)], on_disk=7)
    with Executive(pa) as executive:
        rows = list(csv.DictReader(run("history", "--totals", *executive.fe).stdout.splitlines()))
    assert [row[ERRORS] for row in rows] == [str(age) for age in range(8) for _ in range(5000)]
    last_images = [request[127] for request in executive.requests if attribute_of(request) == fake.GROUP_PORTS][-2:]
    assert last_images == [1, 2]


def churn():
    """node1 leaves, node2 takes its LID, and node1 returns with another."""
    return [
        [Port("node1 hfi1_0", 0xA1, 1, errors=5)],
        [Port('=a,"b"', 0xA2, 1, errors=900)],
        [Port("node1 hfi1_0", 0xA1, 2, errors=7), Port('=a,"b"', 0xA2, 1, errors=901)],
    ]


def test_ports_are_followed_by_guid_and_a_rise_spans_an_absence():
    rows = history(Pa(churn()))["rows"]
    assert [(row["host"], row["seconds"], row["values"][ERRORS]) for row in rows] == [
        (None, None, None),
        ("node1", 20, 2),
        (None, 10, 1),
    ]
    for name in ("node1", "NODE1 hfi1_0", "0x00000000000000a1", "2"):
        assert series(history(Pa(churn()), "--totals", "--node", name)) == [(0, 5), (20, 7)]


@pytest.mark.parametrize("on_disk", [0, 4])
@pytest.mark.parametrize("window", ["--last 1", "--since 2027-01-15T08:00:35Z"])
def test_a_rise_spans_an_absence_that_began_before_the_range(window, on_disk):
    other = Port("other", 0xA2, 9)
    images = [[*one_port(errors)[0], other] if errors else [other] for errors in (1, 5, 0, 0, 7)]
    images[-1].append(Port("new", 0xA3, 8))
    rows = history(Pa(images, on_disk), *window.split())["rows"]
    assert [(row["node"], row["seconds"], row["values"][ERRORS]) for row in rows] == [
        ("node1 hfi1_0", 30, 2),
        ("other", 10, 0),
        ("new", None, None),
    ]


def test_csv_is_rectangular_and_text_stays_text():
    with Executive(Pa(churn())) as executive:
        rows = list(csv.reader(run("history", "--totals", *executive.fe).stdout.splitlines()))
    assert rows[0][:8] == ["time", "node", "guid", "port", "host", "seconds", "reset", "port_xmit_bytes"]
    assert rows[2][:4] == ["2027-01-15T08:00:10Z", '\'=a,"b"', "0x00000000000000a2", "1"]
    assert [len(row) for row in rows] == [7 + 29] * 5


def test_a_row_for_each_link_has_both_ends():
    def image(errors):
        return [Port("edge", 0xB, 4, 0), Port("edge", 0xB, 4, 7, errors=errors), Port("node1 hfi1_0", 0xA, 1)]

    (row,) = history(Pa([image(1), image(4)], links=[(4, 1, 7, 1)]), "--per", "link", "--node", "node1")["rows"]
    assert [(end["node"], end["port"], end["values"][ERRORS]) for end in row["ends"]] == [
        ("node1 hfi1_0", 1, 0),
        ("edge", 7, 3),
    ]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("--node nobody", "has a node called 'nobody'"),
        ("--port 9", "has such a port"),
        ("--group Some", "no such group as 'Some'; it has All"),
        ("--until 2020-01-01T00:00:00Z", "too few images"),
    ],
)
def test_asking_for_what_is_not_there_fails(arguments, words):
    assert words in history(Pa(one_port(1, 2)), *arguments.split(), status=1)["problems"][0]


@pytest.mark.parametrize("attribute", [fake.GROUP_PORTS, fake.COUNTERS])
def test_an_expired_lease_is_taken_again_and_the_walk_goes_on(attribute):
    pa = Pa(one_port(1, 2, 4, 8), meddle=once(attribute, lambda _: pa.leases.clear(), skip=1))
    assert series(history(pa)) == [(10, 1), (20, 2), (30, 4)] and pa.freezes == 5


def test_counters_of_another_image_are_not_taken():
    def substitute(request):
        return [frame(reply(request, [request[56:80] + b"\x77" * 224]))]

    assert series(history(Pa(one_port(1, 2, 4), meddle=once(fake.COUNTERS, substitute)))) == [(10, 1), (20, 2)]


def test_history_that_is_discarded_ahead_of_the_walk_is_reported():
    def discard(_):
        del pa.images[1], pa.images[2]

    pa = Pa(one_port(1, 2, 4, 8), meddle=once(fake.COUNTERS, discard, skip=1))
    document = history(pa, status=1)
    assert series(document) == [(30, 4)] and "discarded its image of 2027-01-15T08:00:10Z" in document["problems"][0]


def test_with_every_slot_taken_images_are_read_unfrozen():
    def refuse(request):
        return [frame(reply(request, status=fake.NO_RESOURCES))] if attribute_of(request) == fake.FREEZE else None

    assert series(history(Pa(one_port(1, 3), meddle=refuse))) == [(10, 2)]


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda request: [frame(reply(request, [bytes(96)]))], "96 of the record's 248 bytes"),
        (lambda request: [frame(reply(request, [b"\0\0\0\x09" + request[60:]]))], "about port 1 of LID 9"),
    ],
)
def test_one_bad_reply_is_counted_and_does_not_stop_the_rest(spoil, words):
    document = history(Pa(one_port(1, 2, 4), meddle=once(fake.COUNTERS, spoil, skip=1)), status=1)
    assert series(document) == [(10, None), (20, 3)] and "1 reading failed" in document["problems"][0]
    assert words in document["problems"][0]


def test_a_manager_that_stops_giving_counters_is_given_up_on_and_its_image_released():
    pa = Pa(
        [[Port("n", lid, lid) for lid in range(1, 2000)]],
        meddle=lambda r: [] if attribute_of(r) == fake.COUNTERS else None,
    )
    assert "no reply" in history(pa, "--timeout", "0.7", "--window", "4", status=1)["problems"][0]


def test_requests_are_pipelined_within_the_window():
    waiting, batches = [], []

    def hold(request):
        if attribute_of(request) != fake.COUNTERS:
            return None
        waiting.append(request)
        if len(waiting) < 8:
            return []
        batches.append([frame(reply(held, [held[56:]])) for held in reversed(waiting)])
        waiting.clear()
        return batches[-1]

    document = history(Pa([[Port("n", lid, lid) for lid in range(1, 33)]], meddle=hold), "--totals", "--window", "8")
    assert len(batches) == 4 and len(document["rows"]) == 32


@pytest.mark.parametrize("command", ["history", "opapaextract"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_does_not_leave_an_image_frozen(command, number):
    started = threading.Event()

    def interrupt(_):
        started.wait()
        process.send_signal(number)

    pa = Pa(one_port(1, 2, 4, 8, 16), meddle=once(fake.GROUP_PORTS, interrupt, skip=2))
    with Executive(pa) as executive:
        # The tests may run under nohup, which fabscope honours.
        line = ["env", "--default-signal", FABSCOPE, command, *executive.fe]
        process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        started.set()
        output, messages = process.communicate(timeout=60)
    assert (pa.freezes, pa.leases) == (3, set())
    if number == signal.SIGHUP:
        assert process.returncode == -number
    else:
        assert process.returncode == 1 and b"interrupted" in messages and b",8" in output.splitlines()[1]


def test_opapaextract_keeps_the_layout_and_corrects_a_reset():
    header = "time,node1 hfi1_0:1\n"
    pa = Pa(one_port(10, 50, 3), on_disk=1)
    assert extract(pa).stdout == f"{header}Fri Jan 15 08:00:10 2027,3\nFri Jan 15 08:00:00 2027,40\n{header}"
    assert extract(pa, "--xmit", "-r", "2", "-v").stdout == f"{header}Fri Jan 15 08:00:10 2027,12\n{header}"
    assert extract(pa, "-d", "0", "-S", "1", "-r", "1").stdout == f"{header}Fri Jan 15 08:00:10 2027,50\n{header}"


def test_opapaextract_is_rectangular_and_never_reads_a_port_by_its_old_lid():
    rows = list(csv.reader(extract(Pa(churn()[:2]), "-d", "0").stdout.splitlines()))
    assert [row[1:] for row in rows] == [['\'=a,"b":1', "node1 hfi1_0:1"], ["900", ""], ["", "5"], rows[0][1:]]


@pytest.mark.parametrize("arguments", ["-l 2", "-G 0xa1", "-l 2 -P 1"])
def test_opapaextract_filters(arguments):
    assert extract(Pa(churn()), "-r", "1", *arguments.split()).stdout == "time,node1 hfi1_0:1\n" * 2


def test_opapaextract_tells_a_port_that_missed_a_sweep_from_a_failure():
    images = one_port(1, 2, 4)
    images[0][0].status = fake.PORT_SILENT
    result = extract(Pa(images))
    assert result.stdout.splitlines()[2].endswith("2027,") and "did not answer its sweep" in result.stderr


def test_opapaextract_live_waits_for_each_new_image_and_names_new_columns():
    later = [[Port("a", 1, 1, errors=4)], [Port("a", 1, 1, errors=9), Port("b", 2, 2)]]
    looks = []

    def sweep_on_second_look(request):
        if attribute_of(request) == fake.IMAGE_INFO and not any(request[56:]):
            looks.append(request)
            if len(looks) > 2:
                pa.images[len(pa.images) + 1] = later.pop(0)

    pa = Pa([[Port("a", 1, 1, errors=1)]], meddle=sweep_on_second_look)
    assert extract(pa, "-L", "1", "-r", "3").stdout.splitlines() == [
        "time,a:1",
        "Fri Jan 15 08:00:10 2027,3",
        "time,a:1,b:1",
        "Fri Jan 15 08:00:20 2027,5,",
        "time,a:1,b:1",
    ]


@pytest.mark.parametrize(
    "arguments, status, output",
    [("-g Some", 1, "time\n"), ("-D nobody", 1, "time\n"), ("-S 9", 1, "time\n")]
    + [(usage, 2, "") for usage in ("--help", "-L 0", "-L 1 -S 1", "-l x", "stray", "-Z")],
)
def test_opapaextract_exit_codes(arguments, status, output):
    result = extract(Pa(one_port(1, 2)), *arguments.split(), status=status)
    assert result.stdout == output and result.stderr

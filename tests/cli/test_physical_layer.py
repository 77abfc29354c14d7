"""Bit error rates, FEC histograms, modules and link status, from snapshots."""

import csv
import json
import re
import time

import pytest

from physical_model import Star, cable, module, port_readings
from tool import CORPUS, check, findings, run, validate

RS = {"code": "rs-544", "retransmits": False}
PLR = {"code": "low-latency", "retransmits": True}
DAY = 86400.0
ERRORS, ALARM, WEAR, IMPOSSIBLE = (
    ["warning link-errors"],
    ["warning module-alarm"],
    ["info link-wear"],
    ["info impossible-reading"],
)


def end(fec=RS, medium="optical", serial_number="", **readings):
    return {"fec": fec, "cable": cable(medium, serial_number), "physical": port_readings(**readings)}


def rates(seconds=DAY, **members):
    return {"bit_error_rates": members | ({"since_clear_seconds": seconds} if seconds is not None else {})}


def verdict_on(folder, *ends, options=(), **link):
    """Each is a switch's port with a healthy adapter at its far end, or a pair of ends."""
    pairs = [each if isinstance(each, tuple) else (each, end()) for each in ends]
    return check(Star(pairs, **link).save(folder), *options)


def down(**readings):
    return end(**readings) | {"state": "down"}, None


def seen(finding):
    return " | ".join(each["text"] for each in finding["evidence"])


def histogram(**bins):
    counts = {0: 10**13, 1: 10**8} | {int(name[1:]): count for name, count in bins.items()}
    return {"fec_histogram": [[symbols, symbols, counts.get(symbols, 0)] for symbols in range(16)]}


def test_a_snapshot_keeps_everything_and_json_shows_it(tmp_path):
    ill = end(
        PLR,
        module=module(celsius={"values": [85.0], "high_warning": 70.0}, rx_dbm=[0.5, None], rounded_powers=True),
        **rates(raw=1e-9, effective=0.0, symbol=1e-12, symbol_errors=34560, effective_errors=0),
        **histogram(),
        status={"code": 15, "text": "Bad signal integrity"},
        last_down_reason={"text": "Hi_BER"},
        seen_at="2026-01-02T03:04:05.000000000Z",
    )
    star = Star([(ill, end(module=module(may_show_other_port=True)))])
    chip = {"board": "MT_1", "celsius": 51.0, "firmware": "31.2012.1024", "nanometers": 7, "uptime_seconds": DAY}
    star.nodes[0]["chip"] = chip
    star.lines = [{"remark": {"error": True, "event": "E", "port": [0, 1], "source": "tool", "text": "words"}}]
    first, second = star.save(tmp_path), tmp_path / "again.fabric"
    assert run("topo", first, "--save", second).returncode == 0

    lines = [json.loads(line) for line in second.read_text().splitlines()]
    assert lines[1]["chip"] == chip and star.lines[0] in lines
    for saved, given in zip(lines[1:3], star.nodes):
        assert saved["ports"][1].items() >= given["ports"][1].items()
    before, after = (json.dumps(check(path)["findings"]).replace(str(path), "") for path in (first, second))
    assert before == after and "link-errors" in before

    shown = validate(json.loads(run("topo", second, "--json").stdout), "topo")
    assert [node["firmware"] for node in shown["nodes"]] == ["31.2012.1024", None]
    port, far = shown["physical"]
    assert (port["at"]["name"], port["fec"], port["retransmits"]) == ("leaf1", "low-latency", True)
    assert port["module"]["rx_dbm"]["values"] == [0.5, None] and port["module"]["celsius"]["high_alarm"] == 80
    assert port["bit_error_rates"]["symbol"] == 1e-12 and far["bit_error_rates"] is None


@pytest.mark.parametrize(
    "damage",
    [{"module": 7}, {"fec_histogram": [[1]]}, rates(seconds=-1), rates(raw="x"), {"module": module(volts=[3] * 999)}],
)
def test_damaged_readings_are_named_and_never_ok(tmp_path, damage):
    result = run("check", Star([(end(), end()), (end(), end(**damage))]).save(tmp_path))
    assert result.returncode == 3 and "line 4" in result.stderr


@pytest.mark.parametrize(
    "port, expected",
    [
        (end(**rates(raw=4e-9, effective=0, symbol=0)), []),
        (end(**rates(symbol=0.9e-14)), []),
        (end(**rates(symbol=0.95e-13)), WEAR),
        (end(**rates(symbol=1.1e-13)), ERRORS),
        (end(**rates(symbol=2e-8)), ["critical link-errors"]),
        (end(**rates(seconds=None, symbol=2e-13)), ERRORS),
        (end(**rates(effective=5e-13, symbol=0)), ERRORS),
        (end(PLR, **rates(effective=5e-13, symbol=0)), []),
        (end(PLR, **rates(effective=2e-8, symbol=0)), ERRORS),
        # A few errors in a short time, with or without the time or the count.
        (end(**rates(seconds=6, symbol=1.2e-12, symbol_errors=3)), []),
        (end(**rates(seconds=None, symbol=1.2e-12, symbol_errors=3)), []),
        (end(**rates(seconds=0, symbol=1.2e-12)), []),
        (end(**rates(seconds=6, symbol=1e-9, symbol_errors=2400)), ERRORS),
        # Errors that FEC corrects.
        (end(**rates(raw=3e-6, effective=0)), []),
        (end(**rates(raw=7e-6, effective=0)), WEAR),
        (end(**rates(raw=2e-5, effective=0)), ERRORS),
        (end(medium="passive-copper", **rates(raw=3e-7, effective=0)), WEAR),
        (end(medium="passive-copper", **rates(raw=3e-7, effective=3e-14)), ERRORS),
        (end(medium="passive-copper", **rates(raw=3e-6, effective=0)), ERRORS),
        (end(**rates(raw=15.0, symbol=1e-9)), IMPOSSIBLE),
        (down(**rates(raw=1e-3, symbol=1e-4)), []),
        (end(**histogram(b7=1, b8=3)), []),
        (end(**histogram(b7=900)), []),
        (end(**histogram(b7=9000, b9=2000)), WEAR),
        (end(**histogram(b7=9000, b14=2000)), ERRORS),
        (end(PLR, **histogram(b7=9000)), WEAR),
    ],
)
def test_errors(tmp_path, port, expected):
    assert findings(verdict_on(tmp_path, port, (end(), end()))) == expected


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({"celsius": [69]}, []),
        ({"celsius": [76]}, WEAR),
        ({"celsius": [80]}, WEAR),
        ({"celsius": [81]}, ALARM),
        ({"celsius": {"values": [71], "high_warning": 70}}, WEAR),
        ({"volts": [2.9]}, ALARM),
        ({"bias_milliamps": [7, 7, 14, 7]}, ALARM),
        ({"rx_dbm": [0, -6.9, 0, 0]}, []),
        ({"rx_dbm": [0, -7.5, 0, 0]}, WEAR),
        ({"rx_dbm": [0, -8.1, 0, None]}, ALARM),
        ({"rx_dbm": [4.5, 0, 0, 0]}, ALARM),
        ({"tx_dbm": [1, 1, 1, -7]}, ALARM),
        ({"tx_dbm": [1, 2, 3, 4], "rx_dbm": [-7, 0, 0, 0], "rounded_powers": True}, []),
        # What a module does not measure.
        ({"celsius": {"values": [0], "low_alarm": 5}, "volts": [0], "bias_milliamps": [0] * 4}, []),
        ({"rx_dbm": {"values": [0] * 4, "low_alarm": -40, "high_alarm": -40}, "tx_dbm": [-40] * 4}, []),
        ({"celsius": {"low_alarm": 0, "high_alarm": 0}, "volts": {"low_alarm": 0, "high_alarm": 0}}, []),
        # Dark lanes on a link that is up.
        ({"rx_dbm": [-40] * 4, "may_show_other_port": True}, []),
        ({"rx_dbm": [0] * 3 + [1] + [-40] * 4}, []),
        ({"rx_dbm": [1, -40, -40, -40]}, []),
        ({"rx_dbm": [1, -40, 1, 1]}, IMPOSSIBLE),
        ({"rx_dbm": [-40] * 4}, IMPOSSIBLE),
        ({"volts": [0.23], "tx_dbm": [7.6] * 4}, IMPOSSIBLE),
        ({"celsius": [255]}, IMPOSSIBLE),
        ({"celsius": {"low_alarm": 7, "high_alarm": 3}}, IMPOSSIBLE),
    ],
)
def test_modules(tmp_path, changes, expected):
    assert findings(verdict_on(tmp_path, end(module=module(**changes)))) == expected


@pytest.mark.parametrize(
    "port, expected",
    [
        (end(medium="passive-copper", module=module(celsius=[99], rx_dbm=[-40] * 4)), []),
        (down(module=module(rx_dbm=[-40] * 4, tx_dbm=[-40] * 4, bias_milliamps=[0.1] * 4)), []),
        (down(module=module(rx_dbm=[-16] * 4)), []),
        (down(module=module(rx_dbm=[-40, -40, 1, 1])), []),
        (down(module=module(rx_dbm=[1, -40, 1, 1])), ALARM),
        (down(module=module(celsius=[85])), ["info module-alarm"]),
        ((end(module=module(rx_dbm=[-40] * 4)), None), ["info module-alarm"]),
        *((down(status={"code": code}), []) for code in (0, 1, 2, 57, 1024, 9999)),
        *((down(status={"code": code}), ["warning port-down"]) for code in (5, 12, 15)),
        (down(status={"code": 1030}), ALARM),
        (end(status={"code": 15}, **rates(raw=1e-8, effective=0)), WEAR),
        (end(status={"code": 15}, **rates(raw=3e-7, effective=0)), ERRORS),
        (end(status={"text": "Bad signal integrity"}), ERRORS),
        (end(last_down_reason={"code": 22}), []),
        (end(last_down_reason={"text": "Alignment_loss"}), []),
        (end(last_down_reason={"text": "fast recovery symbol BER"}), WEAR),
    ],
)
def test_idle_ports_and_status(tmp_path, port, expected):
    assert findings(verdict_on(tmp_path, port, (end(), end()))) == expected


def test_a_lost_link_is_told_with_its_status_its_reason_and_its_light(tmp_path):
    baseline = Star([(end(), end())] * 3).save(tmp_path, "good.fabric")

    def evidence(light):
        lost = down(status={"code": 57}, last_down_reason={"code": 23}, module=module(rx_dbm=light))
        verdict = verdict_on(tmp_path, end(), end(), lost, options=["--baseline", baseline])
        assert [each["kind"] for each in verdict["findings"]] == ["link-missing"]
        return seen(verdict["findings"][0])

    lit, dark = evidence([-4.2, -4.4, -4.1, -4.1]), evidence([-40] * 4)
    assert "no signal is detected" in lit and "the cable was unplugged" in lit
    assert "within its limits, -4.4 to -4.1 dBm" in lit and "no light" not in lit
    assert "receives no light" in dark


def test_one_cable_is_one_finding_and_the_worst_comes_first(tmp_path):
    both = end(**rates(symbol=1e-12), module=module(rx_dbm=[-9] * 4)), end(**rates(symbol=1e-11, raw=3e-5))
    verdict = verdict_on(tmp_path, end(**rates(raw=9e-5)), end(**rates(symbol=5e-13)), both, end(**rates(symbol=1e-10)))
    assert findings(verdict) == ERRORS * 4
    assert [each["hosts"] for each in verdict["findings"]] == [["gpu4"], ["gpu3"], ["gpu2"], ["gpu1"]]
    assert "1.0e-11" in verdict["findings"][1]["summary"] and "weak light" in seen(verdict["findings"][1])


def test_the_ports_of_a_twin_module_share_its_alarm_and_drain_nobody_for_a_lane(tmp_path):
    twin = end(serial_number="S1", module=module(rx_dbm=[-9, 0, 0, 0], may_show_other_port=True))
    [finding] = verdict_on(tmp_path, twin, twin)["findings"]
    assert (finding["kind"], finding["certainty"], len(finding["cables"])) == ("module-alarm", "one-of", 2)
    assert "gpu" not in run("check", tmp_path / "star.fabric", "--format", "drain").stdout


def test_a_host_drained_for_an_alarm_is_resumed_only_once_the_module_is_read_again(tmp_path):
    def counters(age):
        return {"at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age)), "symbol_error": 0}

    def act(action, port, node):
        watched = {"earlier_counters": counters(10), "counters": counters(0)}
        star = Star([(port | watched, watched)])
        star.subnet["seen_at"] = counters(0)["at"]
        return run("check", star.save(tmp_path), "--format", action, "--sinfo", "-", stdin=node.encode())

    reason = act("scontrol", end(module=module(celsius=[85])), "gpu1 idle none").stdout.split("'")[1]
    unread = act("resume", {}, f"gpu1 drained {reason}")
    assert unread.stdout == "" and "did not read the light and heat" in unread.stderr
    assert act("resume", end(), f"gpu1 drained {reason}").stdout == "gpu1\n"


def test_worn_links_are_ranked_in_one_note(tmp_path):
    ports = end(module=module(celsius=[77])), end(), end(**rates(symbol=9e-14)), end(**rates(symbol=2e-14))
    [note] = verdict_on(tmp_path, *ports)["findings"]
    assert (note["id"], note["severity"]) == ("link-wear/ranking", "info")
    assert [each["ends"][1]["host"] for each in note["cables"]] == ["gpu3", "gpu1", "gpu4"]


@pytest.mark.parametrize(
    "setting, port, usual, expected",
    [
        ("ber_limit_factor = 100", end(**rates(symbol=5e-13)), ERRORS, []),
        ("raw_bit_error_rate = 1e-4", end(**rates(raw=2e-5)), ERRORS, WEAR),
        ("fec_tail_share = 1e-6", end(**histogram(b8=10**5)), WEAR, []),
        ("light_margin_db = 3", end(module=module(rx_dbm=[-6] * 4)), [], WEAR),
        ("heat_margin_celsius = 15", end(module=module(celsius=[69])), [], WEAR),
    ],
)
def test_thresholds(tmp_path, setting, port, usual, expected):
    (tmp_path / "limits").write_text(setting)
    assert findings(verdict_on(tmp_path, port)) == usual
    assert findings(verdict_on(tmp_path, port, options=["--thresholds", tmp_path / "limits"])) == expected


def test_coverage_says_what_was_read_only_of_a_source_that_can_show_it(tmp_path):
    def skipped(*pairs):
        coverage = verdict_on(tmp_path, *pairs)["coverage"]
        return coverage["examined"], [each["reason"] for each in coverage["skipped"] if "phys" in each["check"]]

    examined, reasons = skipped(({}, {}))
    assert "module_readings" not in examined and not reasons
    assert not skipped((end(), end()), ({"cable": cable("passive-copper")}, {}))[1]
    examined, [reason] = skipped((end(), end()), ({}, {}))
    assert examined["module_readings"] == 2 and "at 2 of 4 cable ends" in reason


def test_nvidias_table_row_by_row(tmp_path):
    table = CORPUS / "tools" / "thresholds" / "Field_BER_Thresholds.csv"
    if not table.exists():
        pytest.skip("the public corpus is not beside this checkout")
    rows = list(csv.reader(table.open()))[1:]
    codes = {"0": "none", "2": "rs-528", "3": "low-latency", "4": "rs-544", "13": "rs-544", "14": "low-latency"}
    media = {"DACs": "passive-copper", "ACC": "active-copper"}
    pairs = []
    for row in rows:
        fec = {"code": codes[row[4]], "retransmits": "PLR" in row[3]}
        port = end(fec, media.get(row[6], "optical"), **rates(raw=1e-3, effective=1e-9, symbol=1e-9))
        pairs.append(({"speed": row[2]}, port | {"speed": row[2]}))
    star = Star(pairs)
    for node, row in zip(star.nodes[1:], rows):
        node["chip"] = {"nanometers": int(row[0][:-2])}
    by_host = {each["hosts"][0]: each for each in check(star.save(tmp_path))["findings"] if each["severity"] != "info"}
    assert len(by_host) == len(rows) > 60
    for number, row in enumerate(rows, 1):
        limits = dict(re.findall(r'"(\w+)_bit_error_rate_limit": ([-.e\d]+)', json.dumps(by_host[f"gpu{number}"])))
        expected = {"raw": row[7], "effective": row[10], "symbol": row[13]}
        if row[4] == "0":
            assert expected.pop("raw") == row[10], "without FEC the raw rate is the effective one"
        assert {key: float(each) for key, each in limits.items()} == {k: float(v) for k, v in expected.items()}, row


def test_time_is_linear_when_every_port_shows_something(tmp_path):
    kinds = [
        end(**rates(symbol=5e-14), last_down_reason={"code": 22}),
        end(module=module(celsius=[85])),
        end(module=module(volts=[0.2])),
    ]

    def seconds(cables):
        path = Star([(kinds[number % 3],) * 2 for number in range(cables)]).save(tmp_path)
        start = time.monotonic()
        assert run("check", path).returncode == 1
        return time.monotonic() - start

    assert seconds(3000) < 1 + 20 * seconds(500)

"""A link's rate, judged by a baseline, by what its ports support, and by its peers."""

import json
import re

import pytest

import ib_lab
from fabric_model import Tree, blamed
from tool import check, findings, run

HDR = "1x 2x 4x SDR FDR EDR HDR"
SLOW, NOTE = "warning link-degraded", "info link-degraded"


def host_port(number):
    """Eight leaves have eight hosts each."""
    return f"leaf{(number - 1) // 8 + 1:02}", (number - 1) % 8 + 1


def topology(rates, names={}):
    """Both are by the number of the host."""
    tree = Tree(64, 16)
    tree.rates = {host_port(number): rate for number, rate in rates.items()}
    return re.sub(r"node(\d{4})", lambda found: names.get(int(found[1]), found[0]), tree.topology())


def as_file(folder, rates, names={}):
    (folder / "fabric").write_text(topology(rates, names))
    return folder / "fabric"


def as_snapshot(folder, rates, names={}, claims={}, usual=HDR):
    """Every port supports `usual`, but for the adapters in `claims`."""
    path = folder / "snapshot"
    path.unlink(missing_ok=True)
    assert run("topo", as_file(folder, rates, names), "--save", path).returncode == 0
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line in lines:
        for port in line.get("ports", [])[1:]:
            port |= {"supported": usual, **claims.get(port.get("lid"), {})}
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def outcome(*arguments):
    return findings(check(*arguments)), run("check", *arguments, "--format", "drain").stdout.split()


STORAGE = {8: "oss01", 16: "oss02", 24: "oss03", 32: "oss04", 7: "login01", 15: "login02"}
BY_DESIGN = {number: "4xEDR" if "oss" in name else "2xHDR" for number, name in STORAGE.items()}


@pytest.mark.parametrize(
    "rates, names, expected",
    [
        (BY_DESIGN, STORAGE, ([NOTE, NOTE], [])),
        (BY_DESIGN | {40: "4xEDR"}, STORAGE, ([SLOW, NOTE, NOTE], ["node0040"])),
        (BY_DESIGN | {8: "4xFDR"}, STORAGE, ([SLOW, NOTE, NOTE], ["oss01"])),
        (BY_DESIGN | {15: "4xHDR"}, STORAGE, ([SLOW, NOTE], ["login01"])),
        ({5: "2xHDR"}, {}, ([SLOW], ["node0005"])),
        ({5: "2xHDR", 6: "2xHDR"}, {}, ([NOTE], [])),
        ({5: "2xHDR", 20: "2xHDR"}, {}, ([SLOW, SLOW], [])),
        ({5: "1xHDR", 6: "1xHDR"}, {}, ([SLOW, SLOW], ["node0005", "node0006"])),
        ({5: "4xEDR"}, {5: "head"}, ([SLOW], [])),
        ({5: "4xEDR"}, {n: f"{chr(97 + n // 8)}{chr(97 + n % 8)}" for n in range(1, 65)}, ([SLOW], ["af"])),
        (dict.fromkeys(range(1, 64, 6), "1xHDR"), {}, ([SLOW], [])),
    ],
    ids=[
        "storage-and-login",
        "a-compute-host-at-their-rate",
        "one-slower-than-its-like",
        "one-of-two-logins",
        "alone",
        "a-split-cable",
        "two-apart",
        "one-lane",
        "a-host-with-no-like",
        "names-with-no-pattern",
        "eleven-at-one-lane",
    ],
)
def test_by_peers(tmp_path, rates, names, expected):
    assert outcome(as_file(tmp_path, rates, names)) == expected


def test_lanes_are_said_to_have_failed_only_where_nothing_else_explains_it(tmp_path):
    assert "failed" not in run("check", as_file(tmp_path, BY_DESIGN | {1: "2xHDR", 20: "2xHDR"}, STORAGE)).stdout
    assert "Lanes failed" in run("check", as_snapshot(tmp_path, {1: "1xHDR"})).stdout


@pytest.mark.parametrize("count, warnings, drained", [(0, 0, 0), (1, 1, 1), (10, 10, 10), (11, 1, 0), (64, 1, 0)])
def test_below_what_both_ends_support_is_a_warning_however_many_share_it(tmp_path, count, warnings, drained):
    slow = sorted(range(1, 65), key=lambda number: number % 8)[:count]
    found, hosts = outcome(as_snapshot(tmp_path, dict.fromkeys(slow, "2xHDR")))
    assert (found, len(hosts)) == ([SLOW] * warnings, drained)


@pytest.mark.parametrize(
    "rate, claim, expected",
    [
        ("2xHDR", {"supported": "1x 2x SDR EDR HDR"}, ([], [])),
        ("4xEDR", {"supported": "1x 4x SDR FDR EDR"}, ([], [])),
        ("4xFDR", {"supported": "1x 4x SDR FDR EDR"}, ([SLOW], ["node0005"])),
        ("4xEDR", {"enabled": "1x 2x 4x SDR EDR"}, ([NOTE], [])),
        ("1xEDR", {"enabled": "1x 2x 4x SDR EDR"}, ([SLOW], ["node0005"])),
        ("4xHDR", {"enabled": "1x 2x 4x SDR EDR"}, ([], [])),
        ("4xEDR", {"supported": ""}, ([SLOW], ["node0005"])),
    ],
)
def test_by_both_ends_also_after_saving_again(tmp_path, rate, claim, expected):
    path = as_snapshot(tmp_path, {5: rate}, claims={5: claim})
    assert run("topo", path, "--save", tmp_path / "again").returncode == 0
    assert outcome(path) == outcome(tmp_path / "again") == expected


def test_a_kind_of_host_that_may_have_slower_cables_is_not_drained(tmp_path):
    assert outcome(as_snapshot(tmp_path, BY_DESIGN, STORAGE)) == ([SLOW, SLOW], [])


def test_a_baseline_comes_before_what_the_ports_say(tmp_path):
    (tmp_path / "good").write_text(topology({}))
    capped = as_snapshot(tmp_path, {5: "4xEDR"}, claims={5: {"enabled": "4x EDR"}})
    (finding,) = check(capped, "--baseline", tmp_path / "good")["findings"]
    assert finding["severity"] == "warning" and "settings allow no more" in finding["action"]
    slow = as_snapshot(tmp_path, {5: "4xEDR"})
    assert outcome(slow, "--baseline", slow) == ([], [])


@pytest.mark.lab
def test_the_simulators_claims_are_not_believed_live_or_from_a_store(tmp_path):
    with ib_lab.fabric(tmp_path, topology(BY_DESIGN | {40: "2xHDR"}, STORAGE)) as lab:
        assert "Could be 12X" in lab.peer("iblinkinfo")
        assert blamed(check("--interval", 0, **lab.client)) == [("link-degraded", "leaf05:8 node0040:1")]
        assert run("record", "--store", "fabric.db", "--count", 2, "--interval", 1, **lab.client).returncode == 0
        assert run("topo", "--save", "saved", **lab.client).returncode == 0
    assert blamed(check(tmp_path / "fabric.db")) == [("link-degraded", "leaf05:8 node0040:1")]
    assert (tmp_path / "saved").read_text().count('"supported":"1x 2x 4x 8x 12x SDR DDR QDR FDR EDR HDR"') == 2 * 128


@pytest.mark.lab
def test_a_link_that_was_slow_all_along_is_found_after_another_is_pulled(tmp_path):
    with ib_lab.fabric(tmp_path, topology({40: "1xHDR"})) as lab:
        for change in ("Attached", 'Unlink "leaf02"[10]'):
            lab.console(change)
            lab.sweep()
            assert run("record", "--store", "fabric.db", "--count", 2, "--interval", 1, **lab.client).returncode == 0
    assert [kind for kind, *_ in blamed(check(tmp_path / "fabric.db"))] == ["link-degraded", "link-missing"]

"""Reboots, power saving and repairs in a recorded fabric: which are faults, and who is drained."""

import pytest

from fabric_model import blamed
from site_model import Site, rails, written
from store_model import at, make_store
from tool import check, findings, run

TRAFFIC = {"port_rcv_packets": 1000}


class Recording:
    """A site's sweeps, ten seconds apart. `off` names the nodes, and the ports of switches, that have no link."""

    def __init__(self, folder, site):
        self.folder, self.site, self.steps, self.time = folder, site, [], 0
        self.wait(60)

    def wait(self, seconds, off=(), rise=None, set=None, interval=10):
        view = self.folder / f"{len(self.steps)}.txt"
        view.write_text(self.site.topology(off))
        sweeps = seconds // interval
        step = {"fabric": [view], "set": set or {}, "rise": {"*": TRAFFIC, **(rise or {})}}
        self.steps.append({**step, "sweeps": sweeps, "interval": interval})
        self.time += sweeps * interval
        return self

    def count(self, counts):
        return self.wait(10, rise=counts)

    def arguments(self, *more):
        store = self.folder / f"{len(self.steps)}.db"
        return [store if store.exists() else make_store(store, *self.steps), "--at", at(self.time - 5), *more]

    def check(self, *more):
        return check(*self.arguments(*more))

    def drained(self, *more):
        return run("check", *self.arguments("--format", "drain", *more)).stdout.split()


@pytest.fixture
def one_rail(tmp_path):
    return Recording(tmp_path, rails(count=1, size=8))


@pytest.fixture
def four_rails(tmp_path):
    return Recording(tmp_path, rails(count=4, size=8))


def adapters(host, count=4):
    return [f"{host} mlx5_{rail}" for rail in range(count)]


def certainties(verdict):
    return [each["certainty"] for each in verdict["findings"] if each["severity"] != "info"]


# The two ends of gpu02's first link, and of an uplink.
NEAR, FAR = "leaf0r0[3]", "gpu02 mlx5_0[1]"
UPLINK = "leaf0r0[9]"
FALL = {NEAR: {"link_downed": 1}, FAR: {"link_downed": 1}}


def test_a_host_that_goes_away_whole_is_a_warning_and_a_lost_rail_is_its_own_fault(four_rails):
    four_rails.wait(60, off=[*adapters("gpu02"), "gpu05 mlx5_1"])
    verdict = four_rails.check()
    assert [(each["severity"], each["hosts"]) for each in verdict["findings"]] == [
        ("critical", ["gpu05"]),
        ("warning", ["gpu02"]),
    ]
    assert "replace" not in verdict["findings"][1]["action"] and four_rails.drained() == ["gpu05"]
    expected = ["--expect-down", "GPU[02,05].example.org"]
    assert findings(four_rails.check(*expected)) == ["critical link-missing", "info link-missing"]
    assert four_rails.drained(*expected) == ["gpu05"]


@pytest.mark.parametrize("text", ["gpu[00-11]", '\ufeff# off\r\nNODELIST\r\n"gpu[00-05]";gpu06\r\n\r\ngpu[07-11],\r\n'])
def test_one_host_too_many_is_not_hidden_among_those_that_may_be_off(one_rail, tmp_path, text):
    hosts = [f"gpu{number:02} mlx5_0" for number in range(1, 13)]
    expected = ["--expect-down", f"@{written(tmp_path, text)}"]
    assert one_rail.wait(30, off=hosts[:-1]).check(*expected)["status"] == "ok"
    assert blamed(one_rail.wait(30, off=hosts).check(*expected)) == [("link-missing", "gpu12:1 leaf1r0:5")]
    assert findings(one_rail.check()) == ["warning link-missing"] and one_rail.drained() == []


def test_the_list_of_hosts_that_may_be_off_can_be_empty_but_not_wrong(one_rail, tmp_path):
    for empty in ("", f"@{written(tmp_path, '')}"):
        assert one_rail.check("--expect-down", empty)["status"] == "ok"
    for wrong, cause in (
        (f"@{tmp_path}/absent", "absent: "),
        (f"@{written(tmp_path, 'gpu1' + chr(10) + 'gpu[2')}", "line 2: a '[' has no ']'"),
        (f"{tmp_path}/file", "for a file, write '@"),
    ):
        result = run("check", *one_rail.arguments("--expect-down", wrong))
        assert result.returncode == 3 and cause in result.stderr


def test_power_saving_does_not_push_a_lost_cable_out_of_memory(tmp_path):
    recording, off = Recording(tmp_path, rails(count=1, size=24)), ["leaf0r0[25]"]
    recording.wait(10, off=off)
    for number in range(1, 45):
        off.append(f"gpu{number:02} mlx5_0")
        recording.wait(10, off=off)
    verdict = recording.check("--expect-down", "gpu[01-44]")
    assert blamed(verdict) == [("link-missing", "leaf0r0:25 spine0:1")]
    assert "44 hosts are off" in verdict["findings"][1]["summary"]


@pytest.mark.parametrize(
    "seconds, restarts, kind", [(10, 4, "info restart"), (20, 5, "info restart"), (10, 5, "warning link-flapping")]
)
def test_a_lone_link_that_is_often_gone_for_too_short_a_time_flaps(one_rail, seconds, restarts, kind):
    for _ in range(restarts):
        one_rail.wait(seconds, off=["gpu02 mlx5_0"]).wait(30)
    assert findings(one_rail.check()) == [kind] and "confirmed" not in certainties(one_rail.check())


def test_many_power_cycles_with_their_errors_and_bounces_are_a_note(one_rail):
    for _ in range(8):
        one_rail.count({NEAR: {"symbol_error": 300}}).wait(120, off=["gpu02 mlx5_0"])
        noise = {NEAR: {"link_downed": 1, "symbol_error": 50, "port_xmit_discards": 900}}
        one_rail.wait(10, rise=noise, set={FAR: {"port_rcv_packets": 0, "link_downed": 0}})
        assert one_rail.check()["status"] == "ok"
        one_rail.wait(120).count(FALL).wait(300)
    verdict = one_rail.check()
    assert verdict["status"] == "ok" and verdict["findings"][0]["summary"] == "gpu02 restarted 8 times"
    assert one_rail.check("--since", at(0))["status"] == "ok"


@pytest.mark.parametrize(
    "count, certainty, drained", [(1, "one-of", []), (2, "likely", ["gpu02"]), (3, "confirmed", ["gpu02"])]
)
def test_a_link_that_falls_between_sweeps(one_rail, count, certainty, drained):
    for _ in range(count):
        one_rail.wait(60).count(FALL)
    assert findings(one_rail.check()) == ["warning link-flapping"]
    assert certainties(one_rail.check()) == [certainty] and one_rail.drained() == drained


def test_a_flapping_link_that_a_sweep_catches_down_keeps_its_id(one_rail):
    (flapping,) = one_rail.wait(60, rise=FALL).check()["findings"]
    assert [each["id"] for each in one_rail.wait(10, off=[NEAR]).check()["findings"]] == [flapping["id"]]
    assert findings(one_rail.wait(20, off=[NEAR]).check()) == ["warning link-missing"]


@pytest.mark.parametrize("trouble", [{"off": [NEAR]}, {"rise": {NEAR: {"symbol_error": 500}}}], ids=["lost", "errors"])
def test_one_sweep_may_have_caught_the_start_of_a_shutdown(four_rails, trouble):
    assert four_rails.wait(10, **trouble).drained() == [] and four_rails.check()["status"] != "ok"
    assert four_rails.wait(10, **trouble).drained() == ["gpu02"]


def test_two_falls_that_are_hours_apart_are_no_flapping(one_rail):
    assert one_rail.count(FALL).wait(7200, interval=300).count(FALL).wait(60).check()["status"] == "ok"


def test_one_rail_that_falls_more_often_than_its_host_restarts_is_at_fault(four_rails):
    every_rail = {f"leaf0r{rail}[3]": {"link_downed": 1} for rail in range(4)}
    assert findings(four_rails.count(every_rail).check()) == ["info restart"]
    four_rails.wait(1800, interval=60).count({**every_rail, NEAR: {"link_downed": 9}})
    assert blamed(four_rails.check()) == [("link-flapping", "gpu02:1 leaf0r0:3")]


def test_adapters_that_keep_falling_together_are_the_hosts_fault(four_rails):
    for count in range(1, 5):
        four_rails.wait(30).count({f"leaf0r{rail}[3]": {"link_downed": 1} for rail in range(4)})
        if count >= 3:
            assert (four_rails.drained(), blamed(four_rails.check())) == (
                (["gpu02"], [("link-flapping",)]) if count == 4 else ([], [])
            )


def test_a_host_is_not_drained_while_its_rails_come_back_one_by_one(four_rails):
    four_rails.wait(120, off=adapters("gpu02")).wait(60, off=adapters("gpu02")[3:])
    assert four_rails.drained() == []
    assert four_rails.wait(120, off=adapters("gpu02")[3:]).drained() == ["gpu02"]


def test_a_switch_that_restarts_condemns_no_cable(four_rails):
    for count in range(1, 4):
        four_rails.wait(120, off=["leaf0r0"])
        assert findings(four_rails.check())[0] == "critical link-missing" and four_rails.drained() == []
        assert four_rails.wait(10, off=[NEAR, UPLINK]).drained() == []
        noise = {"link_downed": 1, "symbol_error": 80, "port_xmit_discards": 900}
        verdict = four_rails.count({FAR: noise, "spine0[1]": noise, "leaf1r2[10]": {"port_xmit_discards": 50}}).check()
        assert findings(verdict)[0] == ("warning restart" if count == 3 else "info restart")
        assert [each for each in blamed(verdict) if each != ("restart",)] == [] and four_rails.drained() == []
        four_rails.wait(300)


def test_a_host_that_restarts_while_one_of_its_switches_does(tmp_path):
    recording = Recording(tmp_path, rails(count=2, size=8)).wait(30, off=["leaf0r1"])
    for _ in range(2):
        recording.wait(30, off=["leaf0r1"]).wait(10, off=["leaf0r1"], rise=FALL)
    assert findings(recording.wait(30).check()) == ["info restart", "info restart"]


def test_quick_restarts_between_slow_sweeps_are_no_flapping_while_the_host_is_off(one_rail):
    for _ in range(3):
        one_rail.wait(60, rise={NEAR: {"link_downed": 2}}, set={FAR: {"port_rcv_packets": 0}}, interval=60)
        one_rail.wait(120, interval=60)
    assert findings(one_rail.wait(60, off=[NEAR], interval=60).check()) == ["warning link-missing"]


def test_a_rack_that_is_switched_off_is_no_restart_of_its_leaf(tmp_path):
    site = Site().join([f"gpu{n:02} mlx5_0" for n in range(12)], ["leaf"]).join(["leaf", "other"], ["spine0", "spine1"])
    recording = Recording(tmp_path, site).wait(120, off=[f"gpu{n:02} mlx5_0" for n in range(12)]).wait(30)
    assert [each["summary"][:18] for each in recording.check()["findings"]] == ["12 hosts restarted"]


@pytest.mark.parametrize(
    "off, job, found",
    [
        (["leaf0r0"], "gpu[00-03]", ["critical restart"]),
        (["leaf0r0"], "gpu[08-11]", []),
        (["gpu02 mlx5_0"], "gpu[00-03]", ["warning restart"]),
        (["gpu02 mlx5_0"], "gpu[04-07]", []),
    ],
)
def test_a_restart_counts_for_the_job_that_it_struck(one_rail, off, job, found):
    question = ["--since", at(0), "--nodelist", job]
    assert findings(one_rail.wait(120, off=off).wait(60).check(*question)) == found
    assert one_rail.drained(*question) == []


@pytest.mark.parametrize("trouble", [{NEAR: {"symbol_error": 500}}, FALL], ids=["errors", "flapping"])
def test_a_repaired_cable_clears_promptly_and_stays_cleared(one_rail, trouble):
    one_rail.wait(80, rise=trouble)
    assert one_rail.drained() == ["gpu02"]
    one_rail.wait(30, off=[NEAR]).count({**FALL, NEAR: {"link_downed": 1, "symbol_error": 50}})
    # One stray error must not bring the old ones back.
    one_rail.wait(40).count({NEAR: {"symbol_error": 1}}).wait(20)
    for seconds in (0, 600, 3000, 4000):
        assert one_rail.wait(seconds, interval=100).check()["status"] == "ok"
    assert one_rail.drained("--since", at(0)) == []
    kind = "link-flapping" if trouble is FALL else "link-errors"
    assert findings(one_rail.check("--since", at(0))) == [f"warning {kind}"]
    assert one_rail.wait(40, rise=trouble).drained() == ["gpu02"]


def test_a_link_that_only_fell_between_two_sweeps_was_not_repaired(one_rail):
    one_rail.wait(80, rise={NEAR: {"symbol_error": 500}}).count(FALL)
    assert findings(one_rail.check()) == ["warning link-errors"] and one_rail.wait(840).drained() == ["gpu02"]
    assert one_rail.wait(70).check()["status"] == "ok"


@pytest.mark.parametrize("trouble", [{NEAR: {"symbol_error": 500}}, FALL], ids=["errors", "flapping"])
def test_a_restart_clears_a_fault_only_after_three_of_its_pauses(one_rail, trouble):
    for _ in range(6):
        one_rail.wait(110).count(trouble)
    one_rail.wait(20).wait(60, off=["leaf0r0"])
    assert one_rail.wait(340).drained() == ["gpu02"] and one_rail.wait(40).check()["status"] == "ok"


@pytest.mark.parametrize("outages, found", [(3, "info link-flapping"), (4, "warning link-flapping")])
def test_a_rail_that_is_out_more_often_than_a_repair_needs(four_rails, outages, found):
    for _ in range(outages):
        four_rails.wait(30, off=[NEAR]).wait(60)
    assert findings(four_rails.check()) == [found]


def test_the_drivers_bounce_at_each_of_many_boots_is_no_flapping(four_rails):
    for _ in range(6):
        four_rails.wait(60, off=adapters("gpu02")).wait(60)
        four_rails.count({f"leaf0r{rail}[3]": {"link_downed": 1} for rail in range(4)}).wait(60)
    assert findings(four_rails.check()) == ["info restart"]


def test_a_link_that_boots_at_sdr_gets_time_for_its_driver(one_rail):
    one_rail.wait(60, off=["gpu02 mlx5_0"])
    for node, port in (("leaf0r0", 2), ("gpu02 mlx5_0", 0)):
        one_rail.site.peers[node][port] = (*one_rail.site.peers[node][port][:2], "4xSDR")
    assert one_rail.wait(840).drained() == [] and certainties(one_rail.check()) == ["likely"]
    assert one_rail.wait(120).drained() == ["gpu02"]


def test_a_host_with_fewer_links_than_its_like_needs_no_baseline(four_rails, tmp_path):
    off = adapters("gpu02")[2:]
    verdict = four_rails.wait(26 * 3600, off=off, interval=3600).wait(30, off=off).check()
    assert findings(verdict) == ["warning link-missing"] and verdict["findings"][0]["hosts"] == ["gpu02"]
    assert four_rails.drained() == []
    assert four_rails.check("--baseline", written(tmp_path, four_rails.site.topology(off)))["status"] == "ok"


def test_a_jobs_host_is_meant_to_be_on_whatever_may_be_off_now(one_rail):
    question = ["--since", at(0), "--nodelist", "gpu[00-03]", "--expect-down", "gpu02"]
    assert findings(one_rail.wait(60, off=["gpu02 mlx5_0"]).check(*question)) == ["warning link-missing"]


def test_errors_on_most_cables_of_a_switch_are_one_finding(one_rail):
    for count, found in ((4, 4), (5, 1)):
        one_rail.wait(30, rise={f"leaf0r0[{port + 1}]": {"symbol_error": 50} for port in range(count)})
        assert findings(one_rail.check()) == ["warning link-errors"] * found
    assert one_rail.drained() == []


def test_errors_that_only_paused_keep_a_host_drained_for_a_while(one_rail):
    one_rail.wait(40, rise={NEAR: {"symbol_error": 500}})
    assert one_rail.wait(840, interval=60).drained() == ["gpu02"]
    assert one_rail.wait(180, interval=60).drained() == [] and findings(one_rail.check()) == ["warning link-errors"]


def test_a_store_that_has_stopped_drains_nobody(one_rail):
    store = one_rail.wait(40, rise={NEAR: {"symbol_error": 500}}).arguments()[0]
    result = run("check", store, "--format", "drain")
    assert result.stdout == "" and "does not show whether it is still there" in result.stderr


def test_discards_are_excused_only_around_an_outage(one_rail):
    discards = {"leaf1r0[2]": {"port_xmit_discards": 50}}
    assert one_rail.wait(20, off=[UPLINK]).wait(40).count(discards).check()["status"] == "ok"
    assert findings(one_rail.wait(40).count(discards).check())[0] == "warning packet-loss"
    assert one_rail.drained() == []
    # A neighbour's restart explains nothing at a port whose own link stayed up.
    assert findings(one_rail.wait(30, off=["gpu10 mlx5_0"]).count(discards).check())[0] == "warning packet-loss"

"""A simulated fabric under the real OpenSM, with the infiniband-diags as the judge."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess

import pytest

import ib_lab
from fabric_model import blamed
from tool import FABSCOPE, check, findings, run, validate, wait_until

pytestmark = pytest.mark.lab

# 16 leaves with 8 hosts each on ports 1 to 8, and port 8 + n of each cabled to spine n.
TREE = ib_lab.fat_tree(128, "--radix", 16)


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    with ib_lab.fabric(tmp_path_factory.mktemp("healthy"), TREE) as lab:
        assert run("topo", "--save", "good.fabric", **lab.client).returncode == 0
        yield lab


@contextlib.contextmanager
def waiting(lab, *arguments):
    """Runs fabscope as far as the wait between its two sweeps, which it announces on a terminal."""
    leader, follower = os.openpty()
    with subprocess.Popen([FABSCOPE, *arguments], stdout=subprocess.PIPE, stderr=follower, **lab.client) as process:
        os.close(follower)
        said = b""
        while b"watching" not in said:
            said += os.read(leader, 4096)
        yield process
    os.close(leader)


def watched(lab, *arguments, rising=()):
    """Gives fabscope's output, having raised counters between its sweeps."""
    with waiting(lab, *arguments, "--interval", "1") as process:
        process.send_signal(signal.SIGSTOP)
        try:
            lab.console("Attached", *rising)
        finally:
            process.send_signal(signal.SIGCONT)
        return process.communicate(timeout=60)[0]


def live_check(lab, *arguments, rising=()):
    return validate(json.loads(watched(lab, "check", "--json", *arguments, rising=rising)), "check")


def counter(node, port, name, value):
    return f'PerformanceSet "{node}"[{port}] PortCounters.{name}={value}'


def records(text):
    return sorted(record.strip() for record in re.sub(r"# Topology file.*", "", text).split("\n\n"))


def route(lab, *arguments):
    return validate(json.loads(run("route", "--json", *arguments, **lab.client).stdout), "route")


def assert_routes_as_ibtracert(lab, pairs, *files):
    for source, target in pairs:
        traced = re.findall(r"^\[(\d+)\] -> .*\[(\d+)\] lid .*\"(.*)\"", lab.peer("ibtracert", source, target), re.M)
        hops = route(lab, *files, "--from", source, "--to", target)["hops"]
        assert traced and traced == [
            (str(a["port"]), str(b["port"]), b["node"]) for a, b in (hop["ends"] for hop in hops)
        ]


def test_topo_equals_ibnetdiscover(healthy):
    assert records(run("topo", "--format", "ibnetdiscover", **healthy.client).stdout) == records(
        healthy.peer("ibnetdiscover")
    )


def test_two_port_hosts_routers_every_rate_and_lmc(tmp_path):
    rates = ["1xSDR", "4xDDR", "8xQDR", "4xFDR10", "12xFDR", "4xEDR", "2xHDR"]
    degraded = [word for port, rate in enumerate(rates, 2) for word in ("--degrade", f"leaf01:{port}={rate}")]
    topology = ib_lab.fat_tree(22, "--radix", 16, *degraded)
    leaf = 'Switch\t16 "leaf03"'
    start = topology.index("\n", topology.index(leaf)) + 1
    topology = topology[:start] + '[7]\t"twin"[1]\n[8]\t"twin"[2]\n' + topology[start:]
    topology += 'Ca\t2 "twin"\n[1]\t"leaf03"[7]\n[2]\t"leaf03"[8]\n\n'
    topology = topology.replace("caguid=0x2c90300000160\nCa\t1", "rtguid=0x2c90300000160\nRt\t1")
    with ib_lab.fabric(tmp_path, topology, "--lmc 2") as lab:
        theirs = lab.peer("ibnetdiscover")
        assert all(word in theirs for word in [*rates, "Rt\t", "lmc 2"])
        assert records(run("topo", "--format", "ibnetdiscover", **lab.client).stdout) == records(theirs)
        lids = {node["name"]: node["lid"] for node in json.loads(run("topo", "--json", **lab.client).stdout)["nodes"]}
        assert_routes_as_ibtracert(lab, [(lids["node0001 mlx5_0"], lids["node0012 mlx5_0"] + n) for n in range(4)])
        ambiguous = run("route", "--to", "twin", **lab.client)
        assert ambiguous.returncode == 2 and "'twin:1', 'twin:2'" in ambiguous.stderr
        assert route(lab, "--to", "twin:2")["hops"][-1]["ends"][0]["port"] == 8


def test_route_equals_ibtracert_live_and_from_each_kind_of_file(healthy):
    pick = random.Random(1)
    pairs = [pick.sample(range(1, 153), 2) for _ in range(6)]
    assert_routes_as_ibtracert(healthy, pairs)
    for name, command in {
        "t": ["ibnetdiscover"],
        "p": ["ibnetdiscover", "-p"],
        "r": ["dump_fts"],
        "n": ["dump_fts", "-n"],
    }.items():
        (healthy.folder / name).write_text(healthy.peer(*command))
    for files in (["good.fabric"], ["t", "r"], ["n", "p"]):
        assert_routes_as_ibtracert(healthy, pairs[:2], *files)


def test_the_pairs_on_an_uplink(healthy):
    crossing = route(healthy, "--through", "leaf02:10")
    # Eight hosts send to one host of each of 15 leaves, and one host hears from 120.
    assert crossing["pair_count"] == len(crossing["pairs"]) == 240
    assert crossing == route(healthy, "good.fabric", "--through", "spine02[2]")
    for pair in crossing["pairs"][::80]:
        lids = [int(pair[end][4:]) for end in ("from", "to")]
        assert re.search(r"\[10\] -> switch.*spine02|\[10\] lid.*leaf02", healthy.peer("ibtracert", *lids))


def test_counters_equal_perfquery_and_are_never_cleared(tmp_path):
    names = {
        "SymbolErrorCounter": "symbol_error",
        "LinkErrorRecoveryCounter": "link_error_recovery",
        "LinkDownedCounter": "link_downed",
        "PortRcvErrors": "port_rcv_errors",
        "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
        "PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors",
        "PortXmitDiscards": "port_xmit_discards",
        "PortXmitConstraintErrors": "port_xmit_constraint_errors",
        "PortRcvConstraintErrors": "port_rcv_constraint_errors",
        "LocalLinkIntegrityErrors": "local_link_integrity_errors",
        "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
        "VL15Dropped": "VL15_dropped",
        "PortXmitWait": "port_xmit_wait",
    }
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as lab:
        for node, port in (("leaf03", 2), ("node0005", 1)):
            lab.console(*(counter(node, port, name, value) for value, name in enumerate(names, 1)))
            lab.console(f'PerformanceSet "{node}"[{port}] PortCountersExtended.PortXmitData={5 << 40}')
        lines = [json.loads(line) for line in run("topo", "--save", "-", **lab.client).stdout.splitlines()]
        for description, lid, port in (("MF0;leaf03:MQM8700/U1", 19, 2), ("node0005 mlx5_0", 5, 1)):
            ours = next(line for line in lines if line.get("description") == description)["ports"][port]["counters"]
            theirs = dict(
                re.findall(
                    r"(\w+):\.*(\d+)$", lab.peer("perfquery", lid, port) + lab.peer("perfquery", "-x", lid, port), re.M
                )
            )
            assert [ours[key] for key in names.values()] == [int(theirs[name]) for name in names] == list(range(1, 14))
            # Each query is itself a packet of 72 words.
            assert (
                5 << 42 <= ours["port_xmit_bytes"] <= 4 * int(theirs["PortXmitData"]) < ours["port_xmit_bytes"] + 10_000
            )
            assert 0 <= int(theirs["PortRcvPkts"]) - ours["port_rcv_packets"] < 30


def test_a_healthy_fabric_gives_nothing(healthy):
    verdict = live_check(healthy, "--baseline", "good.fabric")
    assert (verdict["status"], verdict["findings"], verdict["coverage"]["skipped"]) == ("ok", [], [])
    assert verdict["coverage"]["examined"]["routes"] == 128 * 127


@pytest.mark.parametrize("engine", ["minhop", "ftree"])
def test_three_healthy_levels_give_no_warning(tmp_path, engine):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(432, "--radix", 12), f"-R {engine}") as lab:
        assert check("--interval", "0.01", **lab.client)["status"] == "ok"


def back_pressure():
    """node0009 is slow. Its packets come through spine01, from six leaves."""
    victims = [("spine01", 2), *((f"leaf{leaf:02}", 9) for leaf in (1, 8, 13, 14, 15, 16))]
    return [counter(node, port, "PortXmitWait", 900_000_000) for node, port in [*victims, ("leaf02", 1)]]


# What is done before the check, what rises during it, and what must be found.
FAULTS = {
    "errors": ([], [counter("leaf12", 13, "SymbolErrorCounter", 400)], ("link-errors", "leaf12:13 spine05:12")),
    "flap": (
        [],
        [counter("leaf04", 2, "LinkDownedCounter", 3), counter("node0026", 1, "LinkDownedCounter", 3)],
        ("link-flapping", "leaf04:2 node0026:1"),
    ),
    "narrow": ([], [], ("link-degraded", "leaf03:12 spine04:3")),
    "missing": (['Unlink "leaf05"[10]'], [], ("link-missing", "leaf05:10 spine02:5")),
    "unplugged host": (['Unlink "leaf11"[8]'], [], ("link-missing", "leaf11:8 node0088:1")),
    "swap": (
        [
            'Unlink "leaf06"[11]',
            'Unlink "leaf07"[12]',
            'Link "leaf06"[11] "spine04"[7]',
            'Link "leaf07"[12] "spine03"[6]',
        ],
        [],
        ("cables-swapped", "leaf06:11 spine04:7", "leaf07:12 spine03:6"),
    ),
    "dead switch": (
        ['Unlink "leaf09"'],
        [],
        ("link-missing", *sorted(f"leaf09:{8 + n} spine0{n}:9" for n in range(1, 9))),
    ),
    "slow host": ([], back_pressure(), ("congestion", "leaf02:1 node0009:1")),
    "saturated": (
        [counter("leaf10", 3, "SymbolErrorCounter", 65535)],
        [],
        ("counter-saturated", "leaf10:3 node0075:1"),
    ),
}
STALE = counter("leaf11", 3, "SymbolErrorCounter", 5000)


@contextlib.contextmanager
def broken(folder, names):
    narrow = ["--degrade", "leaf03:12=1xHDR"] if "narrow" in names else []
    with ib_lab.fabric(folder, ib_lab.fat_tree(128, "--radix", 16, *narrow)) as lab:
        lab.console(STALE, *(command for name in names for command in FAULTS[name][0]))
        lab.sweep()
        yield lab, [command for name in names for command in FAULTS[name][1]]


@pytest.mark.parametrize(
    "names", [[], *([name] for name in FAULTS), list(FAULTS)], ids=lambda names: "+".join(names) or "stale"
)
def test_each_fault_is_one_finding_on_the_right_cable(healthy, tmp_path, names):
    with broken(tmp_path, names) as (lab, rising):
        verdict = live_check(lab, "--baseline", healthy.folder / "good.fabric", rising=rising)
    assert blamed(verdict) == sorted(FAULTS[name][2] for name in names)
    # 65,535 symbol errors are over a tenth of the limit, even if they took a year.
    notes = ["link-errors/old", *(["link-wear/ranking"] if "saturated" in names else [])]
    assert [each["id"] for each in verdict["findings"] if each["severity"] == "info"] == notes
    assert all(
        each["host_pairs"] > 0 and each["evidence"] for each in verdict["findings"] if each["severity"] != "info"
    )


def test_a_snapshot_gives_the_findings_of_the_live_fabric(healthy, tmp_path):
    with broken(tmp_path, FAULTS) as (lab, rising):
        watched(lab, "topo", "--save", "bad.fabric", rising=rising)
    verdict = check(tmp_path / "bad.fabric", "--baseline", healthy.folder / "good.fabric")
    assert blamed(verdict) == sorted(fault[2] for fault in FAULTS.values())
    congestion = next(each for each in verdict["findings"] if each["kind"] == "congestion")
    assert (congestion["hosts"], len(congestion["evidence"])) == (["node0009"], 8)


def test_the_command_that_is_offered_resets_only_the_saturated_counter(tmp_path):
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(8, "--radix", 4)) as lab:
        lab.console(
            counter("leaf02", 3, "LinkDownedCounter", 255),
            counter("leaf02", 3, "PortXmitWait", 2**32 - 1),
            counter("leaf02", 3, "PortRcvErrors", 7),
        )
        finding = check("--interval", 0, **lab.client)["findings"][0]
        lab.peer(*finding["evidence"][0]["values"]["reset_command"].split())
        assert findings(check("--interval", 0, **lab.client)) == ["info link-errors"]


def test_a_switch_that_drops_a_fifth_of_the_mads_loses_nothing(healthy, tmp_path):
    whole = records(healthy.peer("ibnetdiscover"))
    with ib_lab.fabric(tmp_path, TREE) as lab:
        lab.console('Error "leaf04" 20', 'Error "spine01" 20')
        # The drops are random. With the default of 3 retries, about one discovery in 75 loses every try of some MAD.
        for _ in range(5):
            result = run("topo", "--format", "ibnetdiscover", "--retries", 12, **lab.client)
            assert (result.returncode, records(result.stdout)) == (0, whole)
        lab.console('Error "leaf04" 90')
        result = run("topo", "--format", "ibnetdiscover", "--retries", 0, **lab.client)
        assert result.returncode == 1 and "no reply" in result.stderr


def test_what_does_not_answer_is_named_and_never_ok(healthy, tmp_path):
    with ib_lab.fabric(tmp_path, TREE) as lab:
        lab.console('Error "node0005"[1] 100 18')
        verdict = check("--interval", 0, **lab.client)
        assert [(node["host"], node["subject"]) for node in verdict["coverage"]["silent"]] == [("node0005", "counters")]
        assert blamed(verdict) == [("no-response", "leaf01:5 node0005:1")]
        (tmp_path / "known").write_text(f"{verdict['findings'][0]['id']} 2099-01-01 waiting for a reboot")
        assert check("--interval", 0, "--ignore", "known", **lab.client)["status"] == "unknown"

        lab.console('Error "node0005"[1] 0 0', 'Error "leaf16" 100')
        verdict = check("--interval", 0, "--baseline", healthy.folder / "good.fabric", **lab.client)
        assert [kind for kind, *_ in blamed(verdict)] == ["no-response"]
        assert {node["name"] for node in verdict["coverage"]["silent"]} == {"leaf16"}


def test_a_cable_that_is_pulled_between_the_sweeps_is_missing(tmp_path):
    with ib_lab.fabric(tmp_path, TREE) as lab:
        verdict = live_check(lab, rising=['Unlink "leaf11"[8]'])
    assert blamed(verdict) == [("link-missing", "leaf11:8 node0088:1")]


def test_hosts_behind_a_cable_that_passes_nothing_are_its_evidence(healthy, tmp_path):
    with ib_lab.fabric(tmp_path, TREE) as lab:
        lab.console('Error "spine02"[1] 100')
        verdict = check("--interval", 0, "--baseline", healthy.folder / "good.fabric", **lab.client)
    assert [cables for _, *cables in blamed(verdict)] == [["leaf01:10 spine02:1"]]


def test_a_dead_subnet_manager_and_the_routes_that_it_leaves_broken(tmp_path):
    with ib_lab.fabric(tmp_path, TREE) as lab:
        os.kill(int(lab.client["env"]["IB_SIM_SM_PID"]), signal.SIGTERM)
        wait_until(lambda: "IsSM" not in lab.peer("smpquery", "-D", "portinfo", 0, 1), "the manager to go")
        assert findings(check("--interval", 0, **lab.client)) == ["critical subnet-manager"]
        lab.console('Unlink "leaf05"[10]')
        assert "critical route-broken" in findings(check("--interval", 0, **lab.client))


def test_a_port_can_be_chosen_and_ctrl_c_gives_what_was_gathered(healthy):
    assert run("topo", "--device", "ibsim0:1", "--device", "ibsim0", **healthy.client).stdout.startswith("128 hosts")
    wrong = run("topo", "--device", "mlx5_9", **healthy.client)
    assert wrong.returncode == 1 and "there is no port mlx5_9; this machine has ibsim0:1" in wrong.stderr

    with waiting(healthy, "check", "--json", "--interval", "1h") as process:
        process.send_signal(signal.SIGINT)
        verdict = json.loads(process.communicate(timeout=30)[0])
    assert (verdict["status"], verdict["coverage"]["examined"]["hosts"]) == ("unknown", 128)

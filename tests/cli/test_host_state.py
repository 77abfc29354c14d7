"""A host over time: what its counters show, what the state file remembers, and that a store agrees with it."""

import os
import shutil
import subprocess
import time

import pytest

from host_model import Host, faults, link, notes, pcie, skipped, write
from store_model import epoch
from test_record import sql
from tool import FABSCOPE, check, run, wait_until

PACKETS = 2 * 10**9
# The five minutes between two checks.
SPAN_US = 300 * 10**6


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.fixture
def port(host):
    """One of four RoCE rails, which have carried traffic and been checked once."""
    rails = host.rails(4, ethernet=True, packets=10**9)
    rails[0].port.count(link_down_events_phy=0)
    host.adapters = rails
    assert host.check()["status"] == "ok"
    return rails[0].port


def after(host, port, **increases):
    """The verdict five minutes on, with counters that the port did not have before starting from 0."""
    port.count(**dict.fromkeys(increases, 0))
    host.check(minutes=0)
    port.count(**increases)
    return host.check()


@pytest.mark.parametrize(
    "counter, passes, fails, expected, drained",
    [
        ("symbol_error", 2, 3, "warning confirmed link-errors", True),
        ("link_error_recovery", 1, 2, "warning confirmed link-errors", True),
        ("link_down_events_phy", 1, 2, "warning one-of link-flapping", False),
        ("rx_icrc_encapsulated", 9, 10, "warning likely corruption", False),
        ("local_ack_timeout_err", 49, 51, "warning likely packet-loss", False),
        ("packet_seq_err", 19_999, 20_001, "warning likely packet-loss", False),
        ("req_transport_retries_exceeded", 0, 1, "warning one-of peer-silent", False),
        ("out_of_buffer", 199_000, 201_000, "warning likely receiver-not-ready", False),
        ("rp_cnp_handled", 0.099 * PACKETS, 0.101 * PACKETS, "warning likely congestion", False),
        ("np_ecn_marked_roce_packets", 0.24 * PACKETS, 0.26 * PACKETS, "warning likely congestion", False),
        ("rx_prio3_pause_duration", 0.049 * SPAN_US, 0.052 * SPAN_US, "warning confirmed congestion", False),
        ("tx_global_pause_duration", 0.049 * SPAN_US, 0.052 * SPAN_US, "warning likely congestion", False),
        ("tx_pause_storm_warning_events", 0, 1, "warning one-of pause-storm", False),
        ("tx_pause_storm_error_events", 0, 1, "critical confirmed pause-storm", True),
        # Broadcom, Intel, EFA and Omni-Path
        ("rx_out_of_buffer", 199_000, 201_000, "warning likely receiver-not-ready", False),
        ("pfc_pri3_rx_duration_us", 10**7, 0.97 * SPAN_US, "warning confirmed pause-storm", False),
        ("to_retransmits", 49, 51, "warning likely packet-loss", False),
        ("cnpHandled", 10, 0.2 * PACKETS, "warning likely congestion", False),
        ("retrans_pkts", 0.009 * PACKETS, 0.011 * PACKETS, "warning likely packet-loss", False),
        ("RcTimeOut", 49, 51, "warning likely packet-loss", False),
    ],
)
def test_each_limit_from_both_sides(host, port, counter, passes, fails, expected, drained):
    assert after(host, port, port_rcv_packets=PACKETS, **{counter: passes})["status"] == "ok"
    host.state.unlink()
    assert faults(after(host, port, port_rcv_packets=PACKETS, **{counter: fails})) == [f"{expected} mlx5_0:1"]
    assert host.is_drained() == drained


@pytest.mark.parametrize("share, expected", [(0.49, "congestion"), (0.52, "pause-storm")])
def test_a_host_that_pauses_its_switch_for_half_the_time_is_drained(host, port, share, expected):
    verdict = after(host, port, tx_prio3_pause_duration=share * SPAN_US)
    assert faults(verdict) == [f"warning likely {expected} mlx5_0:1"] and host.is_drained() == (share > 0.5)


@pytest.mark.parametrize("counter", ["rx_discards_phy", "rx_roce_discards"])
@pytest.mark.parametrize("share, warns, drained", [(9e-5, 0, 0), (11e-5, 1, 0), (0.009, 1, 0), (0.011, 1, 1)])
def test_an_adapters_own_discards_are_set_against_all_its_packets(host, port, counter, share, warns, drained):
    verdict = after(host, port, port_rcv_packets=1000, rx_packets_phy=PACKETS, **{counter: share * PACKETS})
    assert faults(verdict) == ["warning likely packet-loss mlx5_0:1/discards"] * warns and host.is_drained() == drained


@pytest.mark.parametrize("share, expected", [(0.009, []), (0.011, ["congestion"])])
def test_waiting_and_notices_are_notes_from_one_percent(host, port, share, expected):
    assert notes(after(host, port, port_xmit_wait=share * 300 * 400e9 / 64)) == expected
    host.state.unlink()
    assert notes(after(host, port, port_rcv_packets=PACKETS, rp_cnp_handled=share * PACKETS)) == expected


@pytest.mark.parametrize("failed, expected", [(60, []), (64, ["warning one-of peer-silent mlx5_0:1"])])
def test_old_firmware_shows_status_12_as_errors_that_are_no_flushes(host, port, failed, expected):
    assert faults(after(host, port, local_ack_timeout_err=28, req_cqe_error=failed, req_cqe_flush_error=60)) == expected


def test_efa_is_judged_by_its_own_counters_and_an_unknown_driver_is_said_not_to_be(host):
    port = host.add().port
    write(port.folder, link_layer="Unknown", lid=0)
    port.become("tx_pkts", "retrans_pkts", "retrans_timeout_events")
    verdict = after(host, port, tx_pkts=10**6, retrans_pkts=400_000, retrans_timeout_events=9000)
    assert faults(verdict) == ["warning likely packet-loss mlx5_0:1"] and "driver-counters" not in skipped(verdict)
    host.state.unlink()
    port.become("cnpHandled", "frobs")
    verdict = after(host, port, cnpHandled=10**6)
    assert verdict["findings"] == [] and "driver-counters" in skipped(verdict)


def test_a_virtual_functions_losses_are_seen(host, port):
    function = host.virtual_function(host.adapters[0], 1).port
    assert faults(after(host, function, local_ack_timeout_err=500)) == ["warning likely packet-loss mlx5_100:1"]


def test_a_pod_drains_nobody_for_an_idle_port_of_another_namespace(host):
    adapter = host.add(ethernet=True, address=None)
    shutil.rmtree(adapter.device / "net")
    assert faults(after(host, adapter.port, symbol_error=5000)) == ["warning likely link-errors mlx5_0:1"]
    assert not host.is_drained()


def test_tuning_is_no_flap(host, port):
    assert after(host, port, carrier_down_count=20)["findings"] == []
    # These have no physical counter.
    for adapter in host.adapters[1:]:
        adapter.port.count(carrier_down_count=4)
    assert host.check()["status"] == "ok"


@pytest.mark.parametrize("losses, certainty", [(9, "one-of"), (10, "likely")])
def test_the_carrier_counts_where_there_is_no_physical_counter(host, port, losses, certainty):
    verdict = after(host, host.adapters[1].port, carrier_down_count=losses)
    assert faults(verdict) == [f"warning {certainty} link-flapping mlx5_1:1"]


@pytest.mark.parametrize("downs, expected", [(2, []), (7, ["warning likely link-flapping"] * 4)])
def test_ports_that_all_go_down_alike_drain_nobody(host, downs, expected):
    rails = host.rails(4)
    host.check()
    for rail in rails:
        rail.port.count(link_downed=downs, symbol_error=5000)
    assert [each.rpartition(" ")[0] for each in faults(host.check())] == expected and not host.is_drained()


def test_the_halves_of_socket_direct_flap_with_their_one_cable(host):
    halves = host.rails(2)
    host.check()
    for half in halves:
        write(half.folder, sys_image_guid="0200:0000:0000:0001")
        half.port.count(link_downed=7)
    assert host.check()["status"] == "warning" and host.is_drained()


def test_a_link_down_with_its_errors_is_a_note_and_errors_that_go_on_are_not(host, port):
    verdict = after(host, port, link_down_events_phy=1, symbol_error=5000, local_ack_timeout_err=900)
    assert (faults(verdict), notes(verdict)) == ([], ["link-flapping"])
    assert faults(after(host, port, symbol_error=5000)) == ["warning confirmed link-errors mlx5_0:1"]


def test_errors_of_a_link_that_comes_back_are_its_training(host, port):
    port.set(up=False)
    assert faults(after(host, port, link_down_events_phy=1)) == ["critical confirmed port-down mlx5_0:1"]
    port.set(up=True)
    port.count(symbol_error=5000)
    assert host.check()["status"] == "ok"


@pytest.mark.parametrize("is_reboot", [True, False])
def test_a_reboot_or_a_reload_of_the_driver_is_no_fault(host, port, is_reboot):
    if is_reboot:
        host.reboot()
    port.reset(link_down_events_phy=3, symbol_error=5000, port_rcv_packets=2 * 10**9 if is_reboot else 0)
    verdict = host.check()
    assert verdict["findings"] == [] and "counters" in skipped(verdict)
    assert host.check()["findings"] == []


@pytest.mark.parametrize("increases", [{"link_down_events_phy": 3}, {"symbol_error": 5000}, {"packet_seq_err": 5000}])
def test_a_fault_is_held_as_it_was_seen_through_a_reboot_and_then_stays_cleared(host, port, increases):
    (first,) = after(host, port, **increases)["findings"]
    assert first["severity"] == "warning" and host.check(minutes=0)["findings"] == [first]
    host.reboot()
    port.reset()
    assert host.check(minutes=14)["findings"] == [first]
    assert host.check(minutes=2)["findings"] == []
    assert after(host, port, **dict.fromkeys(increases, 1))["status"] == "ok"


def test_a_new_cable_clears_the_errors_of_the_old_one(host, port):
    assert after(host, port, symbol_error=5000)["status"] == "warning"
    assert after(host, port, link_down_events_phy=1, symbol_error=70)["status"] == "ok"


@pytest.mark.parametrize(
    "counter, minutes, needed",
    [
        ("symbol_error", 1, 3),
        ("symbol_error", 30, 4),
        ("link_down_events_phy", 120, 5),
        ("rx_icrc_encapsulated", 1, 10),
    ],
)
def test_frequent_checks_add_up_a_trickle(host, port, counter, minutes, needed):
    after(host, port, **{counter: 0})
    statuses = []
    for _ in range(needed):
        host.check(minutes=minutes - 1)
        port.count(**{counter: 1})
        statuses.append(host.check(minutes=1)["status"])
    assert statuses == ["ok"] * (needed - 1) + ["warning"]


@pytest.mark.skipif(not shutil.which("faketime"), reason="faketime is not installed")
@pytest.mark.parametrize("step", ["-1h", "+30d"])
def test_a_step_of_the_clock_loses_neither_a_rise_nor_a_held_fault(host, port, step):
    after(host, port, link_down_events_phy=3)
    host.adapters[1].port.count(symbol_error=50)
    command = ["faketime", "-f", step, FABSCOPE, "check", "--sysfs", host.sys, "--state", host.state]
    stepped = subprocess.run(command, env=os.environ | {"FAKETIME_DONT_FAKE_MONOTONIC": "1"}, capture_output=True)
    assert b"link-flapping" in stepped.stdout and b"link-errors" in stepped.stdout
    assert len(faults(host.check(minutes=0))) == 2


def test_a_rise_outlasts_a_counter_that_cannot_be_read(host):
    port = host.add().port
    host.check()
    for value in ("N/A (no PMA)", 2**64 - 40):
        write(port.folder, counters__symbol_error=value)
        assert host.check()["status"] == "unknown"
    port.count(symbol_error=5000)
    assert faults(host.check()) == ["warning confirmed link-errors mlx5_0:1"]


def test_callers_at_the_same_moment_lose_nothing(host):
    rails = host.rails()
    for turn in range(2):
        command = [FABSCOPE, "check", "--sysfs", host.sys, "--state", host.state, "--device"]
        callers = [subprocess.Popen([*command, rail.entry.name], stdout=subprocess.DEVNULL) for rail in rails]
        assert {caller.wait(60) for caller in callers} == {turn}
        for rail in rails:
            rail.port.count(link_downed=3 * (1 - turn))
    for rail in rails:
        rail.port.reset()
    assert len(faults(host.check())) == 8


def test_a_virtual_function_that_was_once_asked_about_is_not_missed(host, port):
    function = host.virtual_function(host.adapters[0], 1)
    host.check("--device", "mlx5_100")
    function.remove()
    assert host.check()["findings"] == []


def test_device_keeps_the_state_of_the_others(host, port):
    port.count(symbol_error=5000)
    host.adapters[2].remove()
    assert host.check("--device", "mlx5_1")["status"] == "ok"
    assert host.check("--device", "mlx5_2")["status"] == "critical"
    assert [each["kind"] for each in host.check()["findings"]] == ["port-down", "link-errors"]


def test_a_card_that_replaces_another_in_its_slot_clears_its_faults(host, port):
    after(host, port, link_down_events_phy=9)
    write(host.adapters[0].folder, node_guid="0200:0000:9999:0000")
    assert host.check()["findings"] == []


def test_a_bond_takes_the_place_of_its_cards_functions(host):
    first = host.add(ethernet=True, rate=25)
    second = host.add(beside=first, function=1, ethernet=True, rate=25)
    host.check()
    second.entry.unlink()
    shutil.rmtree(second.device / "infiniband")
    host.bond(first.port.interface, second.port.interface)
    first.rename("mlx5_bond_0")
    assert host.check()["findings"] == []


def test_a_full_counter_of_corrected_blocks_is_no_finding(host):
    host.add().port.count(fec_corrected_blocks=2**32 - 1)
    assert host.look()["findings"] == []


FIRST_FORMAT = """fabscope host state 1
time\t2026-12-25T10:00:00.000000000Z
mlx5_0:1\tbest_bits_per_second\t400000000000
mlx5_0:1\tlink_downed\t2
mlx5_0:1\tsymbol_error\t0
mlx5_1:1\tbest_bits_per_second\t400000000000
mlx5_2:1\tbest_bits_per_second\t400000000000
mlx5_bond_0:1\tbest_bits_per_second\t40000000000
"""


def test_a_state_file_of_the_first_format_opens_whole(host):
    host.add().port.count(link_downed=2, symbol_error=10**12)
    host.add(board="OTHER", rate=200)
    host.hardware_bond()
    host.state.write_text(FIRST_FORMAT)
    for _ in range(2):
        verdict = host.check()
        assert [each["kind"] for each in verdict["findings"]] == ["port-down", "link-errors", "link-degraded"]
        assert verdict["findings"][0]["summary"] == "mlx5_2:1 no longer exists"


def test_a_name_of_the_first_format_that_may_have_been_a_virtual_function_drains_nobody(host):
    rail = host.add()
    lines = [f"mlx5_{index}:1\tbest_bits_per_second\t400000000000\n" for index in (0, 9)]
    host.state.write_text("fabscope host state 1\n" + "".join(lines))
    assert host.is_drained()
    host.virtual_function(rail, 1)
    assert host.check()["status"] == "critical" and not host.is_drained()


def shift_names(host):
    """The first card falls off the bus, and after a reboot the next has its name."""
    host.adapters[0].remove()
    host.adapters[1].rename("mlx5_0")


def lend_card(host):
    """To a pod, in whose namespace alone it then shows."""
    adapter = host.adapters[0]
    adapter.entry.unlink()
    shutil.rmtree(adapter.folder)
    link(host.sys / "bus/pci/devices" / adapter.device.name, adapter.device)


def reload_unseen_by_counters(host):
    write(host.adapters[0].port.interface, ifindex=99)
    host.adapters[0].port.count(symbol_error=500)


CHANGES = {
    "card lent": (lend_card, []),
    "reload of an idle port": (reload_unseen_by_counters, []),
    "rename": (lambda host: host.adapters[0].rename("rocep1s0"), []),
    "shifted names": (shift_names, ["critical confirmed port-down gone/"]),
    "function released": (lambda host: host.function.remove(), []),
    "function down": (lambda host: host.function.port.set(up=False), []),
    "all slow": (lambda host: [one.port.set(rate=200) for one in host.adapters], ["warning likely link-degraded"] * 3),
    "address lost": (lambda host: host.adapters[0].port.set_gids(False), ["warning likely host-config mlx5_0:1/gid"]),
    "bridge": (lambda host: pcie(host.adapters[0].switch, (4, 32)), ["warning confirmed host-config mlx5_0:1/pcie"]),
    "member down": (lambda host: write(host.members[1], operstate="down"), ["warning likely link-degraded mlx5_bond"]),
    "member flaps": (lambda host: write(host.members[1], carrier_down_count=30), ["warning likely link-flapping"]),
    "one link-down": (lambda host: host.adapters[0].port.count(link_downed=1, symbol_error=5000), []),
    "flaps": (lambda host: host.adapters[0].port.count(link_downed=3), ["warning confirmed link-flapping mlx5_0:1"]),
    "errors": (lambda host: host.adapters[0].port.count(symbol_error=500), ["warning confirmed link-errors mlx5_0:1"]),
    "reload": (lambda host: host.adapters[0].port.reset(link_downed=1, symbol_error=500), []),
    "time-outs": (lambda host: host.adapters[0].port.count(local_ack_timeout_err=500), ["warning likely packet-loss"]),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_store_and_a_state_file_agree(host, name):
    change, expected = CHANGES[name]
    host.adapters = host.rails(3, ethernet=True, packets=10**9)
    host.function = host.virtual_function(host.adapters[2], 1, packets=5)
    _, host.members = host.hardware_bond()
    for step in range(3):
        if step == 2:
            change(host)
        assert host.record().returncode == 0
        verdict = host.check(minutes=1)
    sql(host.store, "UPDATE sweeps SET span = min(id, 1) * 6e10, clock = id * 6e10")
    assert faults(check(host.store)) == faults(verdict)
    assert len(faults(verdict)) == len(expected) and all(map(str.startswith, faults(verdict), expected))


GONE = "The port at PCI address 0002:03:00.0 (last seen as mlx5_1:1) no longer exists"


def test_a_store_misses_a_card_for_longer_than_a_day(host):
    _, lost = host.rails(2)
    host.record()
    lost.remove()
    host.record("--count", 3, "--interval", "1ms")
    sql(host.store, "UPDATE sweeps SET span = min(id, 1) * 2e14, clock = id * 2e14")
    assert [each["summary"] for each in check(host.store)["findings"]] == [GONE]


def test_record_takes_device_and_expect(host, tmp_path):
    host.rails(2)
    host.record()
    textfile = tmp_path / "host.prom"
    for expect, status in ("1x400G", 0), ("2x400G", 2):
        assert host.record("--device", "mlx5_0", "--expect", expect, "--textfile", textfile).returncode == 0
        assert f"fabscope_check_status {status}" in textfile.read_text() and "mlx5_1" not in textfile.read_text()
    assert [check(host.store, "--expect", expect)["status"] for expect in ("1x400G", "2x400G")] == ["ok", "critical"]


def space_sweeps(host, seconds):
    """They end now."""
    ((last,),) = sql(host.store, "SELECT max(id) FROM sweeps")
    step, start = seconds * 10**9, time.time_ns() - last * seconds * 10**9
    sql(host.store, "UPDATE sweeps SET span = min(id, 1) * ?1, clock = id * ?1, time = ?2 + id * ?1", step, start)
    sql(host.store, "UPDATE events SET time = ? + sweep * ?", start, step)


@pytest.mark.parametrize("minutes, drained", [(4, False), (6, True)])
def test_addresses_that_are_all_lost_drain_except_just_after_a_boot(host, port, minutes, drained):
    host.reboot()
    host.check(minutes=0)
    for rail in host.adapters:
        rail.port.set_gids(False)
    assert len(faults(host.check(minutes=minutes))) == 4 and host.is_drained() == drained


def test_addresses_that_are_all_lost_drain_from_a_store_too(host, port):
    host.record()
    for rail in host.adapters:
        rail.port.set_gids(False)
    host.record()
    assert host.is_drained() and run("check", host.store, "--format", "drain").stdout == "gpu7\n"


@pytest.mark.parametrize("worsen", [lambda port: port.set(rate=200), lambda port: write(port.interface, mtu=1500)])
def test_a_port_beyond_expect_is_held_to_its_own_past(host, port, worsen):
    worsen(port)
    assert len(faults(host.check("--expect", "3x400G"))) == 1
    assert faults(host.look("--expect", "3x400G")) == []


@pytest.mark.parametrize("increases", [{"link_downed": 3}, {"symbol_error": 20}])
@pytest.mark.parametrize("seconds, status", [(600, "warning"), (3 * 86400, "ok")])
def test_a_store_spreads_a_rise_over_the_real_time_between_its_sweeps(host, increases, seconds, status):
    port = host.add().port
    host.record()
    port.count(**increases)
    host.record()
    space_sweeps(host, seconds)
    verdict = check(host.store)
    assert bool(faults(verdict)) == (status == "warning")
    spans = [seen["values"]["interval_seconds"] for each in verdict["findings"] for seen in each["evidence"][:1]]
    assert spans == [seconds]


@pytest.mark.parametrize("fallen, expected", [(0, ["warning confirmed link-errors mlx5_bond_0:1/second"]), (1, [])])
def test_each_member_of_a_bond_has_its_own_link(host, fallen, expected):
    _, members = host.hardware_bond()
    for step in range(3):
        write(members[1], statistics__rx_crc_errors=9000 * step)
        write(members[fallen], carrier_down_count=step // 2)
        host.record()
        verdict = host.check()
    space_sweeps(host, 300)
    assert faults(verdict) == faults(check(host.store)) == expected
    found = check(host.store, "--since", "290s")["findings"]
    in_range = [each["id"] for each in found if each["kind"] == "link-errors"]
    assert in_range == ["link-errors/gpu7/mlx5_bond_0:1/second"] * len(expected)
    *errors, fall = (each["summary"] for each in verdict["findings"])
    assert fall.startswith(f"{members[fallen].name} of the bond mlx5_bond_0:1 went down once")
    assert all(each.startswith("second of the bond mlx5_bond_0:1 receives errors") for each in errors)


def test_a_host_that_loses_its_only_card_keeps_its_name_and_is_drained(host):
    card = host.add()
    link(host.sys / "bus/pci/devices" / card.device.name, card.device)
    host.check()
    command = [FABSCOPE, "record", "--sysfs", host.sys, "--store", host.store, "--interval", "0.05", "--count", "400"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
        wait_until(lambda: "sweep" in run("check", host.store).stdout, "a sweep")
        card.entry.unlink()
        wait_until(lambda: run("check", host.store).returncode == 2, "the loss")
        recorder.terminate()
    assert host.is_drained() and run("check", host.store, "--format", "drain").stdout == "gpu7\n"


def test_a_lost_card_goes_by_its_address_and_dates_from_the_sweep_that_missed_it(host):
    _, lost, shifted = host.rails(3)
    host.record(), host.record()
    lost.remove()
    shifted.rename("mlx5_1")
    host.record(), host.record()
    space_sweeps(host, 600)
    (finding,) = check(host.store)["findings"]
    assert finding["summary"] == GONE and time.time() - epoch(finding["since"]) == pytest.approx(600, abs=60)


@pytest.mark.parametrize("event", ["link-down", "seen down", "reboot", "reload"])
def test_in_a_range_one_link_down_or_reboot_with_its_errors_drains_nobody(host, event):
    port = host.rails(2, packets=10**9)[0].port
    burst = {"link_downed": 1, "symbol_error": 5000, "local_ack_timeout_err": 900}
    for step in range(6):
        port.set(up=(event, step) != ("seen down", 3))
        if step == 3 and event in ("reboot", "reload"):
            port.reset(**burst | {"link_downed": 0})
        elif step == 3:
            port.count(**burst)
        host.record()
    if event == "reboot":
        sql(host.store, "INSERT INTO events(sweep, time, kind, text, host_id) VALUES (3, 0, 'reboot', 'restarted', 1)")
    space_sweeps(host, 60)
    found = check(host.store, "--since", "270s")
    confirmed = [each for each in found["findings"] if each["severity"] != "info" and each["certainty"] == "confirmed"]
    assert [each["id"] for each in confirmed] == []
    assert run("check", host.store, "--since", "270s", "--format", "drain").stdout == ""

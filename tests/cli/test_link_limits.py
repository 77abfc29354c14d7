"""Both sides of the limits on a link's errors and waits."""

import pytest

from fabric_model import blamed
from site_model import Site, rails, written
from store_model import check_at_end, make_store
from tool import findings

SECONDS = 10
# In those seconds at 200 Gb/s.
TICKS, BYTES = int(200e9 / 64 * SECONDS), int(200e9 / 8 * SECONDS)


def after_one_sweep(folder, site, rise, seconds=SECONDS):
    first = {"counters": 19, "fabric": [written(folder, site.topology())], "sweeps": 1, "interval": seconds}
    return check_at_end(make_store(folder / "fabric.db", first, {"sweeps": 1, "rise": rise}))


@pytest.mark.parametrize(
    "rate, seconds, counts, status",
    [
        # NVIDIA allows 2.88 errors in 12 minutes, however short the watch.
        ("4xNDR", 300, {"symbol_error": 2}, "ok"),
        ("4xNDR", 300, {"symbol_error": 3}, "warning"),
        ("4xEDR", 3600, {"symbol_error": 35}, "ok"),
        ("4xEDR", 3600, {"symbol_error": 37}, "warning"),
        ("4xFDR", 3600, {"symbol_error": 200}, "ok"),
        ("4xFDR", 3600, {"symbol_error": 203}, "warning"),
        ("4xFDR", 300, {"link_error_recovery": 1}, "ok"),
        ("4xFDR", 300, {"link_error_recovery": 2}, "warning"),
        ("4xNDR", 5, {"fec_uncorrectable_blocks": 1190}, "ok"),
        ("4xNDR", 5, {"fec_uncorrectable_blocks": 1210}, "warning"),
        # EDR does not send such a block again.
        ("4xEDR", 5, {"fec_uncorrectable_blocks": 3}, "warning"),
    ],
)
def test_errors(tmp_path, rate, seconds, counts, status):
    site = Site().cable("a mlx5_0", "leaf", rate).cable("b mlx5_0", "leaf", rate)
    verdict = after_one_sweep(tmp_path, site, {"leaf[1]": counts}, seconds)
    assert verdict["status"] == status and verdict["findings"][0]["kind"] == "link-errors"


@pytest.mark.parametrize("share, found", [(0.009, []), (0.011, ["warning congestion"])])
def test_waits_must_take_a_real_share_of_the_links_time(tmp_path, share, found):
    rise = {"leaf0r0[1]": {"port_xmit_wait": int(share * TICKS), "port_xmit_bytes": 60_000_000}}
    assert findings(after_one_sweep(tmp_path, rails(count=1), rise)) == found


@pytest.mark.parametrize("device, found", [(0xD2F0, []), (0xCF08, ["warning congestion"])])
def test_an_older_switch_has_longer_ticks(tmp_path, device, found):
    site = rails(count=1)
    text = site.topology().replace("Switch\t", f"vendid=0x2c9\ndevid={device:#x}\nSwitch\t")
    site.topology = lambda: text
    assert findings(after_one_sweep(tmp_path, site, {"leaf0r0[1]": {"port_xmit_wait": TICKS // 1000}})) == found


@pytest.mark.parametrize(
    "discards, ticks, found", [(9, 0, []), (10, 0, ["warning packet-loss"]), (10, TICKS // 50, ["warning congestion"])]
)
def test_discards_are_congestion_only_after_a_wait(tmp_path, discards, ticks, found):
    rise = {"leaf0r0[1]": {"port_xmit_discards": discards, "port_xmit_wait": ticks, "port_xmit_bytes": BYTES // 2}}
    verdict = after_one_sweep(tmp_path, rails(count=1), rise)
    assert findings(verdict) == found and ("more slowly" in str(verdict)) == (ticks > 0)


@pytest.mark.parametrize("hosts, count", [(4, 4), (5, 1)])
def test_many_slow_hosts_are_one_finding_and_so_are_the_rails_of_one(tmp_path, hosts, count):
    slow = {"port_xmit_wait": TICKS // 2}
    rise = {f"leaf0r{rail}[{host + 1}]": slow for host in range(hosts) for rail in range(2)}
    verdict = after_one_sweep(tmp_path, rails(count=2), rise)
    assert findings(verdict) == ["warning congestion"] * count
    assert sum(len(cables) for _, *cables in blamed(verdict)) == 2 * hosts


@pytest.mark.parametrize("full, found", [(2, ["warning congestion"] * 2), (3, ["info congestion"])])
def test_full_uplinks_are_a_fault_only_while_others_have_room(tmp_path, full, found):
    rise = {f"gpu{host:02} mlx5_0[1]": {"port_xmit_wait": TICKS // 2} for host in range(32)}
    rise |= {f"leaf{leaf}r0[{17 + up}]": {"port_xmit_bytes": BYTES * 9 // 10} for leaf in (0, 1) for up in range(full)}
    assert findings(after_one_sweep(tmp_path, rails(count=1), rise)) == found


@pytest.mark.parametrize("leaves, found", [(4, ["warning congestion"] * 4), (5, ["info congestion"])])
def test_bursts_at_many_switches_are_ordinary(tmp_path, leaves, found):
    rise = {f"gpu{host:02} mlx5_0[1]": {"port_xmit_wait": TICKS // 10} for host in range(4 * leaves)}
    assert findings(after_one_sweep(tmp_path, rails(count=1, units=6, size=4), rise)) == found

"""The rules about the physical layer, on files from hardware."""

import pytest

from tool import CORPUS, check, findings

TOOLS = CORPUS / "tools"
pytestmark = pytest.mark.skipif(not TOOLS.exists(), reason="the public corpus is not beside this checkout")


@pytest.mark.parametrize(
    "name",
    [
        "mlxlink-json/doca-inventory.json",
        "mlxlink-json/yuuki-mft-4.34.1-400g-dr4.json",
        "mlxlink-json/yuuki-mft-4.34.1-400g-fec-serdes.json",
        "mlxlink-text/mi-aoc-and-dac.txt",
        "ethtool-m/newrushbolt-i40e-25g.txt",
    ],
)
def test_healthy_links_give_nothing(name):
    verdict = check(TOOLS / name)
    assert (verdict["status"], verdict["findings"]) == ("ok", [])


def test_no_signal_with_good_light_is_not_no_light():
    [finding] = check(TOOLS / "mlxlink-json/smc-ib-no-signal.json")["findings"]
    seen = " ".join(each["text"] for each in finding["evidence"])
    assert finding["kind"] == "port-down" and "no signal" in seen
    assert "light within its limits" in seen and "no light" not in seen


def test_broken_diagnostics_convict_nothing():
    assert findings(check(TOOLS / "ethtool-m/showmax-bnxt.txt")) == ["info impossible-reading"]


def test_modules_at_69_degrees_and_dark_twin_ports_are_no_fault():
    verdict = check(*(TOOLS / f"ibdiagnet2/sequoia/ibdiagnet2.{suffix}" for suffix in ("cables", "net_dump_ext")))
    assert verdict["findings"] == [] and verdict["coverage"]["examined"]["module_readings"] == 312

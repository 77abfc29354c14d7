"""Captures of a model that is not ours, which are read where they lie."""

import pytest

from tool import CORPUS, check

CASES = CORPUS.parent / "cases" / "captures"
PAIR = "10.1.0.11/10.1.1.12"
LOSS = f"warning packet-loss/{PAIR}"

pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not beside this checkout")


@pytest.mark.parametrize(
    "files, expected, said",
    [
        ("dcqcn-normal/*.gz", [], "Light congestion"),
        ("ecmp-black-hole/*.gz", [f"critical peer-silent/one-path/{PAIR}"], "UDP source port 49366"),
        ("loss-called-reordering/x-loss-sample10.*", [LOSS], ""),
        ("loss-called-reordering/z-bond.*", [LOSS], "after the tap"),
        ("loss-called-reordering/z-lag.*", [LOSS], "22 packets lost from 10.1.0.11 to 10.1.1.12, after the tap"),
        ("lossy-mirror-wrong-side/*.gz", [LOSS], "43 packets lost from 10.1.0.11 to 10.1.1.12, after the tap"),
        ("mtu-black-hole/hole4.*", ["critical mtu-mismatch/black-hole/192.0.2.1/192.0.2.2"], ""),
        ("mtu-black-hole/x-mtu-small.*", [f"critical mtu-mismatch/black-hole/{PAIR}"], ""),
        ("pfc-false-storm/*.gz", [], "100 pause frames"),
        ("recorder-nccl-timeout/s12-t20-A.*", [f"critical peer-silent/{PAIR}"], "status 12"),
        ("skewed-taps/*.gz", [LOSS], "24 packets lost from 10.1.0.11 to 10.1.1.12, after the tap of"),
        ("switch-truncated-mirror/h-mlnx8949.*", [], ""),
        ("switch-truncated-mirror/h-sflow.*", [], ""),
        ("switch-truncated-mirror/h-switchcut128.*", [], ""),
        ("ucx-crep-conflict/*.pcap", ["critical connection-refused/ucx-endpoint/192.0.2.1"], "id 0 in its"),
    ],
)
def test_the_verdict(files, expected, said):
    paths = sorted(CASES.glob(files))
    assert paths
    verdict = check(*paths)
    found = verdict["findings"]
    assert [f"{each['severity']} {each['id']}" for each in found if each["severity"] != "info"] == expected
    assert verdict["status"] == (expected[0].split()[0] if expected else "ok")
    assert not said or said in found[0]["summary"]

"""Real Soft-RoCE recordings against the commands and kernel counters in tests/captures/README.md."""

import re
import subprocess

import pytest

import craft
from tool import CAPTURES, check, corpus_captures, findings, flows, name_of, own_captures, readable, run

LOSS = ["warning packet-loss"]
NOT_READY = ["warning receiver-not-ready"]
SILENT = ["critical peer-silent"]
MTU = ["critical mtu-mismatch"]
REORDERING = ["warning reordering"]


def lost(before=0, after=0):
    return {"before_tap": before, "after_tap": after, "unplaced": 0}


def healthy(messages, size, **more):
    return [], {"messages": messages, "goodput_bytes": messages * size, **more}


# The findings, and the counts of the client's flows other than management, summed. A count of
# FAULT_COUNTS that is not given is zero. Resends are sent_pkts less what the command needed to send.
TRUTH = {
    "cm_no_answer": (SILENT, {}),
    "cm_reject": (["critical connection-refused"], {}),
    "cm_rping": healthy(6, 16),
    "cm_rping_vlan": healthy(6, 16),
    "qperf_cm_rc_lat": healthy(252, 100),
    "rc_access_error": (["critical remote-error"], {"messages": 5}),
    "rc_ack_loss": (LOSS, {"messages": 40, "retransmitted": 135 - 120, "timeouts": 5, "lost_replies": lost(after=5)}),
    "rc_cmp_swap": healthy(20, 0, reply_packets=20),
    "rc_corrupt": (
        ["warning corruption"],
        {"messages": 45, "bad_icrc": 8, "sequence_naks": 8, "retransmitted": 253 - 180, "timeouts": 1},
    ),
    "rc_duplicate": (["warning duplication"], {"messages": 50, "duplicates": 5}),
    "rc_fetch_add": healthy(20, 0, reply_packets=20),
    "rc_many_qps": healthy(40, 2500, reply_packets=40),
    "rc_mtu_blackhole-at-main": (MTU, {"messages": 6, "sequence_naks": 1, "retransmitted": 6 * 3, "timeouts": 5}),
    # The first resend here answers the NAK, but this tap never saw the packet that it asked for.
    "rc_mtu_blackhole-at-peer": (MTU, {"messages": 6, "sequence_naks": 1, "retransmitted": 6, "timeouts": 6}),
    "rc_mtu_mismatch": (MTU, {"messages": 2}),
    "rc_peer_dead": (SILENT, {"messages": 17, "retransmitted": 6 * 3, "timeouts": 6}),
    "rc_read": healthy(20, 3500, reply_packets=80),
    "rc_read_drop_after_tap": (LOSS, {"goodput_bytes": 40 * 4096, "retransmitted": 9, "lost_replies": lost(after=3)}),
    "rc_read_loss": (LOSS, {"goodput_bytes": 40 * 4096, "retransmitted": 8, "lost_replies": lost(before=4)}),
    "rc_read_ng": healthy(10, 2500, reply_packets=30),
    "rc_reorder_after_tap": (
        REORDERING,
        {"messages": 25, "sequence_naks": 16, "retransmitted": 251 - 100, "timeouts": 1},
    ),
    "rc_rnr": (NOT_READY, {"messages": 3, "rnr_naks": 11, "retransmitted": 11}),
    "rc_rnr_exceeded": (["critical receiver-not-ready"], {"messages": 1, "rnr_naks": 4, "retransmitted": 3}),
    "rc_rnr_multi": (
        NOT_READY,
        {"messages": 3, "rnr_naks": 12, "sequence_naks": 12, "retransmitted": 45 - 9, "lost": lost()},
    ),
    "rc_send": healthy(20, 4000),
    "rc_send_ipv6": healthy(10, 2500),
    "rc_vlan_any": healthy(20, 2500, request_packets=60),
    "rc_write": healthy(20, 5000),
    **{
        f"rc_write_drop_after_tap-at-{tap}": (
            LOSS,
            {"messages": 60, "sequence_naks": 5, "retransmitted": 266 - 240, "lost": lost(after=5)},
        )
        for tap in ("main", "peer")
    },
    "rc_write_lat": healthy(20, 61),
    **{
        f"rc_write_loss-at-{tap}": (
            LOSS,
            {"messages": 120, "sequence_naks": 6, "retransmitted": 513 - 480, "lost": lost(before=7)},
        )
        for tap in ("main", "peer")
    },
    # The two time-outs are the two silences of 1.07 s that -u 18 gives.
    "rc_write_reorder": (
        REORDERING,
        {"messages": 40, "sequence_naks": 20, "retransmitted": 339 - 160, "timeouts": 2, "lost": lost()},
    ),
    "rc_write_sll2": healthy(10, 2500),
    "uc_loss": (LOSS, {"unexplained_gaps": 5}),
    "uc_send": healthy(20, 3000),
    "uc_write": healthy(20, 3000),
    "ucx_rc_rndv": ([], {}),
    "ucx_rc_tag": ([], {}),
    # The server started late, so the client sent its CREP three times. That is no loss.
    "ucx_ud_am": ([], {"retransmitted": 2, "timeouts": 2, "lost": lost()}),
    # No kernel counts UCX's own resends, NACKs or time-outs. A test below counts the first two from the bytes.
    **{
        f"ucx_ud_loss-at-{tap}": (
            LOSS,
            {"lost": lost(after=4), "retransmitted": None, "sequence_naks": None, "timeouts": None},
        )
        for tap in ("main", "peer")
    },
    "ucx_ud_no_reply": (SILENT, {"retransmitted": 12, "timeouts": 12}),
    "ucx_ud_tag": ([], {}),
    "ucx_ud_uct_am": healthy(20 + 2 + 1, 48),
    "ud_send": healthy(40, 512),
}
FAULT_COUNTS = [
    "retransmitted",
    "duplicates",
    "sequence_naks",
    "rnr_naks",
    "timeouts",
    "cnps",
    "bad_icrc",
    "missed_by_capture",
]
CLIENT = ("192.0.2.1", "2001:db8::1", "198.51.100.1")
ROCE = [path for path in own_captures() if not path.name.startswith("iwarp")]


@pytest.mark.parametrize("path", ROCE, ids=name_of)
def test_findings_and_counts(path):
    expected_findings, counts = TRUTH[path.stem]
    assert findings(check(path)) == expected_findings
    client = [flow for flow in flows(path)["flows"] if flow["src"] in CLIENT and flow["protocol"] != "mad"]
    for key, expected in {**dict.fromkeys(FAULT_COUNTS, 0), **counts}.items():
        if isinstance(expected, dict):
            assert [flow[key] for flow in client] == [expected], key
        elif expected is not None:
            assert sum(flow[key] for flow in client) == expected, key


def kernel_counts(path):
    """sent_pkts of each side, less what tc dropped on its way out and plus what it added."""
    sections = re.split(r"^#+ ", (CAPTURES / "README.md").read_text(), flags=re.M)
    section = next(text for text in sections[1:] if path.name in text.splitlines()[0].split(", "))
    counts = {}
    for side, text in re.findall(r"^- (peer|main):(.*(?:\n  .*)*)", section, flags=re.M):
        sent = re.search(r"`egress.*tc counted (\d+)", text) or re.search(r"sent_pkts=(\d+)", text)
        counts[side] = int(sent[1]) if sent else 0
    return counts


@pytest.mark.parametrize("path", ROCE, ids=name_of)
def test_every_packet_that_a_kernel_sent_is_in_a_flow(path):
    sent = {"main": 0, "peer": 0}
    for flow in flows(path)["flows"]:
        requester, responder = ("main", "peer") if flow["src"] in CLIENT else ("peer", "main")
        sent[requester] += flow["request_packets"]
        sent[responder] += flow["reply_packets"]
    expected = kernel_counts(path)
    if path.stem == "rc_mtu_blackhole-at-peer":
        expected["main"] -= 14  # dropped before this tap
    assert sent == expected


@pytest.mark.parametrize("path", ROCE, ids=name_of)
def test_a_short_snap_length_changes_no_verdict_but_corruption(path, tmp_path):
    subprocess.run(["editcap", "-s", "128", path, tmp_path / "cut"], check=True)
    assert findings(check(tmp_path / "cut")) == (LOSS if path.stem == "rc_corrupt" else TRUTH[path.stem][0])


@pytest.mark.parametrize("path", [path for path in ROCE if not TRUTH[path.stem][0]], ids=name_of)
@pytest.mark.parametrize(
    "view",
    [
        "ip.src == 192.0.2.1",
        "ip.src == 192.0.2.2",
        "frame.number > 60",
        "frame.number < 60",
        "not frame.number in {31 38 52 53 54 67 80 81 110}",
    ],
)
def test_no_partial_view_of_a_healthy_run_gets_a_warning(path, view):
    verdict = check("-", stdin=run("decode", path, "--filter", view, "--write", "-").raw)
    # UC has no replies, so nothing can tell the capture's gaps from the fabric's.
    doubtful = LOSS if path.stem.startswith("uc_") and view.startswith("not") else []
    assert [finding for finding in findings(verdict) if finding != "info capture-gaps"] == doubtful


def test_ucx_resends_and_nacks_equal_a_count_of_the_bytes():
    path = CAPTURES / "ucx_ud_loss-at-main.pcap"
    headers = [
        (frame[29], frame[65], frame[66:68]) for _, frame in craft.read_pcap(path) if frame[36:38] == b"\x12\xb7"
    ]
    numbered = [psn for host, flags, psn in headers if host == 1 and flags & 0x21]
    flow = next(flow for flow in flows(path)["flows"] if flow["src"] in CLIENT)
    assert flow["retransmitted"] == len(numbered) - len(set(numbered)) > 0
    assert flow["sequence_naks"] == sum(host == 2 and flags & 0x09 == 0x08 for host, flags, _ in headers)
    assert (flow["ucx"]["src"]["host"], flow["ucx"]["dst"]["host"]) == ("main", "peer")


@pytest.mark.parametrize("name, snap_length", [("ucx_ud_loss-at-main", 64), ("cm_reject", 96), ("rc_rnr", 54)])
def test_a_snap_length_that_hides_the_fault_is_never_ok(name, snap_length):
    content = craft.pcap(craft.read_pcap(CAPTURES / f"{name}.pcap"), snap=snap_length)
    assert check("-", stdin=content)["status"] != "ok"


def test_two_taps_give_one_finding():
    verdict = check(*CAPTURES.glob("rc_write_loss-at-*"))
    assert findings(verdict) == LOSS
    assert verdict["findings"][0]["summary"].startswith("7 packets lost from 192.0.2.1 to 192.0.2.2, before the tap")
    assert len(verdict["findings"][0]["evidence"]) == 2


def test_ucx_over_rc_is_decoded_where_the_set_up_shows_it_or_on_request():
    def tags(*arguments, **options):
        return run("decode", *arguments, "--filter", "ucx.ucp.tag == 0x1337a880", **options).stdout.count("\n")

    # ucx_perftest sends one message more than its iterations and its warm-up.
    whole = CAPTURES / "ucx_rc_tag.pcap"
    without_set_up = run("decode", whole, "--filter", "not infiniband.deth", "--write", "-").raw
    assert tags(whole) == 30 + 2 + 1
    assert tags("-", stdin=without_set_up) == 0
    assert tags("-", "--ucx", stdin=without_set_up) == 30 + 2 + 1


@pytest.mark.parametrize("path", corpus_captures(), ids=name_of)
def test_the_public_corpus_is_quiet(path, tmp_path):
    verdict = check(readable(path, tmp_path))
    holds_rdma = (
        path.parent.name.startswith(("pcap-softroce", "pcap-rocev")) or path.name == "wireshark-infiniband.pcap"
    )
    assert verdict["status"] == ("ok" if holds_rdma else "unknown")
    notes = {
        "scapy-cnp-connectx4lx.pcap": ["info congestion"],  # one CNP
        "Ethernet_Pause_Frame.cap": ["info congestion"],  # one pause
        "erf-ethernet-example.erf": ["info capture-gaps"],  # its 13th record has a loss count of 1
    }
    assert findings(verdict) == notes.get(path.name, [])
    examined = verdict["coverage"]["examined"]
    assert examined["icrc_checked_packets"] == examined["rdma_packets"]
    assert examined["malformed_packets"] == 0

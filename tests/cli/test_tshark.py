"""Every field that both know, against real tshark. docs/decode.md lists the differences allowed here."""

import functools
import subprocess

import pytest

import craft
from tool import ROOT, corpus_captures, name_of, own_captures, readable, run

# Protocols that tshark looks into and fabscope passes over. They hold further IP headers.
PASSED_OVER = [
    "icmp",
    "icmpv6",
    "ipoib",
    "rpcordma",
    "smb_direct",
    "iser",
    "nvme-rdma",
    "lnet",
    "smc",
    "infiniband_sdp",
    "fcoib",
]


def is_misread(ours, theirs, row):
    """tshark applies the masks of a four-byte word to its first three bytes, and to its first byte."""
    word = int(row["infiniband.cm.req.prim_flowlabel"], 16) << 12
    return int(theirs, 16) in (word >> 20, word >> 24 & 0x3F)


def is_after_unparsed_payload(ours, theirs, row):
    return not theirs and (row["infiniband.bth.opcode"] == "129" or row["infiniband.mad.mgmtclass"] in ("0x03", "0x04"))


# For each field, whether our value, tshark's and our row differ in the way that the manual describes.
DIFFERENCES = {
    "infiniband.cm.req.prim_flowlabel": is_misread,
    "infiniband.cm.req.prim_pktrate": is_misread,
    "infiniband.immdt": lambda ours, theirs, row: theirs == f"{ours},{ours}",
    "infiniband.ieth": lambda ours, theirs, row: theirs == f"{ours},{ours}",
    "infiniband.multicastforwardingtable.portmask": lambda ours, theirs, row: theirs.split(",") == ours.split(",")[:16],
    "infiniband.invariant.crc": is_after_unparsed_payload,
    "infiniband.variant.crc": is_after_unparsed_payload,
}


@functools.cache
def shared_fields():
    listing = subprocess.run(["tshark", "-G", "fields"], capture_output=True, text=True, check=True).stdout
    theirs = {line.split("\t")[2] for line in listing.splitlines() if line.startswith("F\t")}
    return [name for name in run("decode", "--list-fields").stdout.split() if name in theirs]


def rows(text):
    return [dict(zip(shared_fields(), line.split("\t"), strict=True)) for line in text.splitlines()]


def tshark_rows(path):
    command = ["tshark", "-n", "-r", path, "-T", "fields", *(f"-e{name}" for name in shared_fields())]
    command += [f"--disable-protocol={protocol}" for protocol in PASSED_OVER]
    return rows(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)


def is_deliberate(name, ours, theirs):
    if name in DIFFERENCES:
        return DIFFERENCES[name](ours[name], theirs[name], ours)
    # tshark goes on into IP over InfiniBand.
    return name.split(".")[0] in ("ip", "ipv6", "udp", "tcp") and ours["infiniband.lrh.slid"] and not ours[name]


def compare(path):
    """Gives the fields that had a value to compare."""
    ours = rows(run("decode", path, "--fields", ",".join(shared_fields())).stdout)
    theirs = tshark_rows(path)
    assert len(ours) == len(theirs) > 0
    differences, compared = {}, set()
    for our_row, their_row in zip(ours, theirs):
        for name in shared_fields():
            if our_row[name] == their_row[name]:
                compared.update([name] if our_row[name] else [])
            elif not is_deliberate(name, our_row, their_row):
                differences.setdefault(
                    name, f"frame {our_row['frame.number']}: {our_row[name]!r}, tshark {their_row[name]!r}"
                )
    assert differences == {}
    return compared


@pytest.mark.parametrize("path", own_captures() + corpus_captures(), ids=name_of)
def test_real_captures(path, tmp_path):
    assert "frame.time_epoch" in compare(readable(path, tmp_path))


def test_made_up_packets_reach_every_shared_field(tmp_path):
    send = craft.roce(craft.bth(0x04) + bytes(8))
    files = {
        "opcodes.pcap": craft.pcap([craft.erf(packet) for packet in craft.every_opcode()], craft.ERF),
        "mads.erf": b"".join(craft.erf(packet) for packet in craft.every_mad()),
        "wrapped.pcap": craft.pcap(
            craft.encapsulations() + [craft.ethernet(46, bytes(46))], order=">", nanoseconds=True
        ),
        "mixed.pcapng": craft.pcapng(
            [
                (0, send),
                (1, bytes.fromhex("0004 0001 0006 020000000b010000") + send[12:]),
                (2, send[14:]),
                (3, craft.erf(send, kind=2, time=craft.START * 10**9 + 3_000_000, extension=True)),
                (0, send),
            ],
            interfaces=[(craft.ETHERNET, 9), (113, 3), (101, 0x80 | 20), (craft.ERF, 6)],
            order=">",
        ),
    }
    compared = set()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        compared |= compare(tmp_path / name)
    for name in ("cm_rping", "rc_send_ipv6", "rc_write_sll2"):
        compared |= compare(ROOT / "tests" / "captures" / f"{name}.pcap")
    assert set(shared_fields()) - compared - set(DIFFERENCES) == set()


def test_the_manual_lists_each_difference():
    manual = (ROOT / "docs" / "decode.md").read_text()
    assert [name for name in DIFFERENCES if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "expression",
    [
        "infiniband.bth.opcode == 17 and infiniband.aeth.syndrome != 31",
        "not (ip.src == 192.0.2.2 or tcp) && infiniband.bth.psn > 0x100",
        "infiniband.reth || frame.len < 70",
        "ip.addr != 192.0.2.9 and udp.port in {4791, 53} and frame.time_relative >= 1.2",
    ],
)
def test_filters_select_the_same_packets(expression):
    path = ROOT / "tests" / "captures" / "rc_write_loss-at-main.pcap"
    theirs = subprocess.run(
        ["tshark", "-r", path, "-Y", expression, "-Tfields", "-eframe.number"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert run("decode", path, "--filter", expression, "--fields", "frame.number").stdout == theirs.stdout != ""


@pytest.mark.parametrize("name", ["saved.pcap", "saved.pcapng"])
def test_tshark_and_tcpdump_read_what_is_written(name, tmp_path):
    source = ROOT / "tests" / "captures" / "rc_read_ng.pcapng"
    result = run("decode", source, "--filter", "infiniband", "--write", tmp_path / name)
    assert (result.returncode, result.stdout) == (0, "")
    kept = ["frame.time_epoch", "frame.len", "infiniband.bth.psn", "infiniband.invariant.crc"]
    expected = [[row[field] for field in kept] for row in tshark_rows(source) if row["infiniband.bth.psn"]]
    assert [[row[field] for field in kept] for row in tshark_rows(tmp_path / name)] == expected
    counted = subprocess.run(
        ["tcpdump", "--count", "-r", "-"], input=(tmp_path / name).read_bytes(), capture_output=True, check=True
    )
    assert counted.stdout == b"40 packets\n"

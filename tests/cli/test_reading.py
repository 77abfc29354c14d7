"""One capture in every form gives one result, and bad input gets a clear message."""

import gzip
import lzma
import resource
import struct
import subprocess

import pytest

import craft
from tool import CAPTURES, check, findings, flows, run

SOURCE = CAPTURES / "rc_write_drop_after_tap-at-main.pcap"
RECORDS = craft.read_pcap(SOURCE)
PLAIN = SOURCE.read_bytes()


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def counts(document):
    return [
        (flow["id"], flow["packets"], flow["retransmitted"], flow["lost"], flow["bad_icrc"], flow["goodput_bytes"])
        for flow in document["flows"]
    ]


def each(wrap, link_type=craft.ETHERNET):
    return craft.pcap([(time, wrap(frame)) for time, frame in RECORDS], link_type)


FORMS = {
    "big-endian": lambda: craft.pcap(RECORDS, order=">"),
    "nanoseconds": lambda: craft.pcap(RECORDS, nanoseconds=True),
    "pcapng": lambda: subprocess.run(["editcap", "-F", "pcapng", SOURCE, "-"], capture_output=True, check=True).stdout,
    "erf": lambda: b"".join(craft.erf(frame, kind=2, time=time) for time, frame in RECORDS),
    "gzip": lambda: gzip.compress(PLAIN),
    "gzip-with-name": lambda: subprocess.run(["gzip", "-c", SOURCE], capture_output=True, check=True).stdout,
    "gzip-members": lambda: gzip.compress(PLAIN[:1000]) + gzip.compress(PLAIN[1000:]),
    "zstd": lambda: zstd(PLAIN),
    "zstd-frames": lambda: zstd(PLAIN[:1000]) + zstd(PLAIN[1000:]),
    "joined-with-cat": lambda: craft.pcap(RECORDS[:100]) + craft.pcap(RECORDS[100:], nanoseconds=True),
    "linux-cooked": lambda: each(lambda frame: bytes.fromhex("0004 0001 0006 0200000000010000") + frame[12:], 113),
    "raw-ip": lambda: each(lambda frame: frame[14:], 101),
    **{name: lambda wrap=wrap: each(wrap) for name, wrap in craft.WRAPPERS.items()},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_flows(form, tmp_path):
    content = FORMS[form]()
    (tmp_path / "capture").write_bytes(content)
    for document in (flows(tmp_path / "capture"), flows("-", stdin=content)):
        assert (document["packets"], counts(document), document["warnings"]) == (
            len(RECORDS),
            counts(flows(SOURCE)),
            [],
        )


def test_a_mirror_that_cuts_packets_short_is_not_malformed():
    document = flows("-", stdin=each(lambda frame: craft.WRAPPERS["erspan-2"](frame[:96])))
    assert counts(document) == counts(flows(SOURCE))


@pytest.mark.parametrize("link_type", [craft.ERF, craft.INFINIBAND])
def test_native_infiniband_checksums(link_type):
    good = [craft.infiniband(craft.bth(0x04, psn=psn) + bytes(16), with_grh=psn % 2 == 1) for psn in range(2)]
    bad_vcrc, bad_payload = good[0][:-1] + bytes([good[0][-1] ^ 1]), good[0][:25] + b"\1" + good[0][26:]
    packets = good + [bad_vcrc, bad_payload, good[0][:-2], good[0][:-6], good[0][:-6] + bytes(6)]
    content = craft.pcap([craft.erf(packet) if link_type == craft.ERF else packet for packet in packets], link_type)
    lines = run("decode", "-", "--fields", "fabscope.status,fabscope.icrc,fabscope.vcrc", stdin=content).stdout.replace(
        "\t", " "
    )
    assert (
        lines.splitlines()
        == ["ok good good"] * 2 + ["ok good bad", "ok bad bad", "ok good absent"] + ["ok absent absent"] * 2
    )
    assert check("-", stdin=content)["findings"][0]["id"] == "corruption/lid:4/lid:9"


def test_rotated_parts_are_one_capture_in_any_order(tmp_path):
    for number, start in enumerate(range(0, len(RECORDS), 30)):
        part = craft.pcap(RECORDS[start : start + 30])
        (tmp_path / f"job.pcap{number or ''}").write_bytes(gzip.compress(part) if number % 2 else part)
    (tmp_path / "job.pcap99").write_bytes(craft.pcap([]))
    parts = sorted(tmp_path.iterdir(), reverse=True)
    assert counts(flows(*parts)) == counts(flows(SOURCE))
    assert run("decode", *parts).stdout == run("decode", SOURCE).stdout


def test_more_parts_than_descriptors(tmp_path):
    for number, record in enumerate(RECORDS):
        (tmp_path / str(number)).write_bytes(craft.pcap([record]))
    document = flows(*tmp_path.iterdir(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert (document["packets"], document["warnings"]) == (len(RECORDS), [])


def test_the_capture_s_own_drops_are_not_blamed_on_the_fabric():
    packets = [craft.bth(0x24, psn=psn) + bytes(8) for psn in (0, 1, 4, 5)]
    as_pcapng = craft.pcapng([(0, craft.roce(packet)) for packet in packets], drops=2)
    as_erf = b"".join(
        craft.erf(craft.infiniband(packet), lost=2 * (index == 2)) for index, packet in enumerate(packets)
    )
    for content in (as_pcapng, as_erf):
        assert flows("-", stdin=content)["captures"][0]["dropped_packets"] == 2
        assert findings(check("-", stdin=content)) == ["info capture-gaps"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
def test_a_file_cut_mid_packet_gives_every_whole_packet_and_a_warning(pack):
    content = pack(PLAIN[:-10]) if pack is not gzip.compress else pack(PLAIN)[:-4]
    result = run("decode", "-", stdin=content)
    assert result.returncode == 0
    assert len(result.stdout.splitlines()) == len(RECORDS) - (pack is not gzip.compress)
    assert result.stderr.startswith("fabscope: warning: standard input: the file is cut short after packet")


def test_damage_in_the_middle_costs_one_packet_and_is_never_ok():
    healthy = craft.read_pcap(CAPTURES / "rc_write.pcap")
    before = craft.pcap(healthy[:60])
    content = bytearray(craft.pcap(healthy))
    content[len(before) + 8 : len(before) + 12] = struct.pack("<I", 2**31)
    result = run("decode", "-", stdin=bytes(content))
    assert (result.returncode, len(result.stdout.splitlines())) == (1, len(healthy) - 1)
    assert (
        f"damaged at byte {len(before)}, after packet 60: a record claims 2147483648 bytes, above the limit of 262144"
        in result.stderr
    )
    assert check("-", stdin=bytes(content))["status"] == "unknown"


def test_a_wrong_gzip_checksum_is_reported():
    content = bytearray(gzip.compress(PLAIN))
    content[-6] ^= 1
    result = run("flows", "-", stdin=bytes(content))
    assert result.returncode == 1 and "wrong gzip checksum" in result.stderr


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "the file is empty"),
        (b"hi", "it holds only 2 bytes"),
        (b"No.  Time  Source  Destination  Protocol\r\n" * 9, "it looks like text"),
        (lzma.compress(PLAIN)[:40], "cut short"),
        (bytes(4096), "its first bytes match none"),
        (gzip.compress(b"")[:12], "cut short"),
        (None, "cannot open: No such file or directory"),
        ("folder", "holds no files"),
    ],
)
@pytest.mark.parametrize("command, code", [("check", 3), ("flows", 1), ("decode", 1)])
def test_what_is_not_a_capture_gets_one_line(content, cause, command, code, tmp_path):
    path = tmp_path / "input"
    if content == "folder":
        path.mkdir()
    elif content is not None:
        path.write_bytes(content)
    result = run(command, path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert result.stderr.startswith(f"fabscope: {path}: ") and cause in result.stderr


def test_one_bad_file_does_not_stop_the_rest(tmp_path):
    assert findings(check(tmp_path / "missing", SOURCE)) == ["warning packet-loss"]
    assert check(tmp_path / "missing", CAPTURES / "rc_write.pcap")["status"] == "unknown"


def test_a_capture_without_rdma_says_what_it_holds():
    result = run("check", CAPTURES / "iwarp_rping.pcap")
    assert result.returncode == 3
    assert (
        result.stdout.startswith("UNKNOWN") and "no InfiniBand or RoCE packets, only 48 iWARP, 15 TCP" in result.stdout
    )


def test_a_compression_bomb_is_refused(tmp_path):
    (tmp_path / "bomb").write_bytes(zstd(craft.pcap([])) + zstd(bytes(2**26)) * 4096)
    result = run("check", tmp_path / "bomb")
    assert result.returncode == 3 and "no record within 16 MiB" in result.stderr


def test_more_flows_than_the_limit_stop_the_reading():
    record = craft.pcap([craft.roce(craft.bth(0x04, qp=0) + bytes(4))[:-4] + bytes(4)])[24:]
    content = craft.pcap([]) + b"".join(record[:63] + qp.to_bytes(3, "big") + record[66:] for qp in range(2, 600_000))
    result = run("check", "-", stdin=content)
    assert result.returncode == 3 and "more than the limit of 500,000 flows" in result.stderr

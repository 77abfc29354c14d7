"""The drop-in against the vendor's own program, on the same bytes."""

import json
import os
import random
import struct
import subprocess

import pytest
from fake_executive import HEADER, Executive, serving
from terminal import run_on_terminal
from tool import FABSCOPE, run, validate

GID = "0xfe80000000000000:0x0011750101000001"
OTHER_GID = "0xfe80000000000000:0x0011750101000003"
ENV = {**os.environ, "TZ": "EST5", "PATH": os.environ["PATH"] + ":/usr/sbin"}

SIZES = {
    **dict.fromkeys(["systemguid", "nodeguid", "portguid", "lid", "desc", "node"], 116),
    **dict.fromkeys(["scsc", "slsc", "scsl", "scvlt", "scvlr", "scvlnt", "trace"], 40),
    **dict.fromkeys(["pkey", "linfdb", "mcfdb", "portgroup", "portgroupfdb", "cableinfo"], 72),
    **dict.fromkeys(["vfinfo", "vfinfocsv", "vfinfocsv2"], 128),
    **dict.fromkeys(["link", "conginfo", "swportcong"], 12),
    **dict(classportinfo=80, path=64, portinfo=378, sminfo=34, swinfo=92, vlarb=264, service=176, mcmember=52),
    **dict(inform=48, fabricinfo=408, quarantine=216, swcongset=84, hficongset=206, hficongcon=138, bfrctrl=140),
    **dict(dglist=64, dgmember=144, dtree=216, swcost=516),
}
LEGACY_SIZES = {"classportinfo": 72, "node": 108, "portinfo": 68, "inform": 60}
# Where the vendor's program would read past a text that has no end.
TEXT_ENDS = {"service": [111], "dglist": [63], "dgmember": [71, 143], "dtree": [183]}
TEXT_ENDS |= dict.fromkeys(["vfinfo", "vfinfocsv", "vfinfocsv2"], [71])


def vendor(*arguments):
    return subprocess.run(["opasaquery", *arguments], capture_output=True, timeout=60, env=ENV)


def ours(*arguments):
    return run("opasaquery", *arguments, env=ENV)


def scrambled(rng, size):
    """Mostly small numbers, so that each enumeration is hit."""
    zeros = rng.choice([0, 0.3, 0.8])
    return bytearray(0 if rng.random() < zeros else rng.getrandbits(rng.choice([2, 4, 6, 8, 8])) for _ in range(size))


def keep_in_range(kind, record, rng):
    """Keeps to what the vendor's C defines."""
    for end in TEXT_ENDS.get(kind, []):
        record[end] = 0
    if kind == "portinfo" and len(record) == 378:
        filled = rng.choice([0, 3, 8, 8])
        for entry in range(8):
            struct.pack_into(">Q", record, 258 + 16 * entry, rng.getrandbits(31) if entry < filled else 0)
        for offset in range(62, 76, 2):
            record[offset] = 0
    if kind in ("path", "mcmember"):
        record[56 if kind == "path" else 43] &= 0xDF
    if kind == "pkey":
        record[4] = 0
    if kind == "fabricinfo":
        record[0:40:4] = bytes(10)
    if kind == "vlarb":
        record[5] %= 4
    if kind == "dtree":
        record[8:32] = bytes(24)
    return record


def cable_halves(rng, port):
    page = scrambled(rng, 128)
    page[0] = rng.choice([0x11, 0x18])
    page[2] = page[75] = rng.choice([0x0C, 0x0D, 0x23, 0x24, 7])
    texts = [(20, 16), (40, 16), (56, 2), (68, 16), (84, 8)] if page[0] == 0x11 else [(1, 16), (20, 42)]
    for start, length in texts:
        page[start : start + length] = bytes(rng.choice(b"AB12  ") for _ in range(length))
    kind = rng.choice([4, 4, 4, 2])
    halves = [struct.pack(">IBBH", 7, port, 63 << 1, (128 + at) << 4 | kind) + page[at : at + 64] for at in (0, 64)]
    return rng.choice([halves, halves, halves, halves[:1], halves[1:]])


def records_of(kind, size, rng):
    if kind == "cableinfo":
        return [half for port in range(60) for half in cable_halves(rng, port)]
    count = 1 if kind in ("classportinfo", "fabricinfo") else 150
    return [keep_in_range(kind, scrambled(rng, size), rng) for _ in range(count)]


def test_there_are_44_types():
    listed = ours("--help").stderr.split("each takes:\n")[1]
    assert sorted(line.split()[0] for line in listed.splitlines()) == sorted(SIZES) and len(SIZES) == 44


@pytest.mark.lab
@pytest.mark.parametrize("kind, legacy", [(kind, False) for kind in SIZES] + [(kind, True) for kind in LEGACY_SIZES])
def test_scrambled_records_print_as_the_vendor_prints_them(kind, legacy):
    records = records_of(kind, (LEGACY_SIZES if legacy else SIZES)[kind], random.Random(kind))
    with Executive(serving(*records)) as executive:
        arguments = [*executive.oob, "-x", GID, "-o", kind, *["-I"] * legacy, *["-u", GID] * (kind == "trace")]
        expected, got = vendor(*arguments), ours(*arguments)
    assert (expected.returncode, got.returncode) == (0, 0), got.stderr
    assert len(expected.stdout) > 200
    assert got.raw.split(b"\n") == expected.stdout.split(b"\n")


@pytest.mark.parametrize("kind", [kind for kind in SIZES if "csv" not in kind])
def test_scrambled_records_make_valid_json_and_harmless_text(kind):
    with Executive(serving(*records_of(kind, SIZES[kind], random.Random(kind))[:20])) as executive:
        arguments = ["query", kind, *executive.fe, *["--from", "1", "--to", "2"] * (kind in ("path", "trace"))]
        assert validate(json.loads(run(*arguments, "--json").stdout), "query")["records"]
        assert run(*arguments, "--verbose").stdout.replace("\n", "").isprintable()


SELECTIONS = {
    "node": ["-l 0x10203", "-t fi", "-t sw", "-s 0x11", "-n 022", "-g 33", "-d edge1", "-l 1 -t sw"],
    "node -I": ["-l 5", "-t sw", "-s 1", "-n 2", "-g 3", "-d edge1"],
    "path": [
        "",
        "-l 3",
        "-k 0x8001",
        "-L 2",
        "-S 0x1122334455",
        "-g 7",
        f"-u {OTHER_GID}",
        "-P 5_6",
        f"-G {GID}_{OTHER_GID}",
    ],
    "trace": ["-g 7", f"-u {OTHER_GID}", "-P 5_6", f"-G {GID}_{OTHER_GID}"],
    "service": [f"-u {GID}", "-S 9"],
    "mcmember": ["-l 0xc001", "-l 0xf0000002", "-k 0xffff", f"-u {GID}", f"-m {GID}", "-L 3"],
    "inform": ["-l 4"],
    "inform -I": [f"-u {GID}"],
    "vfinfo": ["-k 1", "-i 2", f"-m {GID}", "-S 5", "-L 17", "-d Default"],
    "dgmember": ["-l 2", "-g 3", "-d edge1", "-D All"],
    "sminfo": ["-l 2"],
    **dict.fromkeys("portinfo swinfo link scsc slsc scsl scvlt scvlr scvlnt vlarb pkey linfdb mcfdb".split(), ["-l 9"]),
    **dict.fromkeys("conginfo swcongset swportcong hficongset hficongcon bfrctrl cableinfo".split(), ["-l 9"]),
    **dict.fromkeys(["portgroup", "portgroupfdb", "dtree", "swcost", "portinfo -I"], ["-l 9"]),
}


@pytest.mark.lab
@pytest.mark.parametrize("output", SELECTIONS)
def test_each_selector_makes_the_vendors_request(output):
    def essence(request):
        return request[:4], request[16:24], request[48:HEADER], request[HEADER:].rstrip(b"\0")

    with Executive(serving()) as executive:
        for selector in SELECTIONS[output]:
            words = [word.replace("_", " ") for word in f"-o {output} {selector}".split()]
            expected, got = [tool(*executive.oob, "-x", GID, *words) for tool in (vendor, ours)]
            assert (got.returncode, got.raw) == (expected.returncode, expected.stdout) == (0, b"No Records Returned\n")
            assert essence(executive.requests[-1]) == essence(executive.requests[-2]), selector


@pytest.mark.lab
@pytest.mark.parametrize("status", [0x0002, 0x0004, 0x001C, 0x0014, 0x0100, 0x0300, 0x0600, 0x0700])
def test_a_refusal_reads_as_the_vendors(status):
    with Executive(serving(status=status)) as executive:
        expected, got = vendor(*executive.oob), ours(*executive.oob)
    assert (got.returncode, got.raw) == (expected.returncode, expected.stdout) and got.returncode == 1


@pytest.mark.lab
@pytest.mark.parametrize(
    "arguments",
    [
        "-o nonsense",
        "-o link -I",
        "-l x",
        "-L 32",
        "-t router",
        "-o link -d a",
        "-o trace",
        "-u 1",
        "-P 1",
        "stray",
        "-Z",
    ]
    + ["-l", "-o mcmember -l 5", "-I -l 0xc000", "-I -o path -L 16", "-T /nonexistent", "-o path", "--help"],
)
def test_bad_usage_has_the_vendors_exit_code(arguments):
    with Executive(serving()) as executive:
        expected, got = [tool(*executive.oob, *arguments.split()) for tool in (vendor, ours)]
    assert (got.returncode, got.raw) == (expected.returncode, b"") and got.stderr and not executive.requests


def test_a_link_of_its_name_runs_it_and_only_a_terminal_gets_escapes(tmp_path):
    (tmp_path / "opasaquery").symlink_to(FABSCOPE)
    with Executive(serving(bytes(52) + b"a\x1b[2Jb".ljust(64, b"\0"))) as executive:
        command = [tmp_path / "opasaquery", *executive.fe, "-o", "desc"]
        assert subprocess.run(command, capture_output=True, timeout=60).stdout == b"a\x1b[2Jb\n"
        assert run_on_terminal(command, check=True).stdout == b"a\\x1b[2Jb\r\n"

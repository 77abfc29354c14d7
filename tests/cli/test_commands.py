"""How the commands behave in scripts, pipes and terminals."""

import json
import select
import signal
import stat
import subprocess

import pytest

import craft
from terminal import run_on_terminal
from tool import CAPTURES, FABSCOPE, check, run, validate

LOSSY = CAPTURES / "rc_write_loss-at-main.pcap"


def on_terminal(*arguments, **environment):
    return run_on_terminal([FABSCOPE, *arguments], env={"TERM": "xterm", **environment}).stdout.decode()


def next_line(stream):
    assert select.select([stream], [], [], 30)[0], "nothing came"
    return stream.readline()


def start(*arguments):
    return subprocess.Popen(
        [FABSCOPE, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    )


@pytest.mark.parametrize("command", ["check", "flows", "decode", "topo", "route"])
def test_help_has_examples(command):
    result = run(command, "--help")
    assert result.returncode == 0 and f"Examples:\n  fabscope {command}" in result.stdout


@pytest.mark.parametrize(
    "arguments, code, cause",
    [
        ([], 2, "name a command"),
        (["frobnicate"], 2, "frobnicate"),
        (["check", "--state", "s"], 3, "goes with --local"),
        (["check", "--interval", "soon"], 3, "--interval: 'soon' is not a length of time"),
        (["topo", "--device", "a:b"], 2, "--device: 'a:b' is not a device"),
        (["route"], 2, "give --from and --to"),
        (["check", "--nope", LOSSY], 3, "--nope"),
        (["check", "--format", "xml", LOSSY], 3, "xml"),
        (["flows"], 2, "name a capture"),
        (["decode", LOSSY, "--fields", "psn"], 2, "did you mean 'infiniband.bth.psn'"),
        (["decode", LOSSY, "--filter", "udp and"], 2, "--filter: column 8"),
        (["decode", LOSSY, "--fields", "frame.len", "--json"], 2, "does not go with"),
    ],
)
def test_bad_usage_gets_one_line(arguments, code, cause):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert cause in result.stderr


def test_fields_give_a_line_for_every_packet_wherever_the_file_is_named():
    lines = run("decode", "--fields", "Frame.Number, ucx.psn", "-e", "frame.len", LOSSY).stdout.splitlines()
    assert lines == [f"{number}\t\t{len(frame)}" for number, (_, frame) in enumerate(craft.read_pcap(LOSSY), 1)]


@pytest.mark.parametrize("name", ["cm_reject.pcap", "ucx_ud_am.pcap"])
def test_decode_gives_one_valid_json_document_a_line(name):
    packets = [
        validate(json.loads(line), "decode") for line in run("decode", "--json", CAPTURES / name).stdout.splitlines()
    ]
    assert [packet["frame"] for packet in packets] == list(range(1, len(craft.read_pcap(CAPTURES / name)) + 1))
    assert any(packet["fields"].get("infiniband.bth.opcode") == [100] for packet in packets)


def test_verbose_spells_codes_out():
    text = run("decode", "--verbose", CAPTURES / "cm_reject.pcap", "--filter", "infiniband.cm.rej").stdout
    assert "    infiniband.cm.rej.reason: 0x0008 (invalid service ID)\n" in text
    assert "    fabscope.icrc: good\n" in text


def test_colour_is_for_terminals_alone():
    assert "\x1b[" in on_terminal("check", LOSSY)
    assert "\x1b" not in on_terminal("check", LOSSY, NO_COLOR="1") + run("check", LOSSY).stdout


def test_names_from_the_fabric_and_the_file_system_stay_text(tmp_path):
    hostile = b"\x1b[2J\t\n\xff{}".ljust(16, b"\0")
    # With no ICRC, since the name no longer matches it.
    records = [
        (time, frame.replace(b"peer".ljust(16, b"\0"), hostile)[:-4] + bytes(4))
        for time, frame in craft.read_pcap(CAPTURES / "ucx_ud_no_reply.pcap")
    ]
    path = tmp_path / "a\x1b[31m\nb.pcap"
    path.write_bytes(craft.pcap(records))
    for arguments in (
        ["check"],
        ["flows"],
        ["decode"],
        ["decode", "--verbose"],
        ["decode", "--fields", "ucx.ctl.host"],
    ):
        result = run(*arguments, path, f"{path}.missing")
        assert r"\x1b[2J\t\n\xff{}" in result.stdout
        assert "\x1b" not in result.stdout + result.stderr
    assert "\x1b[2J\t\n\ufffd{}" in check(path)["findings"][0]["hosts"]


def test_a_closed_pipe_ends_quietly():
    with start("decode", "--verbose", *sorted(CAPTURES.glob("rc_*"))) as process:
        next_line(process.stdout)
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize(
    "arguments, code", [(["decode"], 1), (["flows"], 1), (["check"], 3), (["decode", "--write", "/dev/full"], 1)]
)
def test_a_full_disk_is_reported(arguments, code):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [FABSCOPE, *arguments, CAPTURES / "rc_write.pcap"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == code and result.stderr.count("No space left on device") == 1


def test_decode_shows_packets_as_they_come():
    records = craft.read_pcap(LOSSY)
    with start("decode", "-") as process:
        process.stdin.write(craft.pcap(records[:1]))
        assert next_line(process.stdout).startswith(b"1 ")
        process.stdin.write(craft.pcap(records[1:2])[24:])
        assert next_line(process.stdout).startswith(b"2 ")


def test_ctrl_c_gives_what_was_gathered():
    with start("check", "-") as process:
        # More than a pipe holds, so the program has started reading once this returns.
        process.stdin.write(LOSSY.read_bytes())
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 1
        assert b"packet-loss" in process.stdout.read() and b"interrupted" in process.stderr.read()


def test_write_keeps_packets_private_and_never_harms_an_input(tmp_path):
    copy = tmp_path / "copy.pcap"
    assert run("decode", LOSSY, "--write", copy).returncode == 0
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    content = copy.read_bytes()
    (tmp_path / "link").symlink_to(copy)
    for arguments in ([tmp_path / "link"], [tmp_path / "missing"], [LOSSY, "--filter", "nonsense"]):
        assert run("decode", *arguments, "--write", copy).returncode != 0
        assert copy.read_bytes() == content


def test_mixed_link_types_are_written_as_pcapng(tmp_path):
    sources = [CAPTURES / "rc_write.pcap", CAPTURES / "rc_write_sll2.pcap"]
    assert (
        run("decode", "-", stdin=run("decode", *sources, "--write", "-").raw).stdout == run("decode", *sources).stdout
    )
    assert ".pcapng" in run("decode", *sources, "--write", tmp_path / "mixed.pcap").stderr

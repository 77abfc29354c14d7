"""Faulty replies from a Fabric Executive, and TLS to it."""

import socket
import ssl
import struct
import time

import pytest
from certificates import make_certificates, tls_arguments
from fake_executive import HANG_UP, MAGIC, Executive, frame, reply, serving
from tool import run

NODES = [struct.pack(">I48x64s", lid, b"node%d" % lid) for lid in (1, 2, 3)]
NAMES = "node1\nnode2\nnode3\n"


def changed(mad, offset, value):
    return mad[:offset] + value + mad[offset + len(value) :]


def late():
    """Answers each request only when the next one comes."""
    held = []

    def answer(request):
        held.append(request)
        return [frame(reply(earlier, NODES)) for earlier in held[-2:-1]]

    return answer


def endless(request):
    yield frame(reply(request, NODES * 1000))[:30]
    for _ in range(10_000):
        time.sleep(0.02)
        yield b"\0"


FAULTS = {
    "silence": (lambda request: [], "no reply in 2 attempts; the Fabric Executive, or the manager behind it"),
    "hung manager": (serving(status=0x0100), "the Fabric Executive is up, but the fabric manager has hung"),
    "late": (late(), "what came was late, or for another request"),
    "other transaction": (lambda r: [frame(changed(reply(r, NODES), 15, b"\x77"))], "late, or for another request"),
    "other attribute": (lambda r: [frame(changed(reply(r, NODES), 17, b"\x12"))], "was about attribute 0x0012"),
    "other class": (lambda r: [frame(changed(reply(r, NODES), 1, b"\x32"))], "had class 0x32"),
    "other format": (lambda r: [frame(changed(reply(r, NODES), 2, b"\x02"))], "in InfiniBand's format"),
    "stalled": (lambda r: [frame(reply(r, NODES))[:100]], "stalled after 100 bytes"),
    "stalled in the header": (lambda r: [frame(reply(r, NODES))[:5]], "stalled after 5 bytes"),
    "trickling": (endless, "stalled after"),
    "hung up": (lambda r: [frame(reply(r, NODES))[:100], HANG_UP], "closed the connection, 100 bytes into a reply"),
    "hung up at once": (lambda r: [HANG_UP], "it may want TLS"),
    "narrow stride": (serving(*NODES, stride=8), "8 bytes apart, but each has 116"),
    "double stride": (serving(*NODES[:2], stride=240), "240 bytes apart"),
    "no header": (lambda r: [frame(reply(r)[:30])], "30 bytes, too few for its header"),
    "overlong MAD": (lambda r: [frame(reply(r, NODES), 0x7FFFFFF0)], "claims a MAD of 2147483632"),
    "overlong frame": (lambda r: [struct.pack(">IIII8x", MAGIC, 2**32 - 1, 0x80, 56)], "over the limit of 1 GiB"),
    "not a frame": (lambda r: [b"HTTP/1.1 400 Bad Request\r\n\r\n"], "not a Fabric Executive's frame"),
    "busy": (serving(status=1), "busy"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_reply_is_an_error_and_never_data(fault):
    answer, words = FAULTS[fault]
    # Only what is noticed by waiting gets a short wait.
    waits = fault in ("silence", "late", "trickling") or fault.startswith(("other", "stalled"))
    timeout = "0.15" if fault == "trickling" else "0.7" if waits else "20"
    with Executive(answer) as executive:
        result = run("query", "desc", "--timeout", timeout, *executive.fe)
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr or (fault == "trickling" and "no reply" in result.stderr)


@pytest.mark.parametrize("size, words", [(96, "has 96 of the record's 248 bytes"), (4096, "4096 bytes for one record")])
def test_a_counter_record_of_the_wrong_size_is_an_error(size, words):
    with Executive(serving(bytes(size))) as executive:
        result = run("query", "pa-counters", "--node", 1, "--port", 1, *executive.fe)
    assert (result.returncode, result.stdout) == (1, "") and words in result.stderr


def test_the_drop_in_prints_no_part_of_a_table_that_was_cut_short():
    with Executive(lambda request: [frame(reply(request, NODES)[:-10])]) as executive:
        result = run("opasaquery", *executive.oob)
    assert (result.returncode, result.stdout) == (
        1,
        "Failed: FERROR\n",
    ) and "cut short after 2 records" in result.stderr


def test_traps_and_any_way_of_splitting_the_stream_change_nothing():
    def answer(request):
        trap = changed(changed(reply(request), 3, b"\x06"), 17, b"\x02")
        return [bytes([byte]) for byte in frame(trap) + frame(reply(request, NODES))]

    with Executive(answer) as executive:
        assert run("query", "desc", *executive.fe).stdout == NAMES


def test_a_port_where_nothing_listens_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = run("query", "node", "--fe", address)
        assert result.returncode == 1 and f"{address}: cannot connect: Connection refused" in result.stderr
        assert [run(tool, "--fe", address).returncode for tool in ("opasaquery", "opapaextract")] == [1, 255]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("tls"))


def secure_executive(keys, name="manager"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / f"{name}.pem", keys / f"{name}.key")
    context.load_verify_locations(keys / "ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    return Executive(serving(*NODES), context)


def test_tls_with_a_client_certificate(keys):
    with secure_executive(keys) as executive:
        assert run("query", "desc", *executive.fe, *tls_arguments(keys)).stdout == NAMES
        assert run("query", "desc", *executive.fe, *tls_arguments(keys), "--tls-name", "manager").stdout == NAMES


@pytest.mark.parametrize(
    "server, arguments, words",
    [
        ("stranger", "--tls-ca ca.pem --tls-cert client.pem --tls-key client.key", "certificate is not trusted"),
        ("client", "--tls-ca ca.pem --tls-cert client.pem --tls-key client.key", "not for '127.0.0.1'"),
        ("manager", "--tls-ca ca.pem --tls-name other", "not for 'other'"),
        ("manager", "--tls-ca ca.pem --tls-crl crl.pem", "certificate revoked"),
        ("manager", "--tls-ca ca.pem", "Fabric Executive 127.0.0.1"),
        ("manager", "--tls-ca missing.pem", "cannot use missing.pem: No such file"),
        ("manager", "--tls-ca ca.pem --tls-cert client.pem --tls-key manager.key", "cannot use manager.key"),
        ("manager", "", "Fabric Executive 127.0.0.1"),
    ],
)
def test_no_request_reaches_a_peer_unless_both_are_verified(keys, server, arguments, words):
    with secure_executive(keys, server) as executive:
        result = run("query", "desc", *executive.fe, *arguments.split(), cwd=keys)
    assert (result.returncode, result.stdout, executive.requests) == (1, "", []) and words in result.stderr


def test_a_failed_handshake_is_not_a_connection(keys):
    with Executive(serving(*NODES)) as executive:
        result = run("query", "desc", *executive.fe, *tls_arguments(keys))
    assert result.returncode == 1 and "the TLS handshake failed" in result.stderr


@pytest.mark.parametrize(
    "text, name",
    [
        ("<!-- <SslSecurityEnabled>0</SslSecurityEnabled> --><SslSecurityEnabled>yes", "Enabled"),
        ("<SslSecurityEnabled>1</SslSecurityEnabled><SslSecurityFFCaCRLEnabled>yes", "FFCaCRLEnabled"),
    ],
)
def test_settings_that_cannot_be_understood_do_not_mean_less_security(tmp_path, text, name):
    (tmp_path / "tls.xml").write_text(text)
    with Executive(serving(*NODES)) as executive:
        result = run("opasaquery", *executive.oob, "-T", tmp_path / "tls.xml")
    assert (result.returncode, executive.requests) == (2, []) and f"no number in <SslSecurity{name}>" in result.stderr

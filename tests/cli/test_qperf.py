"""The drop-in, and the native commands, beside Debian's qperf on loopback."""

import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from links import DROP_IN, HOST, RC_TESTS, SOCKET_TESTS, STOCK, UC_TESTS, UD_TESTS, FakeFabric, Server
from links import check_qperf_figures, figures_of, first_progress, reserved_port, results_of
from tool import FABSCOPE

pytestmark = pytest.mark.lab

PAIRS = {"stock-client": (STOCK, DROP_IN), "stock-server": (DROP_IN, STOCK)}


def both(*arguments, env=None):
    return [
        subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True, timeout=60, env=env)
        for program in (STOCK, DROP_IN)
    ]


@pytest.fixture(scope="module")
def stock():
    with Server(program=STOCK) as running:
        yield running


@pytest.fixture(scope="module")
def mixed_runs(tmp_path_factory):
    """Each takes a whole second, so several run at once. The RDMA tests are addressed by LID, on the fake."""
    folder = tmp_path_factory.mktemp("mixed")

    def one(case):
        (client, server), test = PAIRS[case[0]], case[1]
        fabric = FakeFabric(folder)
        size = ["-m", "1K"] if test.endswith("_bw") else []
        with Server(program=server, env=fabric.host(8)) as peer:
            return peer.qperf(client, "-t", 1, "-to", 30, "-uu", "-un", "-vvs", *size, test, env=fabric.host(16))

    cases = [(pair, test) for pair in PAIRS for test in SOCKET_TESTS + RC_TESTS + UC_TESTS + UD_TESTS]
    with ThreadPoolExecutor(5) as pool:
        return dict(zip(cases, pool.map(one, cases)))


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("test", SOCKET_TESTS + RC_TESTS + UC_TESTS + UD_TESTS)
def test_one_end_can_be_replaced(mixed_runs, pair, test):
    done = mixed_runs[pair, test]
    assert done.returncode == 0, done.stdout + done.stderr
    check_qperf_figures(test, done.stdout)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_counted_run_and_quit(pair, tmp_path):
    (client, server), fabric = PAIRS[pair], FakeFabric(tmp_path)
    with Server(program=server, env=fabric.host(8)) as peer:
        done = peer.qperf(client, "-n", 500, "-m", 100, "-uu", "-vvs", "rc_bw", "quit", env=fabric.host(16))
        assert done.returncode == 0 and done.stdout.endswith("quit:\n") and peer.process.wait(30) == 0
    assert figures_of(done.stdout)["recv_bytes"] == 50_000


@pytest.mark.parametrize("pair", PAIRS)
def test_a_datagram_needs_no_more_than_its_own_size(pair, tmp_path):
    (client, server), fabric = PAIRS[pair], FakeFabric(tmp_path)
    with Server(program=server, env=fabric.host(8, mtu=1024)) as peer:
        done = peer.qperf(client, "-t", 1, "ud_lat", env=fabric.host(16, mtu=1024))
    assert done.returncode == 0 and "latency" in done.stdout, done.stdout + done.stderr


def rows(text):
    """Without what a measurement decides: its value, its prefix, and the rows that are left out at zero."""
    text = re.sub(r"^.*_cpus_(user|intr|kernel|iowait) .*\n", "", text, flags=re.M)
    measured = r"^( +(?:\w*(?:bw|cost|used|_time|bytes|msgs)|latency|msg_rate) += +)[\d.,]+ "
    text = re.sub(
        measured + r"(?:[KMG]i?|[num](?=s)|bytes|bits|sec|million)?(?:B|b|s)?(\S*).*", r"\1\2", text, flags=re.M
    )
    return [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    "arguments",
    [
        "-vv tcp_bw",
        "-vv -e 5 -m 1500 -lsb 1234567 -rsb 3M udp_lat",
        "-v -un -ub -ar1 -m 1.5K udp_bw",
        "-uu -vvu -lto 0.5m -oo msg_size:1K:2K:*2 tcp_lat",
    ],
)
def test_the_same_rows_in_the_same_units(stock, arguments):
    theirs, ours = both(HOST, "-lp", stock.port, "-t", 1, *arguments.split())
    assert ours.returncode == 0 and rows(ours.stdout) == rows(theirs.stdout)


def test_conf_is_the_same_text(stock):
    theirs, ours = both(HOST, "-lp", stock.port, "conf")
    # qperf calls equal processors mixed when their clocks differ for the moment.
    assert ours.stdout == theirs.stdout or "Mixed CPUs" in theirs.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "-V",
        "-x",
        "-t",
        "-oo",
        "-t 1",
        "-u -a 1 -V",
        "tcp_bw",
        HOST,
        f"{HOST} tcp_speed",
        "-m 4x",
        "-m -1",
        "-t 1w",
        "-n 1.5",
        "-sl 16",
        f"-i {'x' * 64}",
        "-oo colour:1:2:1",
        "-oo m:1:2:0",
        "-oo m:1::1",
        "--help nothing",
    ],
)
def test_the_same_complaints_and_exit_codes(arguments):
    theirs, ours = both(*arguments.split())
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)


def test_every_option_in_qperfs_help_is_taken():
    summary = both("--help", "opts")[0].stdout
    options = re.findall(r"^ *(-[-\w]+)( \w[\w:]*)?(?: \((-\w+)\))? +[A-Z]", summary, re.M)
    assert len(options) > 60
    for name, value, letters in options:
        values = ["m:1:1:1" if name == "--loop" else "1"] if value or "static_rate" in name else []
        for option in {name, letters or name} - {"--help", "-h"}:
            assert subprocess.check_output([*DROP_IN, option, *values, "-V"], text=True) == "qperf 0.4.11\n"


@pytest.mark.parametrize("cm", [[], ["-cm1"]])
def test_the_same_warnings_about_unused_options(cm, tmp_path):
    options = "-ar1 -lca 0 -f1 -li a -ri b -m 8 -mt 1K -cp1 -ip 9 -lnr 1 -sl 1 -sb 8K -sp 1 -rsr 10 -t 1 -to 9".split()
    for test in ["quit", *SOCKET_TESTS, "sctp_bw", "rds_bw", *RC_TESTS, *UC_TESTS, *UD_TESTS]:
        with reserved_port() as port:
            runs = both(HOST, "-lp", port, "-ws", 0, *options, *cm, test, env=FakeFabric(tmp_path).host(8))
        theirs, ours = (re.findall("^warning.*", done.stdout, re.M) for done in runs)
        assert ours == theirs and runs[1].returncode == 1
    assert runs[1].stdout == runs[0].stdout


def test_a_link_of_that_name_and_its_help(tmp_path):
    (tmp_path / "qperf").symlink_to(FABSCOPE)
    listed = subprocess.check_output([tmp_path / "qperf", "--help", "tests"], text=True)
    assert len(listed.splitlines()) == 36
    assert "--rd_atomic" in subprocess.check_output([tmp_path / "qperf", "-h", "rc_rdma_read_bw"], text=True)


def test_the_rest_run_after_a_transport_that_the_server_lacks(stock, tmp_path):
    done = stock.qperf(DROP_IN, "-n", 5, "xrc_bw", "sdp_lat", "tcp_lat", env=FakeFabric(tmp_path).host(8))
    assert done.returncode == 1 and done.stderr.startswith("server: bad request index")
    assert "the kernel has no SDP\ntcp_lat:\n    latency" in done.stdout


def test_bench_takes_percentiles_from_a_stock_server(stock):
    (result,) = stock.bench("tcp_lat", "--count", 100)
    assert result["latency_ns"]["samples"] == 100
    assert result["server"]["fabscope"] is result["server"]["counters"] is None
    for option in ["--verify"], ["--streams", 2], ["--count", 5]:
        assert "stock qperf" in stock.bench("tcp_bw", *option, status=1)[0]["failure"]["cause"]


def test_ctrl_c_ends_the_test_on_a_stock_server_too(stock):
    command = stock.command("tcp_bw", "--time", 50, "--json", "--progress", "--interval", 0.1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
        first_progress(client)
        client.send_signal(signal.SIGINT)
        (result,) = results_of(client.communicate(timeout=25)[0])
    assert result["failure"]["kind"] == "interrupted" and result["bytes_per_second"] > 0
    stock.bench("conf")


def test_a_time_under_a_second_is_refused_as_that():
    done = subprocess.run([*DROP_IN, HOST, "-t", "0.2", "tcp_bw"], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and done.stdout.startswith("-t: 0.2 is less than qperf's shortest test")

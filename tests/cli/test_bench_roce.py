"""Link tests between two guests with Soft-RoCE, SCTP and RDS, judged by qperf, the kernel and a capture."""

import re
import subprocess

import pytest
from links import RC_TESTS, UC_TESTS, UD_TESTS, check_qperf_figures, figures_of, results_of
from tool import FABSCOPE, ROOT, flows

pytestmark = pytest.mark.lab

COUNTED_TESTS = RC_TESTS + UC_TESTS + UD_TESTS
# TCP and UDP meet qperf on loopback, in test_qperf.py.
QPERF_TESTS = ["sctp_bw", "sctp_lat", "rds_bw", "rds_lat", *RC_TESTS]
COUNT = 24

PEER = f"{FABSCOPE} serve & qperf -lp 19766 & wait"
MAIN = f"""
record() {{ name=$1; shift; "$@" >$name.out 2>$name.err; echo $? >$name.status; }}
bench() {{ name=$1; shift; record $name {FABSCOPE} bench --json --timeout 20 "$@"; }}
counters() {{ for file in /sys/class/infiniband/rxe0/ports/1/hw_counters/*; do
    read -r value <$file; echo ${{file##*/}} $value; done >$1; }}
{FABSCOPE} bench peer conf --wait-server 200 >/dev/null

tcpdump -i eth0 -s 160 -B 16384 --immediate-mode -U -Z root -w /run/all.pcap udp port 4791 or 9 2>tcpdump.err &
until grep -q listening tcpdump.err; do sleep 0.1; done
for test in {" ".join(COUNTED_TESTS)}; do
    case $test in ud_*) size=1000 ;; *) size=2500 ;; esac
    counters $test.before
    bench $test peer $test --count {COUNT} --size $size --warm-up 0 --verify
    counters $test.after
done
# tcpdump drops what it has not read when it is ended, so wait for a last packet to reach the file.
echo the-last-packet >/dev/udp/peer/9
until grep -q the-last-packet /run/all.pcap; do sleep 0.1; done
kill $!; wait; cp /run/all.pcap .

bench timed peer rc_bw uc_bi_bw ud_bw rc_lat --time 0.3 --warm-up 0 --traffic-class 104
bench polled peer rc_bw rc_lat ud_lat --count 8 --size 64 --warm-up 0 --poll --streams 2
bench ipv6 2001:db8::2 rc_lat ud_lat udp_lat sctp_lat --count 5 --warm-up 0
bench override peer rc_lat --count 5 --warm-up 0 --gid-index 2
bench cm peer rc_bw rc_rdma_read_bw --count 20 --size 4KiB --cm --streams 2 --verify
bench rails peer rc_bw --device all --count 20 --size 4KiB --streams 2 --verify
bench sockets peer sctp_bw rds_bw rds_lat --count 20 --warm-up 0 --verify
bench lacking peer xrc_bw sdp_bw tcp_lat --count 5 --warm-up 0
record drop-in {FABSCOPE} qperf peer -to 30 -n 20 -uu -vvu rc_bw ud_bw
record stock-without-cm qperf peer -to 30 rc_lat

for test in {" ".join(QPERF_TESTS)}; do
    case $test in rc_* | ver_*) cm=-cm1 ;; *) cm= ;; esac
    case $test in *_bw) size='-m 1K' ;; *) size= ;; esac
    record stock-client-$test qperf peer -t 1 -to 30 -uu -un -vvs $cm $size $test &
    record stock-server-$test {FABSCOPE} qperf peer -lp 19766 -t 1 -to 30 -uu -un -vvs $cm $size $test
    wait
done

lose() {{
    tc qdisc replace dev eth0 root handle 1: prio
    tc qdisc replace dev eth0 parent 1:3 netem loss $1
    tc filter replace dev eth0 parent 1: protocol ip u32 match ip protocol 17 0xff flowid 1:3
}}
lose 20%
bench lossy peer ud_bw udp_bw --count 200 --size 64 --batch 1
tc -s qdisc show dev eth0 parent 1:3 >lossy.tc
bench resent peer rc_bw ud_lat --count 40 --size 64 --warm-up 0
tc qdisc del dev eth0 root
lose 100%
record black-hole {FABSCOPE} bench --json peer rc_bw --count 5 --size 64 --timeout 2
tc qdisc del dev eth0 root

ip link set eth0 mtu 9000
bench mtu peer rc_bw --count 5 --size 8KiB
bench mtu-cm peer rc_bw --count 5 --cm
"""


class Guests:
    def __init__(self, folder):
        self.folder = folder
        (folder / "main.sh").write_text(MAIN)
        command = [ROOT / "lab" / "rdma-vm", "--timeout", "900", "--peer", PEER, "bash", "main.sh"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        self.server_log = done.stderr

    def read(self, name):
        return (self.folder / name).read_text()

    def output(self, name, status=0):
        assert int(self.read(f"{name}.status")) == status, self.read(f"{name}.err") + self.read(f"{name}.out")
        return self.read(f"{name}.out")

    def results(self, name, status=0):
        return results_of(self.output(name, status))

    def kernel_counts(self, test):
        before, after = (dict(map(str.split, self.read(f"{test}.{at}").splitlines())) for at in ("before", "after"))
        return {name: int(after[name]) - int(before[name]) for name in before}


@pytest.fixture(scope="module")
def guests(tmp_path_factory):
    return Guests(tmp_path_factory.mktemp("roce"))


@pytest.fixture(scope="module")
def captured(guests):
    """The flows that began during each test."""
    assert "\n0 packets dropped by kernel" in guests.read("tcpdump.err")
    starts = [(results_of(guests.read(f"{test}.out"))[0]["started"], test) for test in COUNTED_TESTS]
    by_test = {test: [] for test in COUNTED_TESTS}
    for flow in flows(guests.folder / "all.pcap")["flows"]:
        by_test[max(start for start in starts if start[0] < flow["first_seen"])[1]].append(flow)
    return by_test


def counters_of(end):
    return {counter["name"]: counter["change"] for counter in end["counters"]}


@pytest.mark.parametrize("test", COUNTED_TESTS)
def test_counts_agree_with_the_kernel(guests, test):
    (result,) = guests.results(test)
    client, server, kernel = result["client"], result["server"], guests.kernel_counts(test)
    assert (client["received"] if "read" in test else server["received"])["messages"] == COUNT
    assert result["corrupt_messages"] == 0 and not result["lost_messages"]

    sends = not re.search("rdma|swap|add", test)
    takes_receives = not re.search("read|poll|swap|add", test)
    assert kernel["rdma_sends"] == (client["sent"]["messages"] if sends else 0)
    assert kernel["rdma_recvs"] == (client["received"]["messages"] if takes_receives else 0)
    assert counters_of(client).get("rdma_recvs", 0) == kernel["rdma_recvs"]
    assert counters_of(server).get("rdma_recvs", 0) == (COUNT if takes_receives else 0)
    if test not in RC_TESTS:
        packets = COUNT * (1 if test in UD_TESTS else 3)
        assert kernel["sent_pkts"] == counters_of(client)["sent_pkts"] == counters_of(server)["rcvd_pkts"] == packets


@pytest.mark.parametrize("test", COUNTED_TESTS)
def test_counts_agree_with_a_capture(guests, captured, test):
    (result,) = guests.results(test)
    requesters = ["client", "server"] if re.search("bi_bw|(?<!read)_lat", test) else ["client"]
    assert sorted(flow["src"] for flow in captured[test]) == [result[end]["address"] for end in requesters]
    for flow in captured[test]:
        assert flow["transport"] == test.removeprefix("ver_")[:2].upper()
        # A server answers only the latest of several requests that arrive together.
        count = COUNT if flow["src"] == result["client"]["address"] else result["server"]["sent"]["messages"]
        assert flow["messages"] == count
        if not re.search("swap|add", test):
            assert flow["goodput_bytes"] == count * result["message_bytes"]


def test_the_gid_follows_the_address(guests):
    for name, gids in ("rc_lat", "::ffff:192.0.2."), ("ipv6", "2001:db8::"), ("override", "2001:db8::"):
        result = guests.results(name)[0]
        assert [result[end]["rdma"]["gid"] for end in ("client", "server")] == [f"{gids}1", f"{gids}2"]
        assert result["client"]["rdma"]["gid_type"] == "RoCE v2"


@pytest.mark.parametrize("name", ["timed", "polled", "ipv6", "cm", "sockets"])
def test_every_message_is_accounted_for(guests, name):
    for result in guests.results(name):
        sent, received = (
            sum(result[end][way]["messages"] for end in ("client", "server")) for way in ("sent", "received")
        )
        assert 0 < received == sent - (result["lost_messages"] or 0)


def test_what_the_adapter_and_the_kernel_lack_does_not_stop_the_rest(guests):
    xrc, sdp, tcp = guests.results("lacking", status=1)
    assert (xrc["status"], xrc["failure"]["cause"]) == ("unsupported", "rxe0 has no XRC")
    assert (sdp["status"], tcp["status"]) == ("unsupported", "ok")


def test_the_drop_in_runs_on_roce_with_its_defaults_lowered_to_the_mtu(guests):
    rc, ud = map(figures_of, guests.output("drop-in").split("ud_bw:"))
    assert rc["mtu_size"] == ud["msg_size"] == 1024 and rc["bw"] > 0 and ud["recv_bw"] > 0


def test_stock_qperf_is_told_why_it_cannot_use_roce(guests):
    guests.output("stock-without-cm", status=1)
    # qperf prints the text only if it has arrived by the time that it has handled the urgent byte.
    assert re.match(r"server: (RoCE needs a GID|$)", guests.read("stock-without-cm.err"))
    assert "rc_lat: RoCE needs a GID" in guests.server_log


@pytest.mark.parametrize("role", ["client", "server"])
@pytest.mark.parametrize("test", QPERF_TESTS)
def test_against_stock_qperf(guests, role, test):
    check_qperf_figures(test, guests.output(f"stock-{role}-{test}"))


def test_loss_is_what_the_network_dropped(guests):
    lost = [result["lost_messages"] for result in guests.results("lossy")]
    assert min(lost) > 0 and sum(lost) == int(re.search(r"dropped (\d+)", guests.read("lossy.tc"))[1])


def test_a_slow_result_comes_with_its_reason(guests):
    reliable, datagrams = guests.results("resent")
    reasons = [counter["meaning"] for end in ("client", "server") for counter in reliable[end]["counters"]]
    assert reliable["server"]["received"]["messages"] == 40
    assert "packets were lost or reordered on the way, and sent again" in reasons
    assert 0 < datagrams["latency_ns"]["samples"] <= 40 - datagrams["lost_messages"] < 40


def test_a_black_hole_names_both_ends_and_what_to_check(guests):
    (result,) = guests.results("black-hole", status=1)
    assert "4791" in result["failure"]["advice"]
    assert [result[end]["rdma"]["device"] for end in ("client", "server")] == ["rxe0", "rxe0"]
    assert result["server"]["host"] == "peer" and result["server"]["received"]["messages"] == 0


def test_unequal_mtus_are_found_before_the_test(guests):
    (result,) = guests.results("mtu")
    assert result["path_mtu_bytes"] == 1024 and "4096 on the client and 1024 on the server" in result["notes"][0]
    assert guests.results("mtu-cm", status=1)[0]["failure"]["kind"] == "mismatch"


def test_all_rails_of_a_host_that_has_one(guests):
    (result,) = guests.results("rails")
    assert (result["rail"], result["server"]["received"]["messages"]) == ("rxe0:1", 40)
    assert len(result["stream_bytes_per_second"]) == 2 and result["server"]["memory"] == "host"

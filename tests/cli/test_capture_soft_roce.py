"""`capture` of real perftest traffic on Soft-RoCE, in one guest that is booted once."""

import json
import subprocess

import pytest
from capture_lab import frames_in, summary_of
from tool import FABSCOPE, ROOT, check, findings, validate

pytestmark = pytest.mark.lab

GUEST = r"""
fabscope=$1
await() { timeout 200 sh -c "until $1; do sleep 0.5; done"; }
perftest() {
  timeout 200 ib_write_bw -d rxe2 -x 1 -F -s 4096 -t 4 -Q 1 -u 22 "$@" >server.log &
  await "ss -ltn | grep -q :18515"
  timeout 200 ib_write_bw -d rxe1 -x 1 -F -s 4096 -t 4 -Q 1 -u 22 "$@" 198.51.100.2 >client.log
  wait $!
}
$fabscope capture --list --json >list.json
rdma link delete rxe0

# One at a time, since the emulator is slow to start a program.
timeout 300 tcpdump -i veth1 -U -B 8192 -Z root -w theirs.pcap udp port 4791 2>tcpdump.log &
tcpdump=$!
await "grep -q listening tcpdump.log"
$fabscope capture -d rxe1 -f 'udp port 4791' --duration 300 -B 8MB --json -w ours.pcap >ours.json 2>ours.log &
ours=$!
await "grep -q capturing ours.log"
timeout 300 $fabscope ibdump -d rxe1 >ibdump.log &
ibdump=$!
await "grep -q Ready ibdump.log"
$fabscope capture -d rxe2 -t nak,rnr,resend --before 1MB --after 2s --duration 300 -B 8MB --json \
  -w incident.pcapng >recorder.json 2>recorder.log &
recorder=$!
await "grep -q capturing recorder.log"
perftest -n 300
kill -TERM $ours $ibdump
wait $ours $ibdump
await "[ \$(stat -c %s theirs.pcap) -ge \$(stat -c %s ours.pcap) ]"
sleep 1.5
kill -TERM $tcpdump
cp recorder.log recorder-while-healthy.log

# Every 150th packet is lost as it arrives.
tc qdisc add dev veth2 ingress
tc filter add dev veth2 ingress protocol ip u32 match ip dport 4791 0xffff action pass random determ drop 150
perftest -n 50
wait $recorder
tc -s filter show dev veth2 ingress >planted.log
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    command = [ROOT / "lab" / "rdma-vm", "--timeout", "600", "--veth", "bash", "-ec", GUEST, "guest", FABSCOPE]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


def test_each_device_is_listed_with_its_interface(results):
    ports = validate(json.loads((results / "list.json").read_text()), "capture-list")["ports"]
    assert [(port["device"], port["method"], port["interface"]) for port in ports] == [
        ("rxe0", "interface", "eth0"),
        ("rxe1", "interface", "veth1"),
        ("rxe2", "interface", "veth2"),
    ]


def test_perftest_equals_tcpdump_packet_for_packet(results):
    theirs = frames_in(results / "theirs.pcap")
    assert len(theirs) >= 1500 and frames_in(results / "ours.pcap") == theirs
    summary = summary_of((results / "ours.json").read_text())
    assert (summary["written"], summary["dropped"]) == (len(theirs), 0) and summary["filtered"] > 0
    roce = [frame for frame in frames_in(results / "sniffer.pcap") if (frame[23], frame[36:38]) == (17, b"\x12\xb7")]
    assert roce == theirs


def test_the_recorder_sleeps_through_health_and_catches_a_planted_loss(results):
    assert "triggered" not in (results / "recorder-while-healthy.log").read_text()
    assert "dropped 0," not in (results / "planted.log").read_text()
    summary = summary_of((results / "recorder.json").read_text())
    assert (summary["ended_by"], len(summary["incidents"])) == ("incidents", 1) and summary["discarded"] > 0
    assert [finding.split()[1] for finding in findings(check(results / "incident.pcapng"))] == ["packet-loss"]

"""What Soft-RoCE cannot show, against tests/fake_verbs: LIDs, XRC, alternate paths, GID types and faults."""

import contextlib
import os

import pytest
from links import DROP_IN, LOSE_NOTHING, RC_TESTS, UC_TESTS, UD_TESTS, XRC_TESTS, FakeFabric, Server

ALL = RC_TESTS + UC_TESTS + UD_TESTS + XRC_TESTS
CLIENT, SERVER = 16, 8
BRIEF = ["--count", 50, "--size", 200, "--warm-up", 0]


class Lab:
    def __init__(self, fabric, servers):
        self.fabric, self.servers = fabric, servers

    def serve(self, *options, **settings):
        return self.servers.enter_context(Server(*options, env=self.fabric.host(SERVER, **settings)))

    def bench(self, *arguments, client={}, server={}, status=0):
        return self.serve(**server).bench(*arguments, status=status, env=self.fabric.host(CLIENT, **client))

    def failure(self, *arguments, **options):
        return self.bench(*arguments, status=1, **options)[0]["failure"]


@pytest.fixture
def lab(tmp_path):
    with contextlib.ExitStack() as servers:
        yield Lab(FakeFabric(tmp_path), servers)


@pytest.mark.parametrize(
    "options", [[], ["--poll", "--size", 8], ["--events", "--streams", 2], ["--depth", 1, "--batch", 1]], ids=str
)
def test_every_test_by_lid(lab, options):
    streams = 2 if "--streams" in options else 1
    for result in lab.bench(*ALL, *BRIEF, *LOSE_NOTHING, "--verify", *options):
        test, client, server = result["test"], result["client"], result["server"]
        assert (client if "read" in test else server)["received"]["messages"] == 50 * streams, test
        assert client["received"] == server["sent"] and result["corrupt_messages"] == 0
        assert (client["rdma"]["lid"], server["rdma"]["lid"], server["rdma"]["gid"]) == (CLIENT, SERVER, None)
        assert (result["latency_kind"] == "round-trip") == (test == "rc_rdma_read_lat")


def test_timed_tests_outlast_their_queues_and_slots(lab):
    tests = ["rc_bi_bw", "xrc_bi_bw", "rc_rdma_write_bw", "uc_rdma_write_bw", "rc_rdma_read_bw", "ver_rc_compare_swap"]
    for result in lab.bench(*tests, "--time", 0.1) + lab.bench(*tests, "--count", 3000, "--size", 16, "--verify"):
        assert result["client"]["sent"]["messages"] - (result["lost_messages"] or 0) == (
            result["server"]["received"]["messages"]
        )


def test_empty_messages(lab):
    for result in lab.bench("rc_bw", "ud_lat", "rc_rdma_write_lat", *BRIEF, "--size", 0):
        assert result["server"]["received"] == {"bytes": 0, "messages": 50, "errors": 0}


def test_line_rate_counts_both_directions(lab):
    one_way, both_ways = lab.bench("rc_bw", "rc_bi_bw", *BRIEF)
    assert one_way["client"]["line_bits_per_second"] == 100e9
    assert one_way["line_rate_share"] == pytest.approx(one_way["bytes_per_second"] * 8 / 100e9)
    assert both_ways["line_rate_share"] == pytest.approx(both_ways["bytes_per_second"] * 8 / 200e9)


def test_an_xdr_port_is_not_taken_for_the_ndr_that_verbs_calls_it(lab, tmp_path):
    (tmp_path / "ports" / "1").mkdir(parents=True)
    (tmp_path / "ports" / "1" / "rate").write_text("800 Gb/sec (4X XDR)\n")
    (result,) = lab.bench("rc_bw", *BRIEF, client={"sysfs": tmp_path}, server={"sysfs": tmp_path / "absent"})
    assert [result[end]["line_bits_per_second"] for end in ("client", "server")] == [800e9, 400e9]


def test_qperfs_local_and_remote_options_reach_the_queue_pairs(lab):
    options = "-li fake0:2 -lsl 3 -rsl 5 -lsp 1 -rsp 2 -lsr 4xQDR -mt 1K -rnr 4 -n 5 rc_rdma_read_bw".split()
    done = lab.serve().qperf(DROP_IN, *options, env=lab.fabric.host(CLIENT))
    assert done.returncode == 0, done.stdout + done.stderr
    (ours,), (theirs,) = lab.fabric.queue_pairs(CLIENT), lab.fabric.queue_pairs(SERVER)
    keys = "port dlid sl path_bits static_rate mtu rd_atomic".split()
    assert [ours[key] for key in keys] == [2, SERVER + 2, 3, 1, 7, 1024, 4]
    assert [theirs[key] for key in keys] == [1, CLIENT + 100 + 1, 5, 2, 0, 1024, 4]


def test_the_server_opens_only_the_access_that_the_test_needs(lab):
    lab.bench("rc_bw", "rc_rdma_write_bw", "rc_rdma_read_bw", "rc_fetch_add_mr", "rc_lat", *BRIEF)
    assert [pair["access"] for pair in lab.fabric.queue_pairs(SERVER)[:4]] == [0, 2, 4, 8]


def test_the_servers_device_is_for_clients_that_name_none(lab):
    server = lab.serve("--device", "fake0:2")
    for options, port in ([], 2), (["--remote-device", "fake0:1"], 1):
        (result,) = server.bench("rc_lat", *BRIEF, *options, env=lab.fabric.host(CLIENT))
        assert result["server"]["rdma"]["port"] == port


@pytest.mark.parametrize("test", ["rc_bw", "uc_bw"])
def test_the_alternate_path_carries_the_test_when_the_first_is_cut(lab, test):
    (result,) = lab.bench(test, *BRIEF, "--alt-port", 2, client={"fault": "cut"})
    assert result["server"]["received"]["messages"] == 50 and lab.fabric.queue_pairs(CLIENT)[0]["migrated"]


def test_an_alternate_port_that_is_not_active_is_refused(lab):
    failure = lab.failure("rc_bw", *BRIEF, "--alt-port", 2, client={"fault": "unmanaged"})
    assert failure["cause"] == "the alternate port 2 is not active"


def test_a_provider_that_negates_its_error_numbers(lab):
    assert lab.failure("rc_bw", *BRIEF, client={"fault": "negated"})["cause"] == "cannot post a send: Invalid argument"


def test_a_completion_error_is_explained(lab):
    text = lab.serve().text("rc_bw", *BRIEF, env=lab.fabric.host(CLIENT, fault="cut")).stdout
    assert "on the client, sending: completion status 12" in text and "acknowledged nothing" in text
    assert "fake0:1 LID 16 MTU 4096" in text and "fake0:1 LID 8 MTU 4096" in text and "Check that" in text
    assert "refused access" in lab.failure("rc_rdma_write_bw", *BRIEF, client={"fault": "key"})["cause"]


def test_verification_finds_each_damaged_message(lab):
    tests = [test for test in ALL if "read" not in test and "_mr" not in test and "ver_" not in test]
    for result in lab.bench(*tests, *BRIEF, "--verify", client={"fault": "corrupt"}, status=1):
        assert (result["corrupt_messages"], result["failure"]["kind"]) == (5, "corrupt"), result["test"]


def test_a_wrong_atomic_is_found(lab):
    failure = lab.failure("ver_rc_fetch_add", "--count", 50, client={"fault": "repeat"})
    assert failure["cause"] == "mismatch, sequence 22, expected 15, got 16"


def test_loss_is_counted_and_a_latency_test_goes_on(lab):
    results = lab.bench("ud_bw", "uc_rdma_write_bw", "ud_lat", *BRIEF, "--count", 30, client={"fault": "drop"})
    assert [result["lost_messages"] for result in results] == [3, 3, 3]


@pytest.mark.parametrize(
    "options, server_types, indexes",
    [
        ([], "v1,v2", [5, 5]),
        (["--gid-index", 4], "v1,v2", [4, 4]),
        (["--gid-index", 1], "v1,v2", [1, 1]),
        (["--remote-gid-index", 7], "v1,v2", [7, 7]),
        (["--gid-index", 4], "v1", [4, 2]),
    ],
)
def test_the_gid_is_that_of_the_address_or_like_the_one_that_was_named(lab, options, server_types, indexes):
    arguments = ["rc_lat", "ud_lat", *BRIEF, "--traffic-class", 104, *options]
    for result in lab.bench(*arguments, client={"roce": "v1,v2"}, server={"roce": server_types}):
        assert [result[end]["rdma"]["gid_index"] for end in ("client", "server")] == indexes
    pair = lab.fabric.queue_pairs(CLIENT)[0]
    assert (pair["sgid_index"], pair["traffic_class"]) == (indexes[0], 104)


def test_a_gid_on_infiniband_is_used_by_both_ends(lab):
    (result,) = lab.bench("rc_lat", *BRIEF, "--gid-index", 0)
    assert result["server"]["rdma"]["gid"] == "fe80::8" and lab.fabric.queue_pairs(SERVER)[0]["global"]


@pytest.mark.parametrize(
    "arguments, client, server, cause",
    [
        (["rc_bw"], {}, {"roce": "v2"}, "is InfiniBand, and the server's fake0:1 is Ethernet"),
        (["rc_bw"], {"roce": "v2"}, {"roce": "v1"}, "is RoCE v2, and the server's is RoCE v1"),
        (["rc_bw", "--gid-index", 2, "--remote-gid-index", 3], {"roce": "v2"}, {"roce": "v2"}, "IPv4, and"),
        (["rc_bw", "--mtu", 4096], {}, {"mtu": 1024}, "the ports allow only 1024"),
        (["ud_bw", "--size", 2048], {"mtu": 1024}, {}, "does not fit the MTU of 1024"),
    ],
)
def test_ports_that_cannot_talk_are_refused_before_the_test(lab, arguments, client, server, cause):
    (result,) = lab.bench(*arguments, client=client, server=server, status=1)
    assert result["failure"]["kind"] == "mismatch" and cause in result["failure"]["cause"]
    assert result["client"]["rdma"] and result["server"]["rdma"] and result["client"]["sent"] is None


def test_a_device_port_or_gid_that_is_not_there(lab):
    assert "has fake0" in lab.failure("rc_bw", "--device", "mlx5_9")["cause"]
    assert "no port 3" in lab.failure("rc_bw", "--remote-device", "fake0:3")["cause"]
    assert "no GID at index 9" in lab.failure("rc_bw", "--gid-index", 9)["cause"]


def test_the_loops_are_inline_batched_and_selectively_signalled_and_allocate_nothing(lab):
    options = ["--count", 100_000, "--size", 64, "--warm-up", 0, "--poll", "--depth", 512]
    lab.bench("rc_bw", *options, client={"null": "echo"}, server={"null": "flood"})
    lab.bench("rc_rdma_read_lat", *options, client={"null": "echo"}, server={"null": "flood"})
    stream, exchange = lab.fabric.queue_pairs(CLIENT)
    assert stream["messages"] == stream["inline"] == exchange["messages"] == 100_000
    assert stream["posts"] == stream["signalled"] == -(-100_000 // 64)
    assert stream["allocations"] == exchange["allocations"] == 0


@pytest.mark.parametrize("pkey", ["0x8001", "1"])
def test_each_end_finds_the_partition_in_its_own_table(lab, pkey):
    tables = {"client": {"pkeys": "7fff 0001 8002 8001"}, "server": {"pkeys": "7fff 0001"}}
    (result,) = lab.bench("rc_lat", *BRIEF, "--pkey", pkey, **tables)
    assert [result[end]["rdma"]["pkey"] for end in ("client", "server")] == [0x8001, 0x0001]
    assert [lab.fabric.queue_pairs(lid)[0]["pkey_index"] for lid in (CLIENT, SERVER)] == [3, 1]


@pytest.mark.parametrize(
    "options, client, server, said",
    [
        ([], {"pkeys": "7fff"}, {"pkeys": "7fff"}, "both ports are limited members"),
        ([], {"pkeys": "8001"}, {"pkeys": "8002"}, "the client's P_Key is 0x8001, and the server's is 0x8002"),
        (["--pkey", "0x8001"], {"pkeys": "8001"}, {"pkeys": "ffff 8002"}, "its P_Keys are [0xffff, 0x8002]"),
        (["--pkey", "0x8001"], {"roce": "v1,v2"}, {"roce": "v1,v2"}, "has no partitions"),
    ],
)
def test_ports_whose_partitions_cannot_talk_are_refused(lab, options, client, server, said):
    assert said in lab.failure("ud_lat", *BRIEF, *options, client=client, server=server)["cause"]


@pytest.mark.parametrize("options", [["0x8000"], ["0x10000"], ["key"], ["0x8001", "--cm"]], ids=str)
def test_a_pkey_that_cannot_be_used_is_bad_usage(lab, options):
    assert lab.serve().text("rc_lat", "--pkey", *options).returncode == 2


@pytest.mark.parametrize("test, regions", [("rc_rdma_write_bw", 2), ("rc_rdma_write_poll_lat", 0)])
def test_ordering_is_relaxed_unless_the_test_watches_memory(lab, test, regions):
    lab.bench(test, *BRIEF)
    assert [lab.fabric.queue_pairs(lid)[0]["relaxed_regions"] for lid in (CLIENT, SERVER)] == [regions] * 2


@pytest.mark.skipif(not 1 < len(os.sched_getaffinity(0)) == os.cpu_count(), reason="it takes two processors, unbound")
@pytest.mark.parametrize("streams, expected", [(1, 1), (2, os.cpu_count())])
def test_a_test_runs_on_the_adapters_processors_if_they_are_enough(lab, tmp_path, streams, expected):
    (tmp_path / "device").mkdir()
    (tmp_path / "device" / "local_cpulist").write_text("1,5000-5003\n")
    lab.bench("rc_lat", *BRIEF, "--streams", streams, client={"sysfs": tmp_path})
    assert [lab.fabric.queue_pairs(lid)[0]["processors"] for lid in (CLIENT, SERVER)] == [expected, os.cpu_count()]

"""The logs of kernels and subnet managers, alone and joined with a job's log, a topology and counters."""

import os

import pytest
from fabric_model import Tree, cables_of
from log_model import Job, discovered, dmesg, link, opensm, removed, syslog, trap
from store_model import BUSY, make_store
from tool import check

UTC = {**os.environ, "TZ": "UTC"}
BOOT = [(1, "Linux version 6.8.0"), (9, "mlx5_core 0000:3b:00.0: firmware version: 28.39.1002")]
BOOT += [(12, link("down")), (12, link("down", 1)), (13, link("up")), (40, link("down")), (42, link("up"))]
DEAD = "mlx5_core 0000:3b:00.0: poll_health:840:(pid 0): device's health compromised - reached miss count"
BAD_MODULE = "mlx5_core 0000:3b:00.0: Port module event[error]: module 0, Cable error, High Temperature"
DENIED = "DMAR: [DMA Read NO_PASID] Request device [{}] fault addr 0x7f10"
LUSTRE = "LNetError: 9:0:(o2iblnd_cb.c:3400:f()) Timed out RDMA with 10.1.0.{}@o2ib (56): c: 7"
DAY = 86400


def flaps(count, start=4000):
    times = range(start, start + 100 * count, 100)
    return [line for at in times for line in ((at, link("down")), (at + 5, link("up")))]


def found(*paths, **options):
    return [f"{each['severity']} {each['kind']}" for each in check(*paths, env=UTC, **options)["findings"]]


@pytest.mark.parametrize("form", [dmesg, lambda *lines: syslog("gpu3", *lines)])
@pytest.mark.parametrize(
    "lines, expected",
    [
        ([], []),
        (flaps(2), ["info link-flapping"]),
        (flaps(3), ["warning link-flapping"]),
        (flaps(3) + [(3 * DAY, "later")], ["info link-flapping"]),
        ([(4000, link("down"))], ["warning port-down"]),
        ([(4000, link("down", 1))], []),
        ([(at, link(state, 4)) for at in range(4000, 4900, 100) for state in ("up", "down")], []),
        ([(4000, "bnxt_en 0000:01:00.0 eno1: NIC Link is Down")], []),
        ([(4000, DEAD), (4001, link("down")), (4050, LUSTRE.format(1))], ["critical no-response"]),
        ([(4000, DEAD), (4060, "mlx5_core 0000:3b:00.0: health recovery succeeded")], ["warning no-response"]),
        ([(4000, BAD_MODULE)], ["warning module-alarm"]),
        ([(4000, DENIED.format("3b:00.0"))], ["warning host-config"]),
        ([(4000, DENIED.format("9b:00.0"))], []),
        ([(4000, LUSTRE.format(1))], ["info peer-silent"]),
        ([(4000, LUSTRE.format(server)) for server in range(3)], ["warning peer-silent"]),
        ([(4000, "NVRM: Xid (PCI:0000:9b:00): 79, GPU has fallen off the bus.")], ["info job-fault"]),
        ([(4000, "sshd[12]: segfault at 8 ip 7f sp 7f error 4 in libc.so.6")], []),
    ],
)
def test_a_kernels_log(form, lines, expected, tmp_path):
    (tmp_path / "log").write_text(form(*BOOT, *lines))
    assert found(tmp_path / "log") == expected


def test_links_that_go_down_for_a_restart_are_no_fault(tmp_path):
    boots = [(start + at, text) for start in (0, 9000, 18000, 27000) for at, text in [(-60, link("down")), *BOOT]]
    (tmp_path / "messages").write_text(syslog("gpu3", *boots))
    assert found(tmp_path / "messages") == []


def test_a_link_that_goes_down_at_power_off_is_no_fault(tmp_path):
    off = [(9000, link("down")), (9001, "mlx5_core 0000:3b:00.0: Shutdown was called")]
    (tmp_path / "messages").write_text(syslog("gpu3", *BOOT, *off))
    assert found(tmp_path / "messages") == []


def test_many_clients_that_miss_one_server_are_one_finding(tmp_path):
    (tmp_path / "messages").write_text("".join(syslog(f"gpu{n}", (4000, LUSTRE.format(9))) for n in range(8)))
    (finding,) = check(tmp_path / "messages")["findings"]
    assert (finding["severity"], finding["hosts"], finding["addresses"]) == ("warning", [], ["10.1.0.9"])


def test_each_host_of_a_central_log_has_its_own_findings(tmp_path):
    (tmp_path / "messages").write_text(syslog("gpu1", *BOOT, *flaps(2)) + syslog("gpu2", *BOOT, *flaps(4)))
    verdict = check(tmp_path / "messages")
    assert [each["hosts"] for each in verdict["findings"] if each["severity"] != "info"] == [["gpu2"]]


def away(name, lid, start, seconds):
    return [(start, removed(name, lid)), (start + seconds, discovered(name, lid))]


@pytest.mark.parametrize(
    "lines, expected",
    [
        ([line for lid in range(1, 40) for line in away(f"n{lid} mlx5_0", lid, 500 * lid, 240)], ["info restart"]),
        ([line for start in (100, 900, 1700) for line in away("n1 mlx5_0", 1, start, 240)], ["info link-flapping"]),
        ([line for start in (100, 900, 1700) for line in away("n1 mlx5_0", 1, start, 9)], ["warning link-flapping"]),
        ([(100, removed("n1 mlx5_0", 1))], ["warning port-down"]),
        ([(100, removed("n1 mlx5_0", 1)), (2 * DAY, "SUBNET UP")], ["info port-down"]),
        ([(100, removed("n1 mlx5_0", 1)), (100, removed("n1 mlx5_1", 2))], ["info restart"]),
        ([(100, removed(f"n{lid} mlx5_0", lid)) for lid in range(1, 9)], ["info restart"]),
        ([(100, trap(129, 7, 3))], ["info link-errors"]),
        ([(100, trap(129, 7, 3)), (200, trap(130, 7, 3))], ["warning link-errors"]),
        ([(at, trap(128, lid)) for at in (100, 110) for lid in (7, 8)], ["info link-flapping"]),
        ([(at, trap(128, lid)) for at in range(100, 160, 10) for lid in (7, 8)], ["warning link-flapping"]),
        ([(100, "SM port is down")], ["critical subnet-manager"]),
        ([(100, "Errors during initialization"), (101, "SUBNET UP")], []),
        ([(100, "Entering STANDBY state"), (200, "Entering MASTER state")], ["info subnet-manager"]),
    ],
)
def test_a_managers_log(lines, expected, tmp_path):
    (tmp_path / "opensm.log").write_text(opensm((0, "OpenSM 3.3.24"), (1, "SUBNET UP"), *lines))
    assert found(tmp_path / "opensm.log") == expected


def test_a_host_that_is_expected_down_is_no_warning(tmp_path):
    (tmp_path / "opensm.log").write_text(opensm((100, removed("n1 mlx5_0", 1))))
    assert found(tmp_path / "opensm.log", "--expect-down", "n[1-2]") == ["info port-down"]


def first_cause(*paths):
    verdict = check(*paths, env=UTC)
    (job,) = verdict["jobs"]
    causes = [each for each in verdict["findings"] if each["id"] == job["finding"]]
    assert [each for each in verdict["findings"] if each["severity"] == "critical" and each not in causes] == []
    return job["network"], causes[0] if causes else None


def sources(finding):
    return sorted({os.path.basename(seen["source"]) for seen in finding["evidence"]})


@pytest.mark.parametrize("at, expected", [(3500, "yes"), (600, "unknown")])
def test_an_outage_explains_a_hang_only_at_its_time(at, expected, tmp_path):
    log = Job().start().watchdog(range(8), at=4000).save(tmp_path / "job.log")
    (tmp_path / "messages").write_text(syslog("gpu3", *BOOT, *flaps(1, at)) + syslog("other", *BOOT, *flaps(1, 3500)))
    network, cause = first_cause(log, tmp_path / "messages")
    assert (network, cause and cause["hosts"]) == (expected, ["gpu3"] if expected == "yes" else None)


def test_a_gpus_fault_on_the_silent_host_clears_the_network(tmp_path):
    log = Job().start().times_out("gpu2", "gpu3").times_out("gpu4", "gpu3").save(tmp_path / "job.log")
    for host in ("gpu1", "gpu3"):
        (tmp_path / f"dmesg-{host}.txt").write_text(dmesg(*BOOT, (900, "NVRM: Xid (PCI:0000:9b:00): 79, pid=1, gone")))
    assert first_cause(log, tmp_path / "dmesg-gpu1.txt")[0] == "yes"
    network, cause = first_cause(log, tmp_path / "dmesg-gpu3.txt")
    assert (network, cause["kind"], cause["hosts"]) == ("no", "job-fault", ["gpu3"])


@pytest.mark.parametrize(
    "lines, expected",
    [
        ([(3990, "Out of memory: Killed process 4004 (python)")], "no"),
        ([(3990, "exporter[77]: segfault at 8 ip 7f sp 7f error 4 in libc.so.6")], "yes"),
        ([(4300, "Linux version 6.8.0")], "no"),
        ([(3990, link("down")), (4400, "Linux version 6.8.0")], "yes"),
    ],
)
def test_the_silent_hosts_kernel_decides(lines, expected, tmp_path):
    job = Job().start().times_out("gpu2", "gpu3", at=4000).times_out("gpu4", "gpu3", at=4000)
    (tmp_path / "messages").write_text(syslog("gpu3", *BOOT, *lines))
    network, cause = first_cause(job.save(tmp_path / "job.log"), tmp_path / "messages")
    assert (network, cause["hosts"]) == (expected, ["gpu3"])


@pytest.fixture
def tree():
    return Tree(16)


def test_a_topology_names_the_host_of_a_lid(tree, tmp_path):
    lid = tree.nodes["node0007"].lid
    lines = ["Transport retry count exceeded on mlx5_0:1/IB (synd 0x15)", f"DCI QP 0x1: [rqpn 0x41b7 rlid {lid}]"]
    text = "".join(f"[{host}:4021 :0:4021] a.c:1  {line}\n" for host in ("node0001", "node0012") for line in lines)
    (tmp_path / "job.log").write_text(text)
    assert first_cause(tmp_path / "job.log")[1]["addresses"] == [f"lid:{lid}"]
    network, cause = first_cause(tmp_path / "job.log", *tree.save(tmp_path))
    assert (network, cause["hosts"]) == ("unknown", ["node0007"])
    (tmp_path / "opensm.log").write_text(opensm((100, removed("node0007 mlx5_0", lid))))
    network, cause = first_cause(tmp_path / "job.log", tmp_path / "opensm.log", *tree.save(tmp_path))
    assert (network, cause["kind"], cables_of(cause)) == ("yes", "port-down", ["leaf02:3 node0007:1"])


@pytest.mark.parametrize("sign", ["port errors", "time-outs", "kernels"])
def test_hosts_that_fail_together_point_at_their_switch(sign, tree, tmp_path):
    job, behind = Job([f"node{n:04}" for n in range(1, 17)]).start(), ["node0005", "node0006", "node0007"]
    for host, peer in zip(behind, ["node0001", "node0009", "node0013"]):
        if sign == "port errors":
            job.warn(job.rank_on(host), "NET/IB : mlx5_0:1 Got async error event: port error")
        job.times_out(peer, host, at=4010)
    lost = [(4000, "ib0: Lost carrier")] if sign == "kernels" else []
    (tmp_path / "messages").write_text("".join(syslog(host, *BOOT, *lost) for host in behind))
    _, cause = first_cause(job.save(tmp_path / "job.log"), tmp_path / "messages", *tree.save(tmp_path))
    assert (cause["hosts"], [port["name"] for port in cause["ports"]]) == ([], ["leaf02"])


def route_of(tree, leaf, host):
    """The leaf's port towards the host, and its cable's far end."""
    port = tree.routes[leaf][tree.nodes[host].lid]
    spine, far = tree.nodes[leaf].peers[port]
    return port, spine.name, far


@pytest.mark.parametrize("errors_from, is_on_route", [(3000, True), (3000, False), (9000, True)])
def test_time_outs_a_trap_and_errors_on_their_route_are_one_finding(errors_from, is_on_route, tree, tmp_path):
    leaf = "leaf01" if is_on_route else "leaf03"
    port, spine, far = route_of(tree, leaf, "node0006")
    sick = {"*": BUSY, f"{spine}[{far}]": {"symbol_error": 4000}}
    store = make_store(
        tmp_path / "fabric.db",
        {"fabric": tree.save(tmp_path), "sweeps": errors_from // 60, "interval": 60, "rise": {"*": BUSY}},
        {"sweeps": 40, "interval": 60, "rise": sick},
    )
    (tmp_path / "opensm.log").write_text(opensm((errors_from + 950, trap(129, tree.nodes[spine].lid, far))))
    job = Job(["node0001", "node0006"]).start()
    job.times_out("node0001", "node0006", at=4000).times_out("node0006", "node0001", at=4001)
    network, cause = first_cause(job.save(tmp_path / "job.log"), tmp_path / "opensm.log", store)
    assert network == "yes"
    if is_on_route and errors_from < 4000:
        assert (cause["kind"], cause["hosts"]) == ("link-errors", [])
        assert cables_of(cause) == [f"{leaf}:{port} {spine}:{far}"]
        assert sources(cause) == ["fabric.db", "job.log", "opensm.log"]
    else:
        assert found(tmp_path / "job.log", tmp_path / "opensm.log", store) == ["critical peer-silent"]


def test_three_logs_of_one_outage_are_one_finding(tree, tmp_path):
    job = Job(["node0001", "node0006", "node0009"]).start(adapters={host: [0] for host in tree.nodes})
    job.warn(2, "NET/IB : mlx5_0:1 Got async error event: port error", at=4000)
    job.times_out("node0001", "node0006", at=4030)
    (tmp_path / "messages").write_text(syslog("node0006", *BOOT, (4000, link("down"))))
    (tmp_path / "opensm.log").write_text(opensm((4001, removed("node0006 mlx5_0", 6))))
    paths = [job.save(tmp_path / "job.log"), tmp_path / "messages", tmp_path / "opensm.log", *tree.save(tmp_path)]
    _, cause = first_cause(*paths)
    assert found(*paths) == ["critical port-down"] and cables_of(cause) == ["leaf02:2 node0006:1"]
    assert sources(cause) == ["job.log", "messages", "opensm.log"]


def test_a_time_with_no_zone_is_local_and_one_with_no_year_is_near_the_others(tmp_path):
    log = Job().start().times_out("gpu2", "gpu3", at=4000).save(tmp_path / "job.log")
    (tmp_path / "opensm.log").write_text(opensm((3990, removed("gpu3 mlx5_1", 3))))
    cause = check(log, tmp_path / "opensm.log", env={**os.environ, "TZ": "EST5"})["findings"][0]
    assert (cause["kind"], cause["since"][:19]) == ("port-down", "2026-12-22T06:06:30")


def test_a_sosreport_gives_its_kernels_log(tmp_path):
    top = tmp_path / "sosreport-gpu3-2026-12-22"
    for name, text in {"host/hostname": "gpu3\n", "kernel/dmesg": dmesg(*BOOT, *flaps(4))}.items():
        (top / "sos_commands" / name).parent.mkdir(parents=True)
        (top / "sos_commands" / name).write_text(text)
    assert [(each["kind"], each["hosts"]) for each in check(top)["findings"]] == [("link-flapping", ["gpu3"])]

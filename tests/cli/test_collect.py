"""`collect`, and its snapshots as launchers bring them together."""

import gzip
import json
import random
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

import cluster_model as model
from host_model import faults, write
from tool import CORPUS, FABSCOPE, ROOT, check, findings, run, validate


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """The output of six GPU servers, of which gpu4 runs one rail at half its rate."""
    server = model.gpu_server(tmp_path_factory.mktemp("six"))
    outputs = {}
    for number in range(1, 7):
        for rail, adapter in enumerate(server.adapters):
            write(adapter.folder, node_guid=f"0200:0000:{number:04}:{rail:04}")
            adapter.port.address = f"::ffff:10.{rail}.0.{number}"
            adapter.port.set_gids(True)
            adapter.port.set(rate=200 if (number, rail) == (4, 2) else 400)
        outputs[f"gpu{number}"] = server.collect("--name", f"gpu{number}").splitlines(keepends=True)
    return outputs


SLOW_RAIL = ["warning likely link-degraded/gpu4/mlx5_2:1"]


def verdict_of(lines, *arguments):
    return check("-", *arguments, stdin="".join(lines).encode())


def interleaved(outputs, prefix=""):
    labelled = {
        host: [prefix.format(host=host, task=task) + line for line in lines]
        for task, (host, lines) in enumerate(outputs.items())
    }
    turns = [host for host, lines in outputs.items() for _ in lines]
    random.Random(1).shuffle(turns)
    return [labelled[host].pop(0) for host in turns]


def test_each_line_is_json_that_srun_passes_on_whole(six):
    for line in six["gpu1"]:
        assert len(line) <= 1000
        assert validate(json.loads(line), "collect")["name"] == "gpu1"
    snapshot = model.merged("".join(six["gpu1"]))
    assert list(snapshot["adapters"]) == [f"mlx5_{rail}" for rail in range(8)]
    port = snapshot["adapters"]["mlx5_7"]["ports"]["1"]
    assert port["gids"]["3"] == {"address": "10.7.0.1", "type": "RoCE v2", "interface": "en8f0p1"}
    assert (port["bits_per_second"], port["counters"]["port_rcv_packets"]) == (400 * 10**9, 10**9)
    assert snapshot["machine"]["numa_nodes"] == {"0": "0-55", "1": "56-111"}
    assert snapshot["pci"]["0008:04:00.0"]["parent"] == "0008:02:01.0"
    assert snapshot["pci"]["0008:03:00.0"]["max_read_request_bytes"] == 4096


def backwards(line):
    return json.dumps(json.loads(line, object_pairs_hook=lambda pairs: dict(reversed(pairs)))) + "\n"


LAUNCHERS = {
    "srun": lambda six: interleaved(six),
    "srun -l": lambda six: interleaved(six, "{task:2}: "),
    "pdsh": lambda six: interleaved(six, "{host}: "),
    "pdsh | sort": lambda six: sorted(interleaved(six, "{host}: ")),
    "clush in colour": lambda six: interleaved(six, "\x1b[94m{host}: \x1b[0m"),
    "clush -b": lambda six: [
        line for host, own in six.items() for line in ["-" * 15 + f"\n{host}\n", "-" * 15 + "\n", *own]
    ],
    "kubectl logs": lambda six: interleaved(six, "[pod/collect-{task}x/main] 2027-01-04T10:00:00.123456789Z "),
    "kubectl exec -t": lambda six: [line.replace("\n", "\r\n") for line in interleaved(six)],
    "mpirun --tag-output": lambda six: interleaved(six, "[1,{task}]<stdout>:"),
    "twice": lambda six: interleaved(six) * 2,
    "without last line ends": lambda six: ["".join(lines).rstrip() for lines in six.values()],
    "through a program that reorders keys": lambda six: [backwards(line) for line in interleaved(six)],
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_every_launcher_gives_the_same_verdict(six, launcher):
    verdict = verdict_of(LAUNCHERS[launcher](six))
    assert faults(verdict) == SLOW_RAIL
    assert verdict["coverage"]["examined"]["host_snapshots"] == 6 and not verdict["coverage"]["warnings"]


def test_one_file_for_each_host_and_compressed(six, tmp_path):
    for host, lines in six.items():
        (tmp_path / f"{host}.gz").write_bytes(gzip.compress("".join(lines).encode()))
    assert faults(check(tmp_path)) == SLOW_RAIL


def test_device_chooses_among_a_snapshots_ports(six):
    assert faults(verdict_of(interleaved(six), "--device", "mlx5_2:1")) == SLOW_RAIL
    assert verdict_of(interleaved(six), "--device", "mlx5_1")["status"] == "ok"
    assert verdict_of(interleaved(six), "--device", "mlx5_2:2")["status"] == "unknown"


def test_writers_that_share_a_pipe_do_not_cut_each_others_lines(tmp_path):
    server = model.gpu_server(tmp_path)
    command = ["xargs", "-P", "8", "-n", "1", FABSCOPE, "collect", "--sysfs", server.sys, "--name"]
    output = subprocess.run(command, input=" ".join(f"n{n}" for n in range(24)), capture_output=True, text=True).stdout
    assert len({json.loads(line)["name"] for line in output.splitlines()}) == 24


DAMAGE = {
    "cut at a line's end": lambda lines: lines[:5],
    "cut in a line": lambda lines: [*lines[:5], lines[5][:300]],
    "a line lost": lambda lines: lines[:3] + lines[4:],
    "its start lost": lambda lines: lines[2:],
    "garbled": lambda lines: [*lines[:2], lines[2].replace(":{", "@@", 2), *lines[3:]],
    "a wrong type": lambda lines: [line.replace('"lanes":4', '"lanes":"four"') for line in lines],
    "a later version": lambda lines: [line.replace('"schema":1', '"schema":2') for line in lines],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_snapshot_costs_only_itself(six, damage):
    lines = [line for host, own in six.items() for line in (DAMAGE[damage](own) if host == "gpu3" else own)]
    verdict = verdict_of(lines)
    assert faults(verdict) == SLOW_RAIL and verdict["coverage"]["examined"]["host_snapshots"] == 5
    healthy = run("check", "-", stdin="".join(line for line in lines if '"gpu4"' not in line[:60]).encode())
    assert healthy.returncode == 3 and "the snapshot of gpu3 is left out" in healthy.stderr


def test_hosts_that_gave_no_snapshot_are_reported(six):
    healthy = [line for host in ("gpu1", "gpu2", "gpu3") for line in six[host]]
    assert verdict_of(healthy, "--nodelist", "gpu[1-3]")["status"] == "ok"
    result = run("check", "-", "--nodelist", "gpu[1-3,7-9]", stdin="".join(healthy).encode())
    assert result.returncode == 3 and "gpu[7-9]" in result.stdout


@pytest.mark.parametrize(
    "line, status",
    [
        ("pdsh@login1: gpu9: ssh exited with exit code 255\n", 3),
        ("clush: gpu[8-9] (2): exited with exit code 127\n", 3),
        ("srun: error: gpu9: task 8: Exited with exit code 2\n", 3),
        ("srun: job 4711 queued and waiting for resources\n", 0),
        ("Warning: Permanently added 'gpu1' (ED25519) to the list of known hosts.\n", 0),
    ],
)
def test_a_launchers_own_lines(six, line, status):
    result = run("check", "-", stdin="".join([line, *six["gpu1"], *six["gpu2"]]).encode())
    assert result.returncode == status and "passed over 1 line" in result.stderr
    assert ("failed on gpu" in result.stderr) == (status == 3)


def later(snapshot, **time):
    copy = json.loads(json.dumps(snapshot))
    copy["at"] = model.stamp(datetime.fromisoformat(snapshot["at"]) + timedelta(**time))
    return copy


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return model.Cluster(tmp_path_factory.mktemp("cluster"))


@pytest.mark.parametrize("order", [1, -1])
def test_two_snapshots_of_a_host_give_increases(cluster, order):
    before = cluster.make("stor", "stor1")
    after = later(before, minutes=5)
    model.ports_of(after)[1]["counters"]["symbol_error"] += 900
    assert verdict_of(model.lines_of(after))["status"] == "ok"
    verdict = verdict_of([line for each in [before, after][::order] for line in model.lines_of(each)])
    assert faults(verdict) == ["warning confirmed link-errors/stor1/mlx5_1:1"]
    assert "900" in verdict["findings"][0]["evidence"][0]["text"]


def test_counters_are_not_compared_over_a_reboot_or_between_two_tasks(cluster):
    before = cluster.make("stor", "stor1")
    for after in (later(before, minutes=5) | {"boot_id": "another"}, later(before, milliseconds=3)):
        model.ports_of(after)[1]["counters"]["symbol_error"] += 900
        assert verdict_of(model.lines_of(before) + model.lines_of(after))["status"] == "ok"


def test_a_repaired_host_is_judged_by_its_newest_snapshot(cluster):
    before = cluster.make("stor", "stor1")
    after = later(before, hours=2) | {"boot_id": "another"}
    model.set_on_ports(before, state="DOWN")
    assert verdict_of(model.lines_of(after) + model.lines_of(before))["status"] == "ok"


def test_hosts_with_one_name_are_told_apart_and_one_host_with_two_names_is_not(cluster):
    twins = [cluster.make("stor", "localhost") for _ in range(3)]
    verdict = verdict_of([line for each in twins for line in model.lines_of(each)])
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["host_snapshots"] == 3
    pod = later(twins[0], minutes=1) | {"name": "pod-x7f3"}
    verdict = verdict_of(model.lines_of(twins[0]) + model.lines_of(pod))
    assert verdict["status"] == "ok" and verdict["coverage"]["examined"]["host_snapshots"] == 1


def logged(cluster, hours_ago, *lines):
    snapshot = cluster.make("gpu", "gpu1")
    at = (datetime.now(timezone.utc) - timedelta(hours=hours_ago)).strftime("%Y-%m-%dT%H:%M:%S,%f+00:00")
    snapshot["kernel_log"] = {str(number): f"{at} {line}" for number, line in enumerate(lines)}
    return model.lines_of(snapshot)


def with_log(cluster, hours_ago, *lines):
    return verdict_of(logged(cluster, hours_ago, *lines))


FLAPS = [f"mlx5_core 0003:03:00.0 eth2: Link {state}" for state in ("down", "up") * 4]
HEAT = "mlx5_core 0003:03:00.0: temp_warn:173:(pid 0): High temperature on sensors with bit set 0 8"
MODULE = "mlx5_core {}: Port module event[error]: module 0, Cable error, Bad or shorted cable/module"
CONTAINED = "pcieport {}: DPC: containment event, status:0x1f01 source:0x0000"


@pytest.mark.parametrize(
    "minutes_ago, lines, status, is_drained",
    [
        (14, FLAPS, "warning", True),
        (16, FLAPS, "ok", False),
        (14, [HEAT], "warning", True),
        (16, [HEAT], "warning", False),
        (5, [MODULE.format("0003:03:00.0")], "ok", False),
        (5, [MODULE.format("0003:03:00.1")], "warning", True),
        (5, [CONTAINED.format("0003:02:00.0")], "critical", True),
        (5, [CONTAINED.format("0003:02:01.0")], "ok", False),
    ],
)
def test_a_fault_in_the_kernels_log_drains_only_while_it_lasts(cluster, minutes_ago, lines, status, is_drained):
    snapshot = logged(cluster, minutes_ago / 60, *lines)
    assert verdict_of(snapshot)["status"] == status
    assert run("check", "-", "--format", "drain", stdin="".join(snapshot).encode()).stdout == "gpu1\n" * is_drained


def test_a_bad_module_in_a_spare_port_is_a_note(cluster):
    snapshot = cluster.make("stor", "stor1")
    spare = snapshot["adapters"]["mlx5_1"]
    model.never_come_up(snapshot)
    spare["board"] = "OTHER"
    snapshot["kernel_log"] = {"0": f"{snapshot['at'][:19]},000000+00:00 {MODULE.format(spare['pci_address'])}"}
    findings = verdict_of(model.lines_of(snapshot))["findings"]
    assert [each["severity"] for each in findings if each["kind"] == "module-alarm"] == ["info"]


def test_cards_at_one_place_in_different_pci_domains_are_told_apart(cluster):
    lines = ["mlx5_core 0001:03:00.0: Fatal error 1 detected", "mlx5_core 0002:03:00.0 eth1: Link up"]
    (finding,) = with_log(cluster, 1, *lines)["findings"]
    assert (finding["id"], finding["severity"]) == ("no-response/gpu1/0001:03:00", "critical")


def test_the_kernels_lines_are_judged_with_what_the_host_is_now(cluster):
    failed = "mlx5_core 0001:03:00.0: poll_health:819:(pid 0): device's health compromised - reached miss count"
    verdict = with_log(cluster, 1, failed)
    assert verdict["status"] == "critical" and verdict["findings"][0]["hosts"] == ["gpu1"]
    assert with_log(cluster, 48, failed)["status"] == "ok"
    assert (
        with_log(cluster, 1, "mlx5_core 0009:03:00.1 spare0: Link up", "mlx5_core 0009:03:00.1 spare0: Link down")[
            "status"
        ]
        == "ok"
    )


def test_what_could_not_be_read_is_said_once(cluster):
    hosts = [cluster.make("stor", f"stor{number}") for number in range(1, 6)]
    for snapshot in hosts[:4]:
        snapshot["unread"] = {"0": {"part": "modules", "reason": "only root can read them"}}
    skipped = verdict_of([line for each in hosts for line in model.lines_of(each)])["coverage"]["skipped"]
    assert {"check": "modules", "reason": "on stor[1-4]: only root can read them"} in skipped


def test_this_machine(tmp_path):
    secret = {"PATH": "/usr/bin", "SLURMD_NODENAME": "node7", "API_TOKEN": "hunter2"}
    result = run("collect", env=secret)
    assert result.returncode == 0 and "hunter2" not in result.stdout
    snapshot = model.merged(result.stdout)
    assert snapshot["name"] == "node7" and "locked_memory" in snapshot and snapshot["booted"] < snapshot["at"]


def test_write_replaces_only_a_snapshot_and_only_with_a_whole_one(tmp_path):
    server, path = model.storage_server(tmp_path), tmp_path / "host.jsonl"
    for name in ("first", "second"):
        assert run("collect", "--sysfs", server.sys, "--name", name, "--write", path).returncode == 0
    assert run("collect", "--sysfs", tmp_path / "nowhere", "--write", path).returncode == 1
    assert model.merged(path.read_text())["name"] == "second"
    path.write_text("notes\n")
    assert run("collect", "--sysfs", server.sys, "--write", path).returncode == 1 and path.read_text() == "notes\n"
    assert run("collect", "--name", "two words").returncode == 2


def test_names_from_a_host_stay_text(tmp_path):
    server = model.storage_server(tmp_path)
    write(server.sys / "class/infiniband/mlx5_0", fw_ver='\x1b[2J"},{"fabscope":"host"')
    text = server.collect()
    assert text.isascii() and "\x1b" not in text
    assert "\x1b" not in run("check", "-", stdin=text.encode()).stdout
    assert check("-", stdin=text.encode())["coverage"]["examined"]["local_ports"] == 2


@pytest.mark.parametrize("tree", ["gpud-h100", "node_exporter", "procfs"])
def test_a_real_trees_snapshot_has_the_trees_faults(tree):
    if not CORPUS.exists():
        pytest.skip("the public corpus is not beside this checkout")
    direct = check("--sysfs", CORPUS / "sysfs" / tree)
    collected = check("-", stdin=run("collect", "--sysfs", CORPUS / "sysfs" / tree).raw)
    # Only a snapshot's totals are judged, and one port of the H100 server has gone down 255 times.
    assert findings(collected) == findings(direct) + ["warning link-flapping"] * (tree == "gpud-h100")
    assert collected["coverage"]["examined"]["local_ports"] == direct["coverage"]["examined"]["local_ports"]


def test_the_first_version_still_opens():
    verdict = check(ROOT / "tests/released/version-1.hosts.jsonl.zst")
    assert faults(verdict) == SLOW_RAIL and verdict["coverage"]["examined"]["local_ports"] == 48

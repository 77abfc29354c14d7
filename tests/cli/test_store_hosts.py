"""Many hosts in one store."""

import shutil

import pytest

from host_model import Host, faults, write
from recorder import recording
from store_model import ask, events, ranking, series
from terminal import running
from test_record import sql
from tool import FABSCOPE, check, run


class NamedHost(Host):
    """With two adapters, whose GUIDs follow from `number`."""

    def __init__(self, folder, number):
        super().__init__(folder / f"tree{number}")
        self.adapters = self.rails(2, packets=10**9)
        self.rename(f"gpu{number}")
        self.give_guids(number, number)

    def rename(self, name):
        for adapter in self.adapters:
            write(adapter.folder, node_desc=f"{name} {adapter.entry.name}")

    def give_guids(self, *numbers):
        for adapter, number in zip(self.adapters, numbers):
            write(adapter.folder, node_guid=f"0200:{number:04x}:{adapter.bus:04x}:0000")

    def count(self, **increases):
        self.adapters[0].port.count(**increases)


@pytest.fixture
def hosts(tmp_path):
    return [NamedHost(tmp_path, number) for number in (1, 2, 3)]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "hosts.db"


def folders(hosts):
    return [word for host in hosts for word in ("--sysfs", host.sys)]


def record(store, hosts, *arguments):
    result = run("record", "--store", store, "--count", 1, *folders(hosts), *arguments)
    assert result.returncode == 0, result.stderr
    return result


def told(store, *arguments):
    return [event["text"] for event in events(store, *arguments) if event["kind"] != "recording-started"]


def deltas(store, host):
    return series(store, f"{host} mlx5_0", 1, "port_xmit_wait")


@pytest.mark.parametrize("are_clones", [False, True])
def test_each_host_is_judged_on_its_own_ports(hosts, store, are_clones):
    for host in hosts if are_clones else []:
        host.give_guids(1, 1)
    record(store, hosts)
    hosts[1].adapters[1].port.set(up=False)
    hosts[2].count(port_xmit_wait=70)
    record(store, hosts[::-1])
    verdict = check(store)
    assert faults(verdict) == ["critical confirmed port-down/gpu2/mlx5_1:1"] and verdict["findings"][0]["since"]
    assert verdict["findings"][0]["evidence"][0]["source"] == f"{store} (gpu2)"
    assert run("check", store, "--format", "drain").stdout == "gpu2\n"
    assert [deltas(store, name) for name in ("gpu1", "gpu2", "gpu3")] == [[0], [0], [70]]
    assert [port["name"] for port in ranking(store, "--top", 5, "--by", "congestion")] == ["gpu3 mlx5_0"]
    assert told(store) == told(store, "--node", "gpu2") == ["gpu2 mlx5_1:1 went down"]
    assert told(store, "--node", "gpu1") == []
    assert sql(store, "SELECT host_id, sweep FROM host_snapshots ORDER BY sweep") == [(1, 0), (2, 0), (3, 0), (2, 1)]


def test_a_host_of_another_name_does_not_take_over_the_first_ones_past(hosts, store):
    first, second, _ = hosts
    first.count(port_xmit_wait=500)
    record(store, [first])
    # In the same folder, and with one of the first host's cards at a lower rate.
    second.give_guids(1, 2)
    for adapter in second.adapters:
        adapter.port.set(rate=200)
    second.count(port_xmit_wait=900)
    first.sys.rename(first.sys.with_name("away"))
    first.sys.symlink_to(second.sys)
    record(store, [first])
    assert told(store) == ["gpu2 joined the recording", "gpu1 is no longer recorded"]
    assert deltas(store, "gpu1") == deltas(store, "gpu2") == [None]
    assert faults(check(store)) == []

    # The folder then stands for the host that was last found in it.
    first.sys.unlink()
    first.sys.with_name("away").rename(first.sys)
    record(store, [first, hosts[2]])
    shutil.rmtree(first.sys)
    record(store, [first, hosts[2]])
    assert told(store, "--last", 1) == ["gpu1 could not be read"]


def test_a_renamed_host_keeps_its_past(hosts, store):
    record(store, hosts)
    hosts[0].rename("gpu9")
    hosts[0].count(port_xmit_wait=5)
    record(store, hosts)
    assert told(store) == ["gpu9 was called gpu1"] and deltas(store, "gpu9") == [5]
    hosts[0].adapters[1].remove()
    record(store, hosts)
    assert [each["hosts"] for each in check(store)["findings"] if each["severity"] != "info"] == [["gpu9"]]


def test_a_tree_that_has_lost_its_name_with_its_last_adapter_is_still_that_host(hosts, store):
    with recording("--store", store, "--interval", 0.05, *folders(hosts)) as recorder:
        recorder.sweep()
        (hosts[0].sys / "class").rename(hosts[0].sys / "away")
        (hosts[0].sys / "away/infiniband").rename(hosts[0].sys / "away/gone")
        recorder.fresh_sweep()
        assert recorder.stop() == 0
    found = [each["hosts"] for each in check(store)["findings"] if each["severity"] == "critical"]
    assert found and all(names == ["gpu1"] for names in found)


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_a_host_that_cannot_be_read_disturbs_no_other(hosts, store, tmp_path, is_mount_point):
    metrics = tmp_path / "hosts.prom"
    record(store, hosts)
    hosts[1].count(port_xmit_wait=9)
    hosts[1].sys.rename(tmp_path / "away")
    if is_mount_point:
        hosts[1].sys.mkdir()
    assert f"{hosts[1].sys}: is " in record(store, hosts, "--textfile", metrics).stderr
    result = run("check", store)
    assert result.returncode == 3 and "gpu2 could not be read at" in result.stdout + result.stderr
    assert faults(check(store)) == []
    assert f'fabscope_host_readable{{sysfs="{hosts[1].sys}"}} 0' in metrics.read_text()
    assert "fabscope_check_status 3" in metrics.read_text() and 'host="gpu2"' not in metrics.read_text()

    (tmp_path / "away").replace(hosts[1].sys)
    record(store, hosts)
    assert (deltas(store, "gpu1"), deltas(store, "gpu2")) == ([0, 0], [None, 9])
    assert told(store) == ["gpu2 could not be read", "gpu2 can be read again"]
    assert check(store)["status"] == "ok"


def test_recording_fails_only_if_no_host_can_be_read(hosts, store):
    shutil.rmtree(hosts[0].sys)
    record(store, hosts[:2])
    assert check(store)["status"] == "unknown"
    shutil.rmtree(hosts[1].sys)
    result = run("record", "--store", store, *folders(hosts[:2]))
    assert result.returncode == 1 and "none of the 2 hosts could be read" in result.stderr


def test_two_trees_of_one_host_are_not_both_recorded(hosts, store):
    hosts[1].rename("gpu1")
    assert f"{hosts[1].sys}: is of the host gpu1, as {hosts[0].sys} is" in record(store, hosts).stderr
    assert {row["host"] for row in ask(store, "--totals")["rows"]} == {"gpu1", "gpu3"}


def test_a_damaged_snapshot_costs_only_its_host(hosts, store):
    hosts[2].adapters[0].port.set(up=False)
    record(store, hosts)
    sql(store, "UPDATE host_snapshots SET text = x'00' WHERE host_id = 1")
    result = run("check", store)
    assert "gpu1: its topology is damaged" in result.stdout + result.stderr and "gpu3" in result.stdout


def test_metrics_have_a_host_label_only_if_there_are_several(hosts, store, tmp_path):
    metrics = tmp_path / "hosts.prom"
    record(store, hosts, "--textfile", metrics)
    samples = [line.rsplit(" ", 1)[0] for line in metrics.read_text().splitlines()]
    assert 'node_infiniband_state_id{host="gpu3",device="mlx5_1",port="1"}' in samples
    assert len(samples) == len(set(samples))
    record(store, [hosts[0], hosts[0]], "--textfile", metrics)
    assert "host=" not in metrics.read_text() and "fabscope_host_readable" not in metrics.read_text()


def test_top_and_the_page_name_the_hosts(hosts, store, tmp_path):
    record(store, hosts)
    hosts[2].count(symbol_error=60000)
    record(store, hosts)
    with running(tmp_path, f"{FABSCOPE} top --store {store} --sort errors") as terminal:
        terminal.shows(r"WAIT/s\ngpu3 mlx5_0\[1\] ")
    run("check", store, "--html", tmp_path / "page.html")
    assert "gpu3 mlx5_0[1]" in (tmp_path / "page.html").read_text()

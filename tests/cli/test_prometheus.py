"""The metrics of `record`, with Prometheus and promtool as the judges."""

import contextlib
import json
import re
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

import ib_lab
from machine_model import Machine
from recorder import recording
from tool import ROOT, run, wait_until

PEERS = ROOT / "build" / "peers" / "usr" / "bin"
ALERTS = ROOT / "packaging" / "alerts.yml"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with OPENER.open(url, timeout=30) as reply:
        return reply.read().decode()


def promtool(*arguments, **options):
    result = subprocess.run([PEERS / "promtool", *arguments], capture_output=True, text=True, timeout=60, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def sample(page, series):
    (value,) = re.findall(rf"^{re.escape(series)} (\S+)$", page, re.M)
    return float(value)


@contextlib.contextmanager
def serving(*arguments, **options):
    with recording("--listen", 0, *arguments, **options) as recorder:
        recorder.port = int(recorder.says(r"serving http://127\.0\.0\.1:(\d+)/metrics")[1])
        recorder.url = f"http://127.0.0.1:{recorder.port}"

        def has_page():
            with contextlib.suppress(urllib.error.HTTPError):
                return get(recorder.url + "/metrics")

        wait_until(has_page, "the first sweep")
        yield recorder


@contextlib.contextmanager
def prometheus(folder, port):
    """Gives a function that answers a query with the labels and value of each series."""
    target = {"job_name": "fabscope", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    times = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    settings = {"global": times, "rule_files": [str(ALERTS)], "scrape_configs": [target]}
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    command = [PEERS / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    log = folder / "prometheus.log"
    with log.open("w") as output, subprocess.Popen(
        [*command, "--web.listen-address=127.0.0.1:0"], cwd=folder, stderr=output
    ) as process:
        try:
            wait_until(lambda: "ready to receive" in log.read_text(), "Prometheus to start")
            address = wait_until(lambda: re.search(r'"Listening on" address=(\S+)', log.read_text()), "its port")[1]

            def query(text):
                answer = json.loads(get(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"))
                return [(each["metric"], float(each["value"][1])) for each in answer["data"]["result"]]

            yield query
        finally:
            process.kill()


@pytest.mark.lab
def test_real_prometheus_scrapes_a_fabric_and_raises_the_alert(tmp_path):
    (tmp_path / "names").write_text('0x0002c90200000120 "=a, \\c \x07"\n')
    with ib_lab.fabric(tmp_path, ib_lab.fat_tree(16, "--radix", 8)) as lab:
        lab.console('PerformanceSet "leaf02"[6] PortCounters.SymbolErrorCounter=65535')
        options = ["--interval", 0.5, "--node-name-map", "names"]
        with serving(*options, **lab.client) as recorder, prometheus(tmp_path, recorder.port) as query:
            promtool("check", "metrics", input=get(recorder.url + "/metrics"))
            ((labels, value),) = wait_until(lambda: query("infiniband_switch_port_symbol_error_total > 0"), "a scrape")
            assert (labels["guid"], labels["port"], value) == ("0x0002c90200000120", "6", 65535)
            assert query('infiniband_switch_info{guid="0x0002c90200000120"}')[0][0]["switch"] == r"=a, \\c \x07"
            assert query("fabscope_port_saturated")[0][0]["counter"] == "symbol_error"
            assert query("count(infiniband_hca_port_transmit_data_bytes_total)") == [({}, 16)]
            ((alert, _),) = wait_until(lambda: query('ALERTS{kind!=""}'), "the rules to be evaluated")
            assert (alert["kind"], alert["alertstate"]) == ("counter-saturated", "pending")

            lab.console('Unlink "leaf03"[7]')
            lab.sweep()
            ((alert, _),) = wait_until(lambda: query('ALERTS{kind="link-missing"}'), "the alert")
            assert alert["culprit"] == "leaf03[7] <-> spine01[6]"


@pytest.mark.lab
def test_promtool_accepts_the_rules_and_they_fire_when_they_should(tmp_path):
    def case(series, minute, alerts):
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": f"{minute}m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
                }
            ],
        }

    well = {
        "fabscope_sweeps_total": "0+6x30",
        "fabscope_last_sweep_timestamp_seconds": "0+60x30",
        "fabscope_sweep_interval_seconds": "10+0x30",
        "fabscope_sweep_duration_seconds": "1+0x30",
        "fabscope_store_failures_total": "0+0x30",
        "fabscope_ports_silent": "0+0x30",
        'fabscope_subnet_managers{state="master"}': "1+0x30",
        'fabscope_subnet_managers{state="standby"}': "0+0x30",
        "fabscope_subnet_manager_changes_total": "0+0x30",
        "fabscope_check_status": "0+0x30",
    }
    faults = {
        "FabricCritical": {'fabscope_finding{severity="critical"}': "1+0x30"},
        "FabricWarning": {'fabscope_finding{severity="warning"}': "1+0x30"},
        "FabricNotJudged": {"fabscope_check_status": "3+0x30"},
        "FabricSubnetManagerMissing": {'fabscope_subnet_managers{state="master"}': "1+0x18 0+0x12"},
        "FabricStandbyManagerLost": {'fabscope_subnet_managers{state="standby"}': "1+0x10 0+0x20"},
        "FabricSubnetManagerChanged": {"fabscope_subnet_manager_changes_total": "0+0x18 1+0x12"},
        "FabricPortsSilent": {"fabscope_ports_silent": "3+0x30"},
        "FabscopeSweepsStopped": {"fabscope_last_sweep_timestamp_seconds": "0+0x30"},
        "FabscopeSweepsTooSlow": {"fabscope_sweep_duration_seconds": "11+0x30"},
        "FabscopeStoreFailing": {"fabscope_store_failures_total": "0+1x30"},
    }
    cases = [case(well, 20, []), case({"up": "0+0x30"}, 20, ["FabscopeAbsent"])]
    cases += [case(well | fault, 20, [name]) for name, fault in faults.items()]
    # What may be a restart counts only once it has outlasted one, and hides nothing else meanwhile.
    for name, severity, minutes in (("FabricCritical", "critical", 10), ("FabricWarning", "warning", 20)):
        lost = {f'fabscope_finding{{id="a",severity="{severity}"}}': "1+0x30"}
        lost['fabscope_finding_may_be_restart{id="a"}'] = "1+0x30"
        cases += [case(well | lost, minutes - 1, []), case(well | lost, minutes, [name])]
        cases.append(case(well | lost | {f'fabscope_finding{{id="b",severity="{severity}"}}': "1+0x30"}, 6, [name]))
    down = {'fabscope_finding{id="a",kind="port-down",severity="critical"}': "1+0x30"}
    cases += [case(well | down, 9, []), case(well | down, 10, ["FabricCritical"])]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": cases}))
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", tmp_path / "test.yml")


@pytest.mark.lab
def test_a_textfile_has_node_exporters_names(tmp_path):
    machine = Machine(tmp_path / "sys")
    machine.write("mlx5_0/ports/1/counters/port_xmit_data", 1000)
    machine.write("mlx5_0/hca_type", 'a "b"\\ \x1b[31m')
    assert run("record", "--sysfs", machine.folder, "--textfile", tmp_path / "ib.prom", "--count", 1).returncode == 0
    page = (tmp_path / "ib.prom").read_text()
    promtool("check", "metrics", input=page)
    assert sample(page, 'node_infiniband_port_data_transmitted_bytes_total{device="mlx5_0",port="1"}') == 4000
    assert sample(page, 'node_infiniband_state_id{device="mlx5_0",port="1"}') == 4
    assert sample(page, "fabscope_check_status") == 0 and "\x1b" not in page
    assert (tmp_path / "ib.prom").stat().st_mode & 0o044 == 0o044, "node_exporter runs as another user"


def test_a_scrape_never_sweeps_and_idle_or_rude_clients_do_not_stop_it(tmp_path):
    with serving("--sysfs", Machine(tmp_path).folder, "--interval", "1h") as recorder, contextlib.ExitStack() as stack:
        for index in range(1000):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", recorder.port), timeout=30))
            client.sendall([b"", b"GET /metrics HTTP/1.1\r\nHo", bytes(range(256))][index % 3])
        for _ in range(3):
            assert sample(get(recorder.url + "/metrics"), "fabscope_sweeps_total") == 1
        with pytest.raises(urllib.error.HTTPError, match="404"):
            get(recorder.url + "/")
        taken = run("record", "--sysfs", tmp_path, "--listen", recorder.port)
        assert taken.returncode == 1 and "Address already in use" in taken.stderr
        assert recorder.stop() == 0

"""check on the logs of nccl-tests: samples of each version, generated sets of all pairs, and the public corpus."""

import itertools
import json
import re
import shutil

import pytest

from fabric_model import Tree, blamed
from nccl_model import COLLECTIVES, GIB, GPU_ERROR, MPIRUN_ERROR, NETWORK_ERROR, SSH_ERROR, all_pairs, log, names
from tool import CORPUS, ROOT, check, findings, run

SAMPLES = ROOT / "tests" / "samples" / "nccl-tests"
PUBLIC = CORPUS / "tools" / "nccl-tests"
needs_corpus = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public corpus is not beside this checkout")

# Eight leaves with four hosts each on ports 1 to 4, and port 4 + n of each cabled to spine n.
TREE = Tree()
UPLINKS = [f"leaf03:{4 + spine} spine0{spine}:3" for spine in range(1, 5)]
LEAF03 = set(names(12)[8:])
SLURM = "".join(f"SwitchName=leaf0{n + 1} Nodes=node[{4 * n + 1:04}-{4 * n + 4:04}]\n" for n in range(8))
SLURM += "SwitchName=top Switches=leaf[01-08]\n"
PAIR = names(2)


def checked(*logs):
    """Of texts and sets of logs, as one file."""
    text = "".join(each if isinstance(each, str) else "".join(each.values()) for each in logs)
    return check("-", stdin=text.encode())


def saved(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def with_host(host, **change):
    return lambda *pair: change if host in pair else {}


def leaves_leaf03(pair):
    return len(LEAF03 & set(pair)) == 1


def culprits(verdict):
    return [(each["severity"], each["kind"], each["hosts"]) for each in verdict["findings"]]


def pairs_in(finding):
    return sorted((seen["values"]["from"], seen["values"]["to"]) for seen in finding["evidence"])


def skipped(verdict):
    return {each["check"]: each["reason"] for each in verdict["coverage"]["skipped"]}


def says(verdict, text):
    return text in json.dumps(verdict)


@pytest.mark.parametrize(
    "name, test",
    [
        ("2017-all-reduce", "all_reduce"),
        ("2020-alltoall-broken-rows", "alltoall"),
        ("2022-broadcast-tagged", "broadcast"),
        ("2026-all-gather-per-iteration", "all_gather"),
        ("rccl-2021-reduce", "reduce"),
        ("rccl-2024-sendrecv-one-half", "all_reduce or sendrecv"),
    ],
)
def test_each_version_gives_its_bus_bandwidth_at_the_largest_size(tmp_path, name, test):
    verdict = check(saved(tmp_path, {"log": (SAMPLES / f"{name}.txt").read_text()}))
    assert (verdict["status"], verdict["findings"]) == ("ok", [])
    assert f"(gpu1 with gpu2, {test} of 134 MB: bus bandwidth 10.0 GB/s)" in skipped(verdict)["mesh-speed"]


@pytest.mark.parametrize("test", COLLECTIVES)
def test_a_collective_that_is_not_named_is_known_by_its_columns(test):
    assert f", {test} of 1.07 GB" in skipped(checked(log(PAIR, test=test, named=False)))["mesh-speed"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: re.sub(" +", " ", text),
        lambda text: re.sub("(?m)^", "login1: ", text),
        lambda text: re.sub("(?m)^", " 0: ", text),
        lambda text: re.sub("(?m)^", "[0] ", text).replace("-1 ", "-1[0] "),
        lambda text: re.sub("(?m)^", "2026-03-01T10:00:00.5Z \x1b[32m", text),
        lambda text: re.sub("(?m)^", "[prterun-n1-77@1,0]<stdout>: ", text),
        lambda text: "root@login1:~# sh pairs.sh\n" + text.replace("-1 ", "-1NCCL version 2.27.3+cuda12.9\n "),
    ],
)
def test_launchers_and_terminals_change_nothing(spoil):
    text = "".join(all_pairs(names(6), with_host("node0003", share=0.5)).values())
    verdict = checked(spoil(text))
    assert culprits(verdict) == [("warning", "slow-host", ["node0003"])]
    assert verdict["findings"][0]["summary"] == checked(text)["findings"][0]["summary"]
    assert verdict["coverage"] == checked(text)["coverage"]


def test_a_directory_an_archive_and_one_file_give_one_mesh(tmp_path):
    logs = all_pairs(names(8), with_host("node0005", share=0.6))
    quoted = {"parse.py": f"SAMPLE = {json.dumps(log(PAIR, end=''))}\n", "README": f"```\n{log(PAIR, end='')}```\n"}
    folder = saved(tmp_path / "runs", logs | quoted)
    for verdict in check(folder), check(shutil.make_archive(folder, "gztar", folder)), checked(logs):
        (finding,) = verdict["findings"]
        assert (finding["id"], finding["certainty"]) == ("slow-host/node0005", "likely")
        assert verdict["coverage"]["examined"]["pair_results"] == 28


@pytest.mark.parametrize("hosts, noise", [(4, 0.03), (8, 0.05), (17, 0.1), (40, 0.05)])
@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_finding_and_a_slow_host_in_it_is(hosts, noise, seed):
    verdict = checked(all_pairs(names(hosts), seed=seed, noise=noise))
    assert verdict["status"] == "ok" and not any(each["hosts"] for each in verdict["findings"])
    slow = all_pairs(names(hosts), with_host("node0002", share=0.4), seed=seed, noise=noise)
    assert culprits(checked(slow))[0] == ("warning", "slow-host", ["node0002"])


@pytest.mark.parametrize("share, expected", [(0.83, []), (0.77, ["warning slow-host"])])
def test_a_host_is_slow_from_a_fifth_below_the_usual(share, expected):
    assert findings(checked(all_pairs(names(10), with_host("node0002", share=share), noise=0.005))) == expected


@pytest.mark.parametrize(
    "change, kind, words",
    [
        ({"end": NETWORK_ERROR.format("node0001")}, "peer-silent", "fail with a network error"),
        ({"end": ""}, "peer-silent", "stop before their end"),
        ({"end": "node0001: Test timeout (60s) common.cu:523\n"}, "peer-silent", "stop before their end"),
        ({"wrong": 1048576}, "corruption", "damaged"),
    ],
)
def test_a_host_whose_runs_all_go_wrong_is_named_once(change, kind, words):
    hosts = names(9)
    verdict = checked(all_pairs(hosts, with_host("node0004", **change)), log(hosts, **change))
    assert culprits(verdict) == [("critical", kind, ["node0004"])]
    assert words in verdict["findings"][0]["summary"]
    assert "node[0001-0009]" in verdict["findings"][0]["evidence"][-1]["text"]


def test_a_dead_host_a_slow_host_and_a_stray_pair_are_three_findings():
    def change(*pair):
        if "node0001" in pair:
            return {"end": ""}
        return {"share": 0.3} if "node0002" in pair or pair == ("node0007", "node0008") else {}

    verdict = checked(all_pairs(names(12), change))
    assert culprits(verdict) == [
        ("critical", "peer-silent", ["node0001"]),
        ("warning", "slow-link", []),
        ("warning", "slow-host", ["node0002"]),
    ]
    assert pairs_in(verdict["findings"][1]) == [("node0007", "node0008")]


def test_a_failure_of_only_the_larger_collective_is_no_mtu_fault():
    larger = all_pairs(names(8), with_host("node0004", end=""), test="alltoall", sizes=(GIB, 2 * GIB))
    assert culprits(checked(all_pairs(names(8)), larger)) == [("critical", "peer-silent", ["node0004"])]


@pytest.mark.parametrize("share, severity", [(0.6, "info"), (0.4, "warning")])
def test_one_slow_pair_is_named_and_is_a_note_unless_it_is_below_half(share, severity):
    verdict = checked(all_pairs(names(8), lambda *pair: {"share": share} if list(pair) == PAIR else {}))
    assert culprits(verdict) == [(severity, "slow-link", [])] and pairs_in(verdict["findings"][0]) == [tuple(PAIR)]


def test_where_each_host_ran_once_a_slow_pair_is_a_warning_that_blames_neither():
    hosts = names(12)
    verdict = checked(*(log(hosts[at:][:2], 26 if at == 4 else 40) for at in range(0, 12, 2)))
    assert culprits(verdict) == [("warning", "slow-link", [])]
    assert "no run for 60 of the 66 pairs" in skipped(verdict)["mesh-pairs"]


@pytest.mark.parametrize(
    "unlike",
    [{"test": "alltoall"}, {"test": "sendrecv"}, {"gpus": 2}, {"model": "NVIDIA A100"}, {"sizes": (GIB // 2,)}],
)
@pytest.mark.parametrize("named", [True, False])
def test_only_like_runs_are_compared(unlike, named):
    verdict = checked(all_pairs(names(8), with_host("node0002", share=0.3, **unlike), named=named))
    assert (verdict["status"], verdict["findings"]) == ("ok", [])
    assert skipped(verdict)["mesh-speed"].startswith("the speed of node0002 is not judged")


def test_small_sizes_are_not_compared():
    verdict = checked(all_pairs(names(6), with_host("node0002", share=0.5), rate=0.02, sizes=(512, 1024)))
    assert verdict["findings"] == [] and "1 MiB or more" in skipped(verdict)["mesh-speed"]


@pytest.mark.parametrize(
    "name, text, expected",
    [
        ("fabric.txt", TREE.topology(), UPLINKS),
        ("plan.csv", TREE.plan(), UPLINKS),
        ("topology.conf", SLURM, ["leaf03:None top:None"]),
    ],
    ids=["ibnetdiscover", "plan", "slurm"],
)
def test_a_topology_beside_the_logs_places_slow_uplinks(tmp_path, name, text, expected):
    def verdict_with(change):
        return check(saved(tmp_path, all_pairs(names(32), change) | {name: text}))

    assert verdict_with(lambda *pair: {})["findings"] == []
    verdict = verdict_with(lambda *pair: {"share": 0.5} if leaves_leaf03(pair) else {})
    assert blamed(verdict) == [("slow-link", *expected)] and verdict["findings"][0]["hosts"] == []
    (leaf,) = verdict_with(lambda *pair: {"share": 0.5} if LEAF03 & set(pair) else {})["findings"]
    assert leaf["summary"].startswith("The switch leaf03 carries") and leaf["hosts"] == []


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_uplink_among_three_leaves_does_not_set_the_usual_rate(tmp_path, seed):
    def verdict_with(share):
        logs = all_pairs(names(12), lambda *pair: {"share": share} if leaves_leaf03(pair) else {}, seed=seed)
        return check(saved(tmp_path, logs | {"topology.conf": SLURM}))

    assert verdict_with(1)["findings"] == []
    assert blamed(verdict_with(0.6)) == [("slow-link", "leaf03:None top:None")]


def test_forwarding_tables_place_one_slow_cable(tmp_path):
    def crosses_it(source, target):
        route = json.loads(run("route", "--from", source, "--to", target, "--json", *fabric).stdout)
        return "spine02" in json.dumps(route)

    fabric = TREE.save(tmp_path)
    # The routes to one host all take one spine, so one host outside the leaf stands for all.
    over_spine = {host for host in names(32) if crosses_it("node0032" if host < "node0005" else "node0001", host)}
    logs = all_pairs(names(32), lambda *pair: {"share": 0.5} if leaves_leaf03(pair) and over_spine & set(pair) else {})
    assert blamed(check(saved(tmp_path, logs))) == [("slow-link", UPLINKS[1])]


def test_without_a_topology_the_hosts_behind_a_slow_uplink_are_not_blamed():
    verdict = checked(all_pairs(names(32), lambda *pair: {"share": 0.6} if leaves_leaf03(pair) else {}))
    assert culprits(verdict) == [("warning", "slow-link", [])]
    assert verdict["findings"][0]["summary"].endswith("worst for node0009, node0010, node0011 and node0012")


def test_logs_and_a_mesh_that_show_one_slow_host_give_one_finding(tmp_path):
    lines = [{"fabscope_mesh": 1, "started": "2026-12-25T10:00:00Z", "probes": [{"test": "rc_bw", "message_bytes": 8}]}]
    lines += [{"rank": rank, "host": host, "device": "mlx5_0", "port": 1} for rank, host in enumerate(names(8))]
    for number, (one, other) in enumerate(itertools.permutations(range(8), 2)):
        lines.append({"from": one, "to": other, "round": number, "bytes_per_second": 4e9 if 1 in (one, other) else 9e9})
    mesh = {"own.mesh": "".join(json.dumps(line) + "\n" for line in [*lines, {"end": True}])}
    verdict = check(saved(tmp_path, mesh | all_pairs(names(8), with_host("node0002", share=0.5))))
    assert culprits(verdict) == [("warning", "slow-host", ["node0002"])]
    assert verdict["findings"][0]["first_seen"].startswith("2026")


def test_hosts_on_one_leaf_may_be_faster_than_the_rest(tmp_path):
    logs = all_pairs(names(32), lambda *pair: {"share": 0.7} if len({(int(n[4:]) - 1) // 4 for n in pair}) > 1 else {})
    assert check(saved(tmp_path, logs | {"topology.conf": SLURM}))["findings"] == []


def test_hosts_with_several_adapters_are_placed_on_all_their_rails(tmp_path):
    # The leaves of rail 0 have four hosts each in order, and those of rail 1 every fourth host.
    plan = "Node A,Port A,Node B,Port B\n"
    for at, host in enumerate(names(16)):
        plan += f"{host},mlx5_0,a{at // 4},{at % 4 + 1}\n{host},mlx5_1,b{at % 4},{at // 4 + 1}\n"
    plan += "".join(f"{rail}{leaf},9,spine{rail},{leaf + 1}\n" for rail in "ab" for leaf in range(4))

    def verdict_with(change):
        return check(saved(tmp_path, all_pairs(names(16), change, gpus=2) | {"plan.csv": plan}))

    assert verdict_with(lambda *pair: {})["findings"] == []
    under_b1 = set(names(16)[1::4])
    verdict = verdict_with(lambda *pair: {"share": 0.5} if len(under_b1 & set(pair)) == 1 else {})
    assert blamed(verdict) == [("slow-link", "b1:9 spineb:2")]
    assert culprits(verdict_with(with_host("node0007", share=0.5))) == [("warning", "slow-host", ["node0007"])]


SYSTEM_ERROR = "node0002: Test NCCL failure common.cu:345 'unhandled system error'\n"
RETRIES = "node0002:7:9 [0] net_ib.cc:839 NCCL WARN NET/IB : Got completion with error 12, opcode 0, len 0\n"


@pytest.mark.parametrize(
    "end, is_network",
    [
        (NETWORK_ERROR.format("node0002"), True),
        (RETRIES + SYSTEM_ERROR, True),
        (RETRIES, True),
        (NETWORK_ERROR.format("node0002") + "srun: error: node0002: task 1: Segmentation fault\n", True),
        (SYSTEM_ERROR + NETWORK_ERROR.format("node0001"), False),
        (RETRIES.replace("12", "4") + SYSTEM_ERROR, False),
        (NETWORK_ERROR.format("node0001") + GPU_ERROR.format("node0002"), False),
        ("srun: error: node0002: task 1: Out Of Memory\n" + RETRIES + NETWORK_ERROR.format("node0001"), False),
    ],
)
def test_only_a_network_error_counts_against_the_path(end, is_network):
    verdict = checked(all_pairs(names(6), with_host("node0002", end=end)))
    assert culprits(verdict) == ([("critical", "peer-silent", ["node0002"])] if is_network else [])
    assert is_network or (verdict["status"] == "unknown" and says(verdict, "5 runs of nccl-tests did not finish"))


def test_a_run_that_fails_before_it_names_its_hosts_is_not_passed_over(tmp_path):
    verdict = check(saved(tmp_path, all_pairs(names(4)) | {"early.log": GPU_ERROR.format("node0009")}))
    assert verdict["status"] == "unknown" and says(verdict, "node0009 reports 'uncorrectable ECC error encountered'")


def without_runs(dead, text="", hosts=names(8), path="{0}_{1}.log"):
    """All pairs, where the logs of the dead hosts hold only `text`."""
    return {
        path.format(*pair, number): text if set(dead) & set(pair) else log(pair)
        for number, pair in enumerate(itertools.combinations(hosts, 2), 95)
    }


@pytest.mark.parametrize("text", ["", MPIRUN_ERROR, SSH_ERROR.format("node0003"), "Killed\n"], ids=range(4))
def test_a_host_whose_logs_hold_no_run_is_named_and_is_never_ok(tmp_path, text):
    folder = saved(tmp_path / "node0001", without_runs(["node0003"], text))
    for paths in [folder], [shutil.make_archive(folder, "gztar", folder)], sorted(folder.iterdir()):
        verdict = check(*paths)
        assert (verdict["status"], verdict["findings"]) == ("unknown", [])
        assert says(verdict, "7 runs of nccl-tests left no output, all with node0003, so nothing tested node0003")
        assert "no run for 7 of the 28 pairs" in skipped(verdict)["mesh-pairs"]
        assert "unknown_files" not in verdict["coverage"]["examined"]


@pytest.mark.parametrize(
    "hosts, path",
    [
        (names(6), "{0}/{1}/out.txt"),
        (names(6), "run{2}-{0}.site-{1}.site"),
        (["GPU-1-9", "GPU-1-10", "GPU-2-1", "GPU-2-2"], "{0}-{1}.log"),
        (["oak", "elm", "birch", "ash", "yew"], "{0}_{1}.log"),
    ],
)
def test_logs_may_be_named_in_many_ways(tmp_path, hosts, path):
    for name, text in without_runs([hosts[2]], hosts=hosts, path=path).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert says(check(tmp_path), f"{len(hosts) - 1} runs of nccl-tests left no output, all with {hosts[2].lower()},")


@pytest.mark.parametrize(
    "text",
    [
        SSH_ERROR.format("node0003"),
        "ssh: Could not resolve hostname node0003.site: Name or service not known\n",
        "srun: error: Task launch for StepId=7.0 failed on node node0003: Communication connection failure\n",
    ],
    ids=range(3),
)
def test_a_launchers_error_names_the_host_where_the_logs_name_does_not(tmp_path, text):
    logs = without_runs(["node0003"], text, path="slurm-{2}.out")
    for verdict in check(saved(tmp_path, logs)), checked(logs):
        assert verdict["status"] == "unknown"
        assert says(verdict, "7 runs of nccl-tests left no output, all with node0003,")


def test_two_dead_hosts_are_both_named_as_untested(tmp_path):
    verdict = check(saved(tmp_path, without_runs(["node0003", "node0005"])))
    assert says(verdict, "13 runs of nccl-tests left no output, so nothing tested node0003 and node0005")


def test_other_files_among_the_logs_change_nothing(tmp_path):
    others = ["run_all.log", "node0001_dmesg.log", "node0001.log", "node0001_node0002.err", "hosts.txt"]
    verdict = check(saved(tmp_path / "a", all_pairs(names(5)) | dict.fromkeys(others, "") | {"notes": MPIRUN_ERROR}))
    assert (verdict["status"], verdict["coverage"]["examined"]["unknown_files"]) == ("ok", 6)
    assert check(saved(tmp_path / "b", {"rank.0": log(PAIR), "rank.1": ""}))["status"] == "ok"


def with_slow_hosts(count, share):
    return lambda *pair: {"share": share} if set(names(count)) & set(pair) else {}


@pytest.mark.parametrize("slow, hosts", [(5, 8), (4, 7), (8, 16), (37, 40)])
@pytest.mark.parametrize("share", [0.3, 0.55])
def test_most_hosts_being_far_slower_than_a_group_is_one_warning(slow, hosts, share):
    verdict = checked(all_pairs(names(hosts), with_slow_hosts(slow, share)))
    assert culprits(verdict) == [("warning", "slow-link", [])]
    assert verdict["findings"][0]["summary"].startswith(f"On {slow} of {hosts} hosts alike")


@pytest.mark.parametrize("slow, share, status", [(5, 0.64, "warning"), (5, 0.7, "ok"), (6, 0.3, "ok")])
def test_a_fast_group_is_three_pairs_at_one_and_a_half_times_the_rate(slow, share, status):
    assert checked(all_pairs(names(8), with_slow_hosts(slow, share), noise=0.002))["status"] == status


def test_a_host_that_is_slower_still_than_the_slow_ones_is_named():
    def change(*pair):
        return {"share": 0.1} if "node0001" in pair else with_slow_hosts(9, 0.4)(*pair)

    assert culprits(checked(all_pairs(names(12), change))) == [
        ("warning", "slow-link", []),
        ("warning", "slow-host", ["node0001"]),
    ]


def test_most_hosts_being_slow_is_found_with_a_topology_too(tmp_path):
    logs = all_pairs(names(16), lambda *pair: {} if all(int(n[4:]) % 4 == 0 for n in pair) else {"share": 0.4})
    assert culprits(check(saved(tmp_path, logs | {"topology.conf": SLURM}))) == [("warning", "slow-link", [])]


def test_hosts_that_are_fast_only_within_their_leaf_are_no_fast_group(tmp_path):
    def across_leaves(*pair):
        return {"share": 0.6} if len({(int(n[4:]) - 1) // 4 for n in pair}) > 1 else {}

    assert checked(all_pairs(names(32), across_leaves))["findings"] == []
    one_full_leaf = all_pairs(names(4) + names(32)[4::4], across_leaves)
    assert check(saved(tmp_path, one_full_leaf | {"topology.conf": SLURM}))["findings"] == []


def slow_and_failing(failing, end):
    def change(*pair):
        if tuple(int(name[4:]) for name in pair) in failing:
            return {"end": end}
        return {"share": 0.3} if "node0003" in pair else {}

    return checked(all_pairs(names(10), change))


@pytest.mark.parametrize("end, severity", [(NETWORK_ERROR.format("node0003"), "critical"), ("", "warning")])
def test_a_slow_hosts_failed_runs_are_a_part_of_its_finding(end, severity):
    verdict = slow_and_failing({(2, 3), (3, 4), (3, 6)}, end)
    assert culprits(verdict) == [(severity, "slow-host", ["node0003"])]
    assert verdict["findings"][0]["summary"].endswith("on 3 of its pairs") and says(verdict, "node0003 with node0006")


def test_failures_elsewhere_are_not_laid_on_a_slow_host():
    scattered = slow_and_failing({(2, 3), (7, 8)}, "")
    assert [pairs_in(each) for each in scattered["findings"] if not each["hosts"]] == [
        [("node0002", "node0003"), ("node0007", "node0008")]
    ]
    gathered = slow_and_failing({(2, 3), (3, 4), (3, 6), (7, 8)}, "")
    assert [pairs_in(each) for each in gathered["findings"] if not each["hosts"]] == [[("node0007", "node0008")]]


def test_a_host_that_all_the_bad_runs_include_is_pointed_at_and_not_blamed():
    def stops(*pair):
        return {"end": ""} if pair[0] == "node0001" and pair[1] < "node0004" else {}

    logs = all_pairs(names(12), stops)
    (finding,) = checked(logs)["findings"]
    assert finding["hosts"] == [] and "both include node0001, which is the first place to look" in finding["summary"]
    star = {name: text for name, text in logs.items() if "node0001" in name}
    assert not says(checked(star), "first place")


@pytest.mark.parametrize("spell", ["{}.c.local".format, str.upper])
def test_a_host_is_one_host_with_or_without_its_domain(spell):
    pairs = itertools.combinations(names(8), 2)
    verdict = checked(*(log([spell(one), other], 20 if "node0003" in (one, other) else 40) for one, other in pairs))
    assert [each["id"].lower() for each in verdict["findings"]] == ["slow-host/node0003"]
    assert "mesh-pairs" not in skipped(verdict)


def test_one_name_in_two_domains_is_two_hosts():
    assert checked(all_pairs(["n1.a", "n1.b", "n2.a", "n2.b"]))["coverage"]["examined"]["mesh_ranks"] == 4


@pytest.mark.parametrize(
    "hosts, change, status, expected",
    [
        (4, {}, "ok", []),
        (4, {"wrong": 2}, "critical", [("critical", "corruption", [])]),
        (4, {"end": ""}, "warning", [("warning", "peer-silent", [])]),
        (4, {"end": NETWORK_ERROR.format("node0003")}, "critical", [("critical", "peer-silent", [])]),
        (4, {"end": GPU_ERROR.format("node0003")}, "unknown", [("info", "job-fault", ["node0003"])]),
        (1, {}, "unknown", []),
        (1, {"end": ""}, "unknown", []),
        (1, {"wrong": 2}, "critical", [("critical", "corruption", ["node0001"])]),
    ],
)
def test_a_run_that_is_not_of_two_hosts_says_what_it_can(hosts, change, status, expected):
    verdict = checked(log(names(hosts), gpus=2, **change))
    assert (verdict["status"], culprits(verdict)) == (status, expected)
    assert "not whether a host or cable is slow" in skipped(verdict)["nccl-speed"]


def test_groups_that_stay_within_their_hosts_are_no_pair():
    verdict = checked(re.sub(r"Group  0(?=.*node0002)", "Group  1", log(PAIR, gpus=2)))
    assert verdict["status"] == "unknown" and says(verdict, "no run that left its host")


@pytest.mark.parametrize(
    "old, new", [("10.00  2e-07\n", "10.00  3e+01*\n"), ("values : 0 OK", "values : 2 FAILED")], ids=["row", "total"]
)
def test_older_versions_show_wrong_values_in_their_own_way(old, new):
    text = (SAMPLES / "rccl-2021-reduce.txt").read_text()
    assert findings(checked(text.replace(old, new))) == ["critical corruption"]


def test_runs_under_pdsh_are_told_apart_and_other_mixed_runs_are_refused():
    texts = [log([host], gpus=2, wrong=int(host == "node0002")).splitlines(True) for host in PAIR]
    labelled = "".join(f"node0001: {one}node0002: {other}" for one, other in zip(*texts))
    assert culprits(checked(labelled)) == [("critical", "corruption", ["node0002"])]
    verdict = checked(*map("".join, zip(log(PAIR).splitlines(True), log(names(4)[2:]).splitlines(True))))
    assert (verdict["status"], verdict["findings"]) == ("unknown", []) and says(verdict, "several runs are mixed")


def test_a_log_that_is_cut_or_masked_has_its_line_named_and_is_never_ok():
    lines = log(PAIR).splitlines(True)
    last_row = len(lines) - 3
    for count in range(2, last_row + 1):
        verdict = checked(*lines[:count])
        assert verdict["status"] != "ok" and re.search(rf"line ({count}|1)\b", json.dumps(verdict))
    assert verdict["findings"] == []
    for old in "40.00", str(GIB):
        verdict = checked(*lines[: last_row - 1], lines[last_row - 1].replace(old, "XXX"), *lines[last_row:])
        assert verdict["status"] == "unknown" and says(verdict, f"line {last_row}: a row of the table cannot be read")


def test_a_row_whose_columns_have_slipped_is_no_corruption():
    verdict = checked(log(PAIR).replace("      -1", "      -1 7.5"))
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])


def test_no_time_or_retest_is_invented(tmp_path):
    folder = saved(tmp_path / "runs", all_pairs(names(6), with_host("node0002", share=0.5)))
    (finding,) = check(folder)["findings"]
    assert finding["since"] is None and finding["first_seen"] is None
    assert "ran alone" not in run("check", folder, "--html", tmp_path / "page.html").stdout
    page = (tmp_path / "page.html").read_text()
    assert "1970" not in re.sub("<[^>]*>", "", page) and "node0002" in page and 'class="heat"' in page
    assert says(check(folder, "--since", "1h"), "has no times")


@needs_corpus
@pytest.mark.parametrize("as_one_file", [False, True])
def test_seventeen_real_hosts(as_one_file):
    folder = PUBLIC / "pairs17"
    verdict = checked(*(path.read_text() for path in folder.glob("*.log"))) if as_one_file else check(folder)
    assert culprits(verdict) == [
        ("critical", "peer-silent", []),
        ("warning", "slow-link", []),
        ("warning", "peer-silent", []),
    ]
    assert [" ".join(f"{one[7:]}-{other[7:]}" for one, other in pairs_in(each)) for each in verdict["findings"]] == [
        "005-016 007-016",
        "001-004 002-003 002-006 004-006 004-009 011-012 013-016 013-017",
        "002-008 003-008 008-009",
    ]
    for each in verdict["findings"]:
        assert all(f"{one} with {other}" in each["summary"] for one, other in pairs_in(each))
    assert [each["summary"].split("; ")[1] for each in verdict["findings"]] == [
        "both include cnode2-016, which is the first place to look",
        "the runs single out no host or cable",
        "all include cnode2-008, which is the first place to look",
    ]
    assert not says(verdict, "left no output")


@needs_corpus
def test_healthy_real_runs_raise_nothing():
    for path in [*PUBLIC.glob("*.txt"), CORPUS / "logs" / "nccl" / "2.22-healthy-efa.log"]:
        verdict = check(path)
        assert verdict["findings"] == [] and not says(verdict, "line "), path
        assert verdict["status"] == ("unknown" if path.name.startswith("superbench") else "ok"), path

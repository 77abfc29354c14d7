"""Meshes from GPU memory and with a floor, under real Open MPI on the fakes of libibverbs and CUDA."""

import json
import os
import subprocess

import pytest

from gpu_model import SAME_USER, SHARED, GpuLab
from test_mesh_lab import ANY_SPEED, in_scratch_folder, saved_lines  # noqa: F401
from tool import FABSCOPE, check, validate

pytestmark = pytest.mark.lab

BRIEF = ["--count", "20", "--time", "30", "--timeout", "30"]
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1".split()


def mesh(folder, hosts, *arguments):
    """Each of `hosts` is a name and the settings of one rank on it. They have a network of their own."""
    lab, ranks = GpuLab(folder, None), []
    for rank, (name, settings) in enumerate(hosts):
        env = map("=".join, lab.host(8 * (rank + 1), **settings).items() - os.environ.items())
        own = ["unshare", "--uts", "sh", "-ec", f'hostname {name}; exec "$@"', "sh", "env", *env]
        ranks += [":", "-n", "1", *own, FABSCOPE, "mesh", "-i", "lo", "-w", "mesh", *SAME_USER, *ANY_SPEED, *arguments]
    command = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh", *MPIRUN, *ranks[1:]]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_ranks_of_a_host_share_out_its_gpus(tmp_path):
    hosts = [("a", {"switches": SHARED})] * 2 + [("b", {"gpu": "peermem"})] * 2
    done = mesh(tmp_path, hosts, *BRIEF, "-d", "mlx5_0,mlx5_1", "--pattern", "rails", "--memory", "cuda", "--json")
    assert done.returncode == 0, done.stderr
    report = validate(json.loads(done.stdout), "mesh")
    expected = [(1, "dmabuf"), (2, "dmabuf"), (2, "peermem"), (0, "peermem")]
    saved = [validate(line, "mesh-file") for line in saved_lines() if "rank" in line]
    for ranks in saved, report["ranks"]:
        assert [(rank["gpu"]["index"], rank["gpu"]["registration"]) for rank in ranks] == expected
    assert len(report["pairs"]) == 2
    for pair in report["pairs"]:
        used = {tuple(result[end]["gpu"]["index"] for end in ("client", "server")) for result in pair["results"]}
        assert used == {tuple(expected[rank][0] for rank in pair["ranks"])}


def test_a_rank_without_a_gpu_is_named_and_the_network_is_not_blamed(tmp_path):
    done = mesh(tmp_path, [("a", {}), ("b", {}), ("c", {"visible": ""})], *BRIEF, "--memory", "cuda")
    assert done.returncode == 1 and "c: cannot start CUDA" in done.stderr, done.stderr
    assert "GPU memory on 2 of 3 ranks: Fake GPU by dmabuf" in done.stdout
    verdict = check("mesh", *ANY_SPEED)
    assert (verdict["status"], verdict["findings"]) == ("unknown", [])
    assert "could not run: on c, cannot start CUDA" in str(verdict["coverage"])


@pytest.mark.parametrize("floor, status, ids", [("1kB/s", 0, []), ("90%", 4, ["slow-link/mesh/floor"])])
def test_the_floor_gives_check_the_same_verdict(tmp_path, floor, status, ids):
    hosts = [(name, {}) for name in "abc"]
    done = mesh(tmp_path, hosts, *BRIEF, "-d", "mlx5_0", "--saturate", "--min-bandwidth", floor)
    assert done.returncode == status, done.stderr
    found = check("mesh", *ANY_SPEED)["findings"]
    assert [each["id"] for each in found] == ids and all(each["summary"] in done.stdout for each in found)
    assert any(line.get("company") == "alone" for line in saved_lines()) == bool(ids)

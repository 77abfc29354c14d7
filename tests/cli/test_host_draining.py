"""A host that drains and resumes itself, by checks that may know less than the one before."""

import pytest

from host_model import Host, write
from tool import run


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    host.adapters = host.rails(2, ethernet=True, packets=5)
    host.check()
    return host


def act(host, form, node, *arguments):
    return run("check", "--sysfs", host.sys, "--format", form, "--sinfo", "-", *arguments, stdin=node.encode())


def drain(host, *arguments):
    """The node's line of sinfo afterwards."""
    return "gpu7 drained " + act(host, "scontrol", "gpu7 idle none", *arguments).stdout.split("'")[1]


def test_a_lost_card_must_be_back_whatever_the_resuming_check_remembers(host):
    host.adapters[0].remove()
    host.adapters[1].rename("mlx5_0")
    node = drain(host, "--state", host.state)
    host.state.unlink()
    for state in [], ["--state", host.state], ["--state", host.state]:
        result = act(host, "resume", node, *state)
        assert result.stdout == "" and "does not find the adapter 0001:03:00.0" in result.stderr
    host.buses = 0
    card = host.add("mlx5_1", ethernet=True, up=False, address=False)
    write(card.folder, node_guid="0200:0000:9999:0000")
    assert act(host, "resume", node).stdout == ""
    card.port.set(up=True)
    card.port.set_gids(True)
    assert act(host, "resume", node).stdout == "gpu7\n"


@pytest.mark.parametrize(
    "change, why",
    [
        (lambda port, is_well: port.set(rate=400 if is_well else 200), "mlx5_0:1 is not back at 400 Gb/s"),
        (lambda port, is_well: port.set_gids(is_well), "mlx5_0:1 has no IP address"),
    ],
)
@pytest.mark.parametrize("by_past", [True, False])
def test_what_only_the_past_or_expect_showed_is_not_cleared_by_forgetting_it(host, change, why, by_past):
    for rail in host.adapters:
        change(rail.port, False)
    node = drain(host, *(["--state", host.state] if by_past else ["--expect", "2x400G"]))
    result = act(host, "resume", node)
    assert (result.returncode, result.stdout) == (0, "") and why in result.stderr
    for rail in host.adapters:
        change(rail.port, True)
    assert act(host, "resume", node).stdout == "gpu7\n"


def test_a_shortfall_is_cleared_only_by_a_check_that_expects_as_much(host):
    node = drain(host, "--expect", "3x400G")
    for less in [], ["--expect", "2x400G"]:
        result = act(host, "resume", node, *less)
        assert result.stdout == "" and "fell short of --expect 3x400G" in result.stderr
    host.add(ethernet=True)
    assert act(host, "resume", node, "--expect", "3x400G").stdout == "gpu7\n"


def test_a_reason_stays_while_its_finding_is_a_note(host):
    host.add(ethernet=True, address=False)
    node = drain(host)
    result = act(host, "resume", node, "--expect", "2x400G")
    assert result.stdout == "" and "still has host-config/gpu7/mlx5_2:1/gid, as a note" in result.stderr


def test_a_check_that_cannot_see_slurms_limit_on_locked_memory_does_not_clear_it(host):
    result = act(host, "resume", "gpu7 drained fabscope host host-config/gpu7/locked-memory Only 64 KiB")
    assert result.stdout == "" and "only a check that Slurm starts" in result.stderr


def test_a_fault_that_draining_does_not_cure_is_told(host):
    write(host.add(board="OTHER").port.folder, state="2: INIT")
    result = run("check", "--sysfs", host.sys, "--format", "drain")
    assert (result.returncode, result.stdout) == (2, "")
    assert "involves gpu7, but draining a host does not cure that" in result.stderr


def test_a_fault_of_a_host_with_no_name_is_told(host):
    for rail in host.adapters:
        write(rail.folder, node_desc="")
    result = run("check", "--sysfs", host.sys, "--format", "drain", "--expect", "3x400G")
    assert (result.returncode, result.stdout) == (2, "")
    assert "expected/3x400G is on a host whose name is not known" in result.stderr

"""The bundled examples, the README's use of them, and `./dev demo`."""

import os
import re
import subprocess

import pytest
from fabric_model import cables_of
from tool import BUILD, ROOT, check, run

STORY = ROOT / "examples" / "story"
FILES = ["night.db", "morning.mesh", "job.pcap.gz", "--baseline", "good.fabric"]
PLOT = [
    ("link-errors", ["leaf03:7 spine01:6"], [], ["job.pcap.gz", "morning.mesh", "night.db"]),
    ("slow-host", ["leaf04:2 node0014:1"], ["node0014"], ["morning.mesh"]),
    ("packet-loss", [], ["node0002"], ["job.pcap.gz", "night.db"]),
]


def plot_in(folder):
    return [
        (each["kind"], cables_of(each), each["hosts"], sorted({seen["source"] for seen in each["evidence"]}))
        for each in check(*FILES, cwd=folder)["findings"]
        if each["severity"] != "info"
    ]


def test_the_story_has_three_causes_and_its_files_are_left_as_they_were():
    before = {path: path.read_bytes() for path in STORY.iterdir()}
    assert plot_in(STORY) == PLOT
    assert {path: path.read_bytes() for path in STORY.iterdir()} == before


def test_its_generator_still_tells_it(tmp_path):
    command = [ROOT / "lab" / "story", tmp_path, "--fabric", STORY / "good.fabric", "--log", tmp_path / "log"]
    subprocess.run(command, check=True, env={**os.environ, "FABSCOPE_BUILD": str(BUILD)})
    assert plot_in(tmp_path) == PLOT
    assert (tmp_path / "log").read_text() == (STORY.parent / "slurm-4712.out").read_text()


def test_the_readme_shows_real_output():
    block = (ROOT / "README.md").read_text().split("```console\n$ cd examples\n$ fabscope ")[1].split("```")[0]
    command, shown = block.split("\n", 1)
    words = shown.removesuffix("...\n").split()
    assert len(words) > 50 and run(*command.split(), cwd=STORY.parent).stdout.split()[: len(words)] == words


@pytest.mark.parametrize(
    "name, kind", re.findall(r"^\| `(\S+\.pcap)` \|.*\| (\S+) \|$", (STORY.parent / "README.md").read_text(), re.M)
)
def test_each_single_fault_example_shows_what_its_table_says(name, kind):
    found = [f"`{each['kind']}`" for each in check(STORY.parent / name)["findings"] if each["severity"] != "info"]
    assert (found or ["OK"]) == [kind]


def test_the_demo_ends_in_the_verdict_and_its_page():
    page = ROOT / "build" / "report.html"
    page.unlink(missing_ok=True)
    result = subprocess.run([ROOT / "dev", "demo"], capture_output=True, text=True, timeout=1200, check=True)
    log, joined, job, drain, verdict = result.stdout.split("\n$ fabscope check ")[1:]
    assert "peer-silent/node0007+node0011" in log and "Link: leaf03[7] <-> spine01[6]" in joined
    assert "for a job on 8 hosts" in job and "leaf03[7] <-> spine01[6]" in job
    assert drain.splitlines()[1:3] == ["node0002", "node0014"]
    assert re.findall(r"^warning (\S+)", verdict, re.M) == [kind for kind, *_ in PLOT] and str(page) in verdict
    sections = re.findall(r'<section id="(\w+)"', page.read_text())
    assert sections == ["findings", "fabric", "counters", "mesh", "flows", "coverage"]

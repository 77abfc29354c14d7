"""The man pages under groff, and completion in real shells."""

import re
import subprocess

import pytest

from terminal import running
from tool import ROOT, run

pytestmark = pytest.mark.package


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share")
    assert run("generate", folder).returncode == 0
    return folder


def test_every_command_has_a_page_with_all_its_options_and_examples(share):
    def page(name):
        command = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n", share / "man" / "man1" / f"{name}.1"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout

    commands = re.findall(r"^  (\w+) ", run("--help").stdout.split("Drop-ins:")[0], re.M)
    assert "check" in commands
    for command in commands:
        assert f"fabscope-{command}(1)" in page("fabscope")
        usage, text = run(command, "--help").stdout, page(f"fabscope-{command}")
        assert set(re.findall(r"--[a-z-]+", usage)) - {"--help"} <= set(re.findall(r"--[a-z-]+", text))
        examples = re.findall(r"^  (.*fabscope .*)", usage.split("Examples:")[1], re.M)
        assert examples and all(example in text for example in examples)


@pytest.mark.parametrize(
    "shell, setting_up",
    [
        ("bash --norc", "source {}/bash-completion/completions/fabscope"),
        ("zsh -f", "fpath+={}/zsh/vendor-completions; autoload compinit; compinit -uD"),
    ],
)
def test_completion(share, tmp_path, shell, setting_up):
    (tmp_path / "night shift.db").touch()
    with running(tmp_path, f"HISTFILE= {shell}") as terminal:
        terminal.press(setting_up.format(share) + "; echo $((6 * 7))", "Enter")
        terminal.shows("^42$")
        for typed, rest in [
            ("che", "ck"),
            ("check --nodel", "ist"),
            ("check --format dr", "ain"),
            ("check --json nig", r"ht\ shift.db"),
            ("history --store nig", r"ht\ shift.db"),
            ("query quar", "antine"),
            ("bench node7 rc_rdma_read_b", "w"),
        ]:
            terminal.press("C-u", f"fabscope {typed}", "Tab")
            terminal.shows(re.escape(f"fabscope {typed}{rest}") + "$")


def test_a_folder_that_cannot_be_written_gets_a_message(tmp_path):
    (tmp_path / "man").touch()
    result = run("generate", tmp_path)
    assert result.returncode == 1 and "fabscope.1: Not a directory" in result.stderr


def test_every_option_that_the_manual_shows_exists():
    usages = {}
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = page.read_text().replace("\\\n", " ")
        for command, rest in re.findall(
            r"(?:^ *|`|\$ |\| |\d |' )fabscope ([a-z]+) ([^`#|\n]*--[^`#|\n]*)", text, re.M
        ):
            if command not in usages:
                usages[command] = run(command, "--help", *(["options"] if command == "qperf" else [])).stdout
            for option in set(re.findall(r" (--[a-z-]+)", " " + rest)) - {"--help"}:
                assert re.search(option + r"\b", usages[command]), f"{page.name}: fabscope {command} {option}"
    assert len(usages) > 8

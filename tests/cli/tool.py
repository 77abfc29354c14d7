"""Runs the built program, and waits for what it does."""

import json
import os
import resource
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("FABSCOPE_BUILD", "build")
FABSCOPE = BUILD / "bin" / "fabscope"
CAPTURES = ROOT / "tests" / "captures"
CORPUS = ROOT.parent / "shared" / "corpus"
# In seconds, for what should take a moment. Only a test that fails waits this long.
PATIENCE = 90

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.json")}

# The servers are tried with a thousand connections, and a login's soft limit is 1,024 descriptors.
SOFT_LIMIT, HARD_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (max(SOFT_LIMIT, min(4096, HARD_LIMIT)), HARD_LIMIT))


def run(*arguments, stdin=b"", **options):
    """`stdout` and `stderr` are text, and `raw` is stdout's bytes."""
    result = subprocess.run([FABSCOPE, *map(str, arguments)], input=stdin, capture_output=True, timeout=60, **options)
    result.raw, result.stdout, result.stderr = (
        result.stdout,
        result.stdout.decode(errors="replace"),
        result.stderr.decode(),
    )
    return result


def wait_until(condition, what):
    """Gives the first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def closed(schema):
    """The published schemas allow new keys. For our own output, a key that they lack is a fault."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **strict} if "required" in schema else strict


def validate(document, command):
    store = closed(list(SCHEMAS.values()))
    schema = closed(SCHEMAS[f"{command}.schema.json"])
    resolver = jsonschema.RefResolver.from_schema(schema, store={each["$id"]: each for each in store})
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(document)
    return document


def check(*files, **options):
    """The verdict, validated, and checked against the exit code."""
    result = run("check", "--json", *files, **options)
    verdict = validate(json.loads(result.stdout), "check")
    assert result.returncode == ["ok", "warning", "critical", "unknown"].index(verdict["status"])
    return verdict


def flows(*files, **options):
    return validate(json.loads(run("flows", "--json", *files, **options).stdout), "flows")


def findings(verdict):
    return [f"{finding['severity']} {finding['kind']}" for finding in verdict["findings"]]


def own_captures():
    return sorted(CAPTURES.glob("*.pcap*"))


def corpus_captures():
    """Other people's captures, which are read where they lie."""
    found = sorted(CORPUS.glob("pcap-*/*"))
    return found or [
        pytest.param(CORPUS, marks=pytest.mark.skip(reason="the public corpus is not beside this checkout"))
    ]


def readable(path, folder):
    """One file of the corpus is in the format of a DOS sniffer, which takes the conversion that fabscope suggests."""
    if path.suffix != ".cap":
        return path
    assert "convert it with editcap" in run("decode", path).stderr
    subprocess.run(["editcap", "-F", "pcapng", path, folder / path.name], check=True)
    return folder / path.name


def name_of(path):
    return path.name if isinstance(path, Path) else None

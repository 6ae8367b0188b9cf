"""The module and the command give the same answers, field for field."""

import dataclasses
import json
import re
from datetime import datetime
from pathlib import Path

import pytest
from conftest import FIXTURES, command_json

import htlog

LOGS = sorted(path for path in FIXTURES.rglob("*") if ".log" in path.suffixes or path.name == "events")
# Snakemake's own log and a rule's output are no event logs.
LOGS = [path for path in LOGS if not path.name.endswith((".snakemake.log", "qc.log"))]
FOLDERS = sorted({log.parent for log in LOGS} | {FIXTURES / "htmap"})


def name(path):
    return str(path.relative_to(FIXTURES))


def as_json(value):
    """Only declared fields are kept, so a field that the command has gained shows as a difference."""
    if dataclasses.is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, Path) else value


def steady(value):
    """The free space of a disk changes from one moment to the next."""
    return re.sub(r"[\d.,]+ \w+ free", "some free", json.dumps(value))


@pytest.mark.parametrize("path", LOGS + FOLDERS, ids=name)
def test_read(path):
    [status] = command_json("status", "--no-queue", path)
    try:
        run = htlog.read(path, queue=False)
    except htlog.Error as error:
        assert (status["jobs"], status["errors"][0]) == (0, str(error))
        return
    assert (run.counts, run.progress) == (status["states"], status["progress"])
    assert [str(error) for error in run.errors] == status["errors"]
    assert steady(as_json(run.findings)) == steady(status["findings"])
    assert as_json(run.jobs) == command_json("jobs", "--no-queue", path)
    assert steady(as_json(run.dags)) == steady(command_json("dags", "--no-queue", path)[0]["dags"])


@pytest.mark.parametrize("path", FOLDERS, ids=name)
def test_rerun_and_usage(path):
    run = htlog.read(path, queue=False)
    for command, result in [("rerun", run.rerun()), ("usage", run.usage())]:
        [printed] = command_json(command, "--no-queue", path)
        assert steady(as_json(result)) == steady({key: printed[key] for key in as_json(result)})
        assert printed.keys() - as_json(result).keys() <= {"schema", "findings"}


@pytest.mark.filterwarnings("ignore::htlog.DamageWarning")
@pytest.mark.parametrize("path", LOGS, ids=name)
def test_events(path):
    printed = [event for event in command_json("events", path) if event["htlog"]["log"] == str(path)]
    places = [event.pop("htlog") for event in printed]
    if path.name == "app.log":
        with pytest.raises(htlog.FormatError):
            list(htlog.events(path))
        return
    given = list(htlog.events(path))
    # As JSON, 1 and 1.0 and True all differ.
    assert [json.dumps(event) for event in given] == [json.dumps(event) for event in printed]
    assert [event.line for event in given] == [place["line"] for place in places]


@pytest.mark.parametrize("path", sorted((FIXTURES / "pasted").iterdir()), ids=name)
def test_explain(path):
    assert as_json(htlog.explain(path.read_text())) == command_json("explain", path)[0]["findings"]


def test_maps():
    folder = FIXTURES / "htmap"
    maps = as_json(htlog.maps(folder, queue=False))
    assert maps
    assert steady(maps) == steady(command_json("maps", "--no-queue", folder)[0]["maps"])


@pytest.mark.parametrize("place", ["/afs/example.org/user/a/alice", "/tmp/run"])
def test_doctor(place):
    table = FIXTURES / "login-node.mountinfo"
    [printed] = command_json("doctor", place, "--mountinfo", table, "--schedd-host", "ap.example.org")
    checkup = htlog.doctor(place, mountinfo=table, schedd_host="ap.example.org")
    assert {"schema": 1, **as_json(checkup)} == printed


@pytest.mark.parametrize("log", ["pool/memory.log", "pool/outcomes.log", "pool/dag", "pool/never-matches.log"])
def test_wait(log):
    [printed] = command_json("wait", "--no-queue", "--timeout", "1s", FIXTURES / log)
    waited = htlog.wait(FIXTURES / log, timeout=1, queue=False)
    assert (waited.outcome, waited.counts) == (printed["outcome"], printed["states"])

"""These tests run against an installed wheel, with no HTCondor on PATH."""

import json
import os
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
FIXTURES = PROJECT / "tests" / "fixtures"
HTLOG = str(Path(sysconfig.get_path("scripts"), "htlog"))

# 2026-12-26 12:00:00 UTC, which is after every fixture's last event.
os.environ.update(HTLOG_NOW="1798286400", TZ="UTC", CONDOR_CONFIG="/dev/null")
time.tzset()

SUBMITTED = "000 (012.000.000) 2026-12-26 11:59:00 Job submitted from host: <192.0.2.1:9618>\n...\n"
ENDED = "005 (012.000.000) 2026-12-26 11:59:30 Job terminated.\n\t(1) Normal termination (return value {})\n...\n"
HELD = "012 (012.000.000) 2026-12-26 11:59:10 Job was held.\n\t{}\n\tCode 1 Subcode 0\n...\n"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("HTMAP_DIR", raising=False)


@pytest.fixture
def log(tmp_path):
    """The log of one idle job."""
    path = tmp_path / "job.log"
    path.write_text(SUBMITTED)
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def command_json(*words):
    """Each line that the command prints with --json."""
    done = subprocess.run([HTLOG, *map(str, words), "--json"], capture_output=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]

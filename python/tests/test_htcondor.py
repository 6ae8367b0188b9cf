"""`events` beside HTCondor's own reader, if that is installed."""

import ast
import subprocess
import sys
from collections.abc import Mapping

import pytest
from conftest import FIXTURES

import htlog

htcondor2 = pytest.importorskip("htcondor2")

# In disk-freed.log a full disk tore a record, which HTCondor joins to the next.
REAL_LOGS = sorted(path for path in (FIXTURES / "pool").rglob("*.log") if path.name != "disk-freed.log")


def plain(value):
    return {name: plain(value[name]) for name in value} if isinstance(value, Mapping) else value


@pytest.mark.filterwarnings("ignore::htlog.DamageWarning")
@pytest.mark.parametrize("path", REAL_LOGS, ids=lambda path: path.name)
def test_every_attribute_of_theirs_is_ours(path):
    theirs, ours = list(htcondor2.JobEventLog(str(path)).events(0)), list(htlog.events(path))
    assert len(theirs) == len(ours)
    for their, our in zip(theirs, ours):
        assert {name: our.get(name) for name in their} == plain(their)
        for attribute in ["type", "cluster", "proc", "timestamp"]:
            assert getattr(our, attribute) == getattr(their, attribute)


def test_the_types_have_their_names():
    program = "import htlog; print({it.name: it.value for it in htlog.JobEventType})"
    ours = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "'JOB_HELD': 12" in ours
    for name, value in ast.literal_eval(ours).items():
        assert htcondor2.JobEventType[name] == value


def test_a_type_is_their_own_object(log):
    assert next(htlog.events(log)).type is htcondor2.JobEventType.SUBMIT is htlog.JobEventType.SUBMIT

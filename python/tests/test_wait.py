import os
import signal
import threading
from datetime import timedelta

import pytest
from conftest import ENDED, FIXTURES, HELD, SUBMITTED, append

import htlog


@pytest.mark.parametrize(
    ("record", "outcome"),
    [(ENDED.format(0), "succeeded"), (ENDED.format(3), "failed"), (HELD.format("by hand"), "held")],
    ids=["succeeded", "failed", "held"],
)
def test_another_thread_runs_meanwhile(record, outcome, log):
    threading.Timer(0.2, append, [log, record]).start()
    waited = htlog.wait(log, timeout=60)
    assert (waited.outcome, waited.jobs[0].state) == (outcome, outcome)


def test_the_time_runs_out(log):
    assert htlog.wait(log, timeout=timedelta(seconds=0.1)).outcome == "timed-out"
    assert htlog.wait("not-yet.log", timeout=0).outcome == "timed-out"
    append(log, HELD.format("by hand"))
    assert htlog.wait(log, timeout=0.1, hold_grace=float("inf")).outcome == "timed-out"


def test_it_can_stop_at_the_first_failure(log):
    append(log, SUBMITTED.replace("012.000", "012.001") + ENDED.format(1))
    assert htlog.wait(log, timeout=60, fail_fast=True).outcome == "failed"
    assert htlog.wait(log, timeout=0.1).outcome == "timed-out"


def test_a_map_is_waited_for_by_its_tag(monkeypatch):
    monkeypatch.setenv("HTMAP_DIR", str(FIXTURES / "htmap"))
    tag = next(each.tag for each in htlog.maps() if each.states.completed == each.components)
    waited = htlog.wait(maps=tag, timeout=60)
    assert (waited.outcome, [each.tag for each in waited.maps]) == ("succeeded", [tag])
    with pytest.raises(htlog.Error, match="no such map"):
        htlog.wait(maps="typo")


def test_what_can_never_end_is_refused(log):
    log.write_text("Dear diary\n" * 3)
    with pytest.raises(htlog.FormatError):
        htlog.wait(log)
    with pytest.raises(ValueError, match="timeout must be 0 or more"):
        htlog.wait(log, timeout=-1)


@pytest.mark.parametrize("work", [htlog.wait, lambda log: list(htlog.events(log, stop_after=None))])
def test_ctrl_c_stops_it(work, log):
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work(log)
    finally:
        signal.signal(signal.SIGINT, earlier)

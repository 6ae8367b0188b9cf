import pickle
import subprocess
import sys
import threading
from datetime import datetime

import pytest
from conftest import ENDED, FIXTURES, HELD, SUBMITTED, append

import htlog

END = ENDED.format(0)


def test_an_event_has_the_attributes_of_a_job_event(log):
    [event] = htlog.events(log)
    assert (event.type, event.cluster, event.proc) == (htlog.JobEventType.SUBMIT, 12, 0)
    assert (event.timestamp, event.time) == (1798286340, datetime(2026, 12, 26, 11, 59))
    assert str(event) == SUBMITTED.removesuffix("...\n")
    assert pickle.loads(pickle.dumps(event)).timestamp == event.timestamp


def test_a_look_up_ignores_letter_case(log):
    [event] = htlog.events(log)
    assert event["submithost"] == event.get("SUBMITHOST") == "<192.0.2.1:9618>"
    assert ("cluster" in event, "HoldReason" in event, 1 in event) == (True, False, False)
    assert event.get("HoldReason", "none") == "none"
    with pytest.raises(KeyError, match="HoldReason"):
        event["HoldReason"]


def test_an_unknown_type_keeps_its_number_and_words(log):
    log.write_text("077 (012.000.000) 2026-12-26 11:59:00 Job learned to fly.\n...\n")
    [event] = htlog.events(log)
    assert (event.type, "learned to fly" in str(event)) == (77, True)


def test_a_second_loop_gives_what_came_since(log):
    with htlog.events(log) as events:
        assert len(list(events)) == 1
        append(log, END[:40])
        assert list(events.events(stop_after=0)) == []
        append(log, END[40:])
        assert [event["ReturnValue"] for event in events] == [0]
    append(log, SUBMITTED)
    assert list(events.events(stop_after=None)) == []
    assert len(list(htlog.events(log, cursor=events.cursor))) == 1


def test_it_can_wait_for_an_event(log):
    events = htlog.events(log, stop_after=None)
    next(events)
    threading.Timer(0.2, append, [log, END]).start()
    assert next(events).type == htlog.JobEventType.JOB_TERMINATED


def test_it_does_not_wait_on_a_pipe_that_has_ended():
    program = "import htlog; print(len(list(htlog.events('-', stop_after=None))))"
    assert subprocess.check_output([sys.executable, "-c", program], input=SUBMITTED, text=True, timeout=60) == "1\n"


def test_a_pickled_iterator_goes_on(log):
    append(log, HELD.format("by hand") + END)
    events = htlog.events(log)
    next(events)
    assert [event.type for event in pickle.loads(pickle.dumps(events))] == [12, 5]


def test_a_cursor_follows_a_rotation(log):
    events = htlog.events(log)
    list(events)
    append(log, HELD.format("by hand"))
    log.rename(log.with_name("job.log.old"))
    log.write_text(END)
    assert [event.type for event in htlog.events(log, cursor=events.cursor)] == [12, 5]


def test_a_log_that_was_written_anew_is_told(log):
    events = htlog.events(log)
    list(events)
    log.write_text(END)
    with pytest.warns(htlog.RewriteWarning, match="job.log"):
        assert [event.type for event in events] == [5]


def test_damage_is_told_with_its_line_at_the_users_loop(log):
    append(log, END[:70] + SUBMITTED)
    with pytest.warns(htlog.DamageWarning, match="job.log:3") as warned:
        assert len(list(htlog.events(log))) == 2
    assert warned[0].filename == __file__


def test_a_cut_or_foreign_cursor_is_refused(log):
    events = htlog.events(log)
    list(events)
    with pytest.raises(htlog.CursorError, match="cut short"):
        htlog.events(log, cursor=events.cursor[:-3])
    with pytest.raises(ValueError, match="another log"):
        htlog.events(FIXTURES / "pool/memory.log", cursor=events.cursor)

"""A log's events, under the names that `htcondor2.JobEventLog` gives them."""

import math
import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Optional

from _htlog import native

from . import _arguments
from ._arguments import AnyPath, Seconds
from ._event_types import JobEventType, event_type

_POLL_SECONDS = 0.1


class Event(dict[str, Any]):
    """One event: a dict of HTCondor's attributes. As in a ClassAd, a look-up ignores letter case.

    `str` gives its record, which has all that an event of an unknown type says.
    """

    __slots__ = ("_text", "line", "timestamp")

    _text: str
    line: int
    """The line of its file on which it starts, counted from 1."""
    timestamp: int
    """When it happened, in seconds since 1970."""

    @property
    def type(self) -> JobEventType:
        """Its type. A type that is newer than htlog is a plain number."""
        return event_type(self["EventTypeNumber"])

    @property
    def cluster(self) -> int:
        """The part of the job's id before the dot."""
        return int(dict.get(self, "Cluster", -1))

    @property
    def proc(self) -> int:
        """The part after the dot, or -1 in an event about a whole cluster."""
        return int(dict.get(self, "Proc", -1))

    @property
    def time(self) -> datetime:
        """When it happened, in this machine's local time."""
        return datetime.fromtimestamp(self.timestamp)

    def get(self, name: str, default: Any = None, /) -> Any:
        return dict.get(self, self._spelling(name), default)

    def __contains__(self, name: object) -> bool:
        return dict.__contains__(self, self._spelling(name))

    def __missing__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def __str__(self) -> str:
        return self._text

    def _spelling(self, name: Any) -> Any:
        """The key that differs from `name` only in case, or else `name`."""
        if isinstance(name, str) and not dict.__contains__(self, name):
            wanted = name.lower()
            for key in self:
                if key.lower() == wanted:
                    return key
        return name


class Events(Iterator[Event]):
    """An iterator over a log's events. After it has stopped, another loop over it gives those that came since."""

    def __init__(self, path: AnyPath, stop_after: Optional[Seconds] = 0, cursor: Optional[str] = None) -> None:
        self.events(stop_after)
        self._path = _arguments.path(path)
        self._reader = native.EventReader(self._path, cursor)

    def events(self, stop_after: Optional[Seconds] = None) -> "Events":
        """Sets how long from now to wait for new events, as `JobEventLog.events` does. `None` is for ever."""
        seconds = math.inf if stop_after is None else _arguments.seconds(stop_after, "stop_after")
        self._deadline = time.monotonic() + seconds
        return self

    @property
    def cursor(self) -> str:
        """The place after the last event that was given, as one line of text to store."""
        return self._reader.cursor()

    def close(self) -> None:
        """Closes the log. No more events come, and `cursor` stays."""
        self._reader.close()

    def __next__(self) -> Event:
        while (event := self._reader.next_event(Event)) is None:
            left = self._deadline - time.monotonic()
            if left <= 0 or not self._reader.can_grow():
                raise StopIteration
            time.sleep(min(left, _POLL_SECONDS))
        return event

    def __enter__(self) -> "Events":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Events, (self._path, 0, self.cursor)


def events(path: AnyPath, stop_after: Optional[Seconds] = 0, *, cursor: Optional[str] = None) -> Events:
    """The events of one log, which may be packed. Memory stays flat.

    `stop_after` is how long to wait for new events: 0 stops at the log's present end, and `None` never stops.
    With the `cursor` of an earlier iterator, it goes on from there, in this process or another.

    A damaged part is skipped with a `DamageWarning`. A log that was cut or replaced is read again from its start,
    with a `RewriteWarning`.
    """
    return Events(path, stop_after, cursor)

"""Arguments as Python programs give them, in the forms that the compiled part takes."""

import os
import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any, Optional, Union

from _htlog import native

AnyPath = Union[str, os.PathLike[str]]
Paths = Union[AnyPath, Iterable[AnyPath]]
Names = Union[str, Iterable[str]]
Seconds = Union[float, timedelta]
Moment = Union[date, timedelta]
JobIds = Union[int, str, Iterable[Union[int, str]]]


def path(given: AnyPath) -> str:
    return os.path.expanduser(os.fsdecode(given))


def optional_path(given: Optional[AnyPath]) -> Optional[str]:
    return None if given is None else path(given)


def paths(given: Optional[Paths], argument: str = "paths") -> list[str]:
    return [path(each) for each in _several(given, argument)]


def names(given: object, argument: str) -> list[str]:
    listed = _several(given, argument)
    # As a float, job 12.10 would be job 12.1.
    if any(isinstance(each, float) for each in listed):
        raise TypeError(f'{argument} must be text, such as "12.0", and not a float')
    return [str(each) for each in listed]


def seconds(given: Seconds, argument: str) -> float:
    number = given.total_seconds() if isinstance(given, timedelta) else given
    if not isinstance(number, (int, float)):
        raise TypeError(f"{argument} must be a number of seconds or a timedelta, not {given!r}")
    if not number >= 0:
        raise ValueError(f"{argument} must be 0 or more, not {given!r}")
    return number


def htmap_dir() -> Optional[str]:
    """HTMap's folder, if the program has imported HTMap: its code can change the setting, and no file tells that."""
    settings = getattr(sys.modules.get("htmap"), "settings", None)
    return None if settings is None else path(settings["HTMAP_DIR"])


def _several(given: object, argument: str) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, (str, bytes)) or not isinstance(given, Iterable):
        return [given]
    listed = list(given)
    # To go on would read the current folder, or choose every job.
    if not listed:
        raise ValueError(f"{argument} is empty; leave it out to get the default")
    return listed


def _unix_time(given: Optional[Moment], argument: str) -> Optional[int]:
    if given is None:
        return None
    if isinstance(given, timedelta):
        return int(datetime.now().timestamp() - given.total_seconds())
    if isinstance(given, datetime):
        return int(given.timestamp())
    if isinstance(given, date):
        return int(datetime.combine(given, time()).timestamp())
    raise TypeError(f"{argument} must be a datetime, a date, or a timedelta before now, not {given!r}")


def options(
    queue: Optional[bool],
    jobs: Optional[JobIds] = None,
    since: Optional[Moment] = None,
    until: Optional[Moment] = None,
    mine: bool = False,
    users: Optional[Names] = None,
    items: Optional[Names] = None,
    last: bool = False,
    verify: bool = False,
    expect: Optional[Paths] = None,
) -> native.Options:
    if mine and users is not None:
        raise ValueError("give mine or users, not both")
    if queue is False and (mine or users is not None):
        raise ValueError("mine and users start from the queue, so queue cannot be False")
    start, end = _unix_time(since, "since"), _unix_time(until, "until")
    ids, owners, tasks = names(jobs, "jobs"), names(users, "users"), names(items, "items")
    return native.Options(queue, ids, start, end, mine, owners, tasks, last, verify, paths(expect, "expect"))

"""Says what state your HTCondor jobs are in, why they are stuck, and what to type next.

- `read` gives the jobs and findings of some logs, and `wait` gives them once nothing more can happen.
- `check` finds the mistakes of a submit file or a DAG, before it is submitted.
- `fix` plans what can be done about held and failed jobs. Only its plan's `carry_out` changes a job.
- `maps` gives HTMap's maps.
- `explain` gives the cause behind a hold reason.
- `doctor` says whether the schedd can write a log in a folder, and where else to put it.
- `events` gives a log's events, as `htcondor2.JobEventLog` does.
"""

from typing import TYPE_CHECKING, Any

from _htlog.native import __version__

from ._check import Check, check
from ._commands import doctor, explain, maps, read, wait
from ._event_types import event_types
from ._events import Event, Events, events
from ._fix import Action, Plan, fix
from ._records import Checkup, Counts, Dag, Finding, Fix, Job, Map, Rerun, Usage
from ._run import Run, Waited
from .errors import (
    AccessError,
    CursorError,
    DamageWarning,
    Error,
    FormatError,
    LogWarning,
    NotFoundError,
    ReadError,
    RewriteWarning,
)

__all__ = [
    "AccessError",
    "Action",
    "Check",
    "Checkup",
    "Counts",
    "CursorError",
    "Dag",
    "DamageWarning",
    "Error",
    "Event",
    "Events",
    "Finding",
    "Fix",
    "FormatError",
    "Job",
    "JobEventType",
    "LogWarning",
    "Map",
    "NotFoundError",
    "Plan",
    "ReadError",
    "Rerun",
    "RewriteWarning",
    "Run",
    "Usage",
    "Waited",
    "__version__",
    "check",
    "doctor",
    "events",
    "explain",
    "fix",
    "maps",
    "read",
    "wait",
]

if TYPE_CHECKING:
    from ._event_types import JobEventType
else:

    def __getattr__(name: str) -> Any:
        # Which class it is depends on what has been imported by its first use.
        if name == "JobEventType":
            return event_types()
        raise AttributeError(f"module 'htlog' has no attribute {name!r}")

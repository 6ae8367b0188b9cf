"""The plan of `htlog fix`, and the means to carry it out."""

from dataclasses import dataclass
from typing import Optional

from _htlog import native

from . import _arguments
from ._arguments import JobIds, Names, Paths, Seconds
from ._convert import shown_record
from ._records import Finding, LeftOut
from ._shown import Listing, Shown


@dataclass(frozen=True)
class Action:
    """One step of a plan."""

    kind: str
    """`edit`, `release`, `resubmit` or `vacate`."""
    jobs: list[str]
    text: str
    done: bool
    skipped: list[str]
    """The jobs for which it was tried and not done, mostly because someone else had changed them."""
    error: Optional[str]


@dataclass(frozen=True, repr=False)
class Plan(Shown):
    """What `htlog fix --json` shows. Nothing has been changed until `carry_out` is called."""

    actions: list[Action]
    waiting: list[LeftOut]
    """Jobs that a later plan can act on."""
    left_alone: list[LeftOut]
    findings: Listing[Finding]
    """What the actions do not settle."""

    def carry_out(self) -> "Plan":
        """Changes the jobs that are still as the plan saw them, and gives the plan with how each action went."""
        source: native.Plan = self.__dict__["_source"]
        return _plan(source, source.carry_out())


def _plan(source: native.Plan, shown: native.Shown) -> Plan:
    plan = shown_record(Plan, shown)
    plan.__dict__["_source"] = source
    return plan


def fix(
    paths: Optional[Paths] = None,
    *,
    max_memory_mb: Optional[int] = None,
    max_disk_mb: Optional[int] = None,
    max_runtime: Optional[Seconds] = None,
    retries: int = 0,
    restart_stuck: bool = False,
    jobs: Optional[JobIds] = None,
    mine: bool = False,
    items: Optional[Names] = None,
    verify: bool = False,
    expect: Optional[Paths] = None,
) -> Plan:
    """Plans what can safely be done about your held, failed and hung jobs. Call `carry_out` on the plan to do it.

    Args:
        max_memory_mb: The most memory that a job may be given. The default is 8 times its first request.
        max_disk_mb: The same for disk.
        max_runtime: The same for a time limit of your own.
        retries: Submit failed work again, up to this many times in all.
        restart_stuck: Start a straggler that uses no CPU again, once.
        jobs: As for `read`.
        mine: As for `read`.
        items: As for `read`.
        verify: As for `read`.
        expect: As for `read`.
    """
    seconds = None if max_runtime is None else int(_arguments.seconds(max_runtime, "max_runtime"))
    options = _arguments.options(True, jobs, mine=mine, items=items, verify=verify, expect=expect)
    limits = (max_memory_mb, max_disk_mb, seconds)
    source = native.Plan(_arguments.paths(paths), options, limits, retries, restart_stuck)
    return _plan(source, source.shown())

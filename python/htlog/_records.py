"""The commands' JSON as objects. Each field has the name that it has there, and what is not known is `None`."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Optional

from ._shown import Listing, Shown


class Counts(dict[str, int]):
    """How many are in each state: `counts.held`, or `counts["held"]`."""

    def __getattr__(self, state: str) -> int:
        if state not in self:
            raise AttributeError(f"no state is called {state!r}; there are {', '.join(self)}")
        return self[state]


@dataclass(frozen=True)
class Job:
    """One job, as `htlog jobs --json` shows it. Times are in this machine's zone, and sizes in MiB."""

    id: str
    """Such as `12.0`. It is unique only within one schedd."""
    state: str
    """`idle`, `running`, `suspended`, `held`, `succeeded`, `failed`, `removed` or `unknown`."""
    exit_code: Optional[int]
    signal: Optional[int]
    attempts: int
    """How many times it began to run."""
    wall_seconds: int
    cpu_seconds: Optional[int]
    memory_mb: Optional[float]
    request_memory_mb: Optional[float]
    host: Optional[str]
    """The host of its last attempt."""
    node: Optional[str]
    post_exit_code: Optional[int]
    batch: Optional[str]
    submitted: Optional[datetime]
    updated: datetime
    """The time of its last event."""
    reason: Optional[str]
    """Why it is held, or was removed."""
    log: Optional[str]
    cluster: int
    proc: int
    owner: Optional[str]
    schedd: Optional[str]
    dag: Optional[str]
    map: Optional[str]
    component: Optional[int]
    is_history: bool
    """It has ended and no longer counts: its work was tried again, or succeeded in spite of it."""
    is_dagman: bool
    """It is DAGMan's own job."""
    started: Optional[datetime]
    disk_mb: Optional[float]
    cause: Optional[str]
    """The id of the finding that explains its hold."""
    hold_code: Optional[int]
    hold_subcode: Optional[int]
    command: Optional[str]
    arguments: Optional[str]
    item: Optional[str]
    """Its row of the submit file's `queue` statement."""
    stderr: Optional[str]
    error: Optional[str]
    """The line of its stderr that says what went wrong, or its map component's exception."""
    rerun_of: Optional[str]
    """The job that it runs again, if `htlog rerun` wrote it."""
    task: Optional[str]
    """What it is to do: its item, node or component."""
    superseded_by: Optional[str]
    """A later job that writes the same files, and so is likely a new try by hand."""
    manager: Optional[str]
    """The framework that submitted it, such as `snakemake`."""


@dataclass(frozen=True)
class Fix:
    """One step toward fixing a finding."""

    text: str
    command: Optional[str]
    """A shell command that does it, safely quoted."""


@dataclass(frozen=True, repr=False)
class Finding(Shown):
    """A problem, with its evidence and its fixes. Its strings quote logs: escape them if you show them yourself."""

    id: str
    """The rule's name, such as `memory-exceeded`."""
    certain: bool
    """Whether the cause is known, and not inferred."""
    caused_by: Optional[str]
    """The id of another finding in the same list, if this one is only its effect."""
    severity: str
    """`error`, `warning` or `note`."""
    summary: str
    jobs: list[str]
    owners: list[str]
    evidence: list[str]
    facts: dict[str, Any]
    """The figures and paths behind it, such as `limit_mb`."""
    fixes: list[Fix]
    action: Optional[str]
    """What its held jobs need: `release`, `edit` or `resubmit`."""


@dataclass(frozen=True, repr=False)
class Map(Shown):
    """One of HTMap's maps, as `htlog maps --json` shows it."""

    tag: str
    folder: Path
    components: int
    states: Counts
    """Its components, in HTMap's words: `completed`, `errored`, `held` and so on."""
    peak_memory_mb: Optional[float]
    wall_seconds: Optional[int]
    cpu_seconds: Optional[int]
    findings: Listing[Finding]


@dataclass(frozen=True, repr=False)
class Dag(Shown):
    """One DAG, as `htlog dags --json` shows it."""

    file: Path
    parent: Optional[Path]
    """The DAG that it is a node of."""
    outcome: Optional[str]
    """`running`, `held`, `succeeded` or `failed`. `None` if it was never submitted, or nothing proves how it ended."""
    nodes: int
    is_total_known: bool
    """Whether that is all. With only a nodes log, more may come."""
    states: Counts
    """Its nodes. A `waiting` one can still run, and a `blocked` one never will."""
    failed: list[str]
    """The nodes that have failed for good."""
    resume: Optional[Fix]
    """What makes it go on, once the causes are fixed."""
    findings: Listing[Finding]


@dataclass(frozen=True)
class RerunFile:
    """One submit file of a rerun."""

    path: Path
    jobs: list[str]
    submit: str


@dataclass(frozen=True)
class LeftOut:
    """Jobs that could not be made the same as they were, and why."""

    jobs: list[str]
    reason: str


@dataclass(frozen=True, repr=False)
class Rerun(Shown):
    """How to run the failed and removed work again, as `htlog rerun --json` shows it. Nothing has been submitted."""

    jobs: list[str]
    submit: Optional[str]
    """The text of the first submit file."""
    files: list[RerunFile]
    """There are several where one cluster can't hold all the jobs."""
    steps: list[Fix]
    """What to type next."""
    left_out: list[LeftOut]
    notes: list[str]


@dataclass(frozen=True, repr=False)
class Usage(Shown):
    """What the jobs used and what to request next time, as `htlog usage --json` shows it."""

    overall: dict[str, Any]
    kinds: list[dict[str, Any]]
    """By map, type of DAG node, or executable."""
    groups: list[dict[str, Any]]
    """By the grouping that was asked for."""
    hosts: list[dict[str, Any]]
    findings: Listing[Finding]


@dataclass(frozen=True)
class Storage:
    """The mount that a place is on, and your room there."""

    type: str
    mount_point: Optional[Path]
    source: Optional[str]
    options: Optional[list[str]]
    free_bytes: Optional[int]
    free_inodes: Optional[int]
    quota_bytes: Optional[int]
    quota_used_bytes: Optional[int]
    open_to_anyone: Optional[bool]
    summary: str


@dataclass(frozen=True)
class Schedd:
    """What is known of the schedd, the HTCondor daemon that keeps the queue and writes the logs."""

    location: str
    """`local`, `remote` or `unknown`."""
    host: Optional[str]
    evidence: str
    version: Optional[str]
    log_locking: Optional[bool]
    probe: Optional[str]
    """What came of the probe job: `written`, `never-came`, `refused` or `untested`."""
    probe_job: Optional[str]
    wrote: Optional[Path]


@dataclass(frozen=True)
class Probe:
    """One thing that was tried in a folder."""

    name: str
    failure: Optional[str]


@dataclass(frozen=True, repr=False)
class Checkup(Shown):
    """Whether the schedd can write a log in a place, as `htlog doctor --json` shows it."""

    path: Path
    real_path: Path
    chosen_as: Optional[str]
    """Why this path, if none was given."""
    judged_by: Optional[Path]
    """The folder that was tested instead, if the path does not exist yet."""
    by_mount_table: bool
    filesystem: Storage
    schedd: Schedd
    site: Optional[str]
    site_title: Optional[str]
    probes: list[Probe]
    relocate_to: Optional[Path]
    """A better place, if one is needed and was found."""
    findings: Listing[Finding]

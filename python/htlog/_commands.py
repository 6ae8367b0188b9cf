"""The commands, as functions. Each lets other threads run while it works."""

import warnings
from typing import Optional

from _htlog import native

from . import _arguments
from ._arguments import AnyPath, JobIds, Moment, Names, Paths, Seconds
from ._convert import listing, shown_record
from ._records import Checkup, Finding, Map
from ._run import Run, Waited
from ._shown import Listing
from .errors import LogWarning


def read(
    paths: Optional[Paths] = None,
    *,
    queue: Optional[bool] = None,
    jobs: Optional[JobIds] = None,
    since: Optional[Moment] = None,
    until: Optional[Moment] = None,
    mine: bool = False,
    users: Optional[Names] = None,
    items: Optional[Names] = None,
    last: bool = False,
    verify: bool = False,
    expect: Optional[Paths] = None,
) -> Run:
    """Reads a log, a DAG, a folder to search for logs, an `HTMAP_DIR`, or a list of those. The default is `.`.

    An input that can't be read goes in the run's `errors`. If nothing could be read, the first error is raised.

    Args:
        queue: Whether to ask the schedd. By default it is asked only where the log can't be trusted.
        jobs: Only these clusters or jobs, such as `12`, `"12.0"` or `["12.0-3", 15]`.
        since: Only what was active since then, or still is. A `timedelta` counts back from now.
        until: Only what had begun by then.
        mine: Start from the queue: your jobs, and the logs that they name.
        users: The same for these users. `"all"` is everyone.
        items: Only these tasks: items of a `queue` statement, nodes, batch names or tags of maps.
        last: Only the latest submission of each log, with its reruns.
        verify: Read the stderr and look for the outputs of every job that exited 0. A suspect job is then no success.
        expect: The same, with an output that each job must have made, such as `"results/$(sample).csv"`.
    """
    options = _arguments.options(queue, jobs, since, until, mine, users, items, last, verify, expect)
    return Run(native.read(_arguments.paths(paths), options))


def wait(
    paths: Optional[Paths] = None,
    *,
    maps: Optional[Names] = None,
    timeout: Optional[Seconds] = None,
    fail_fast: bool = False,
    hold_grace: Seconds = 0,
    queue: Optional[bool] = None,
    jobs: Optional[JobIds] = None,
    items: Optional[Names] = None,
    last: bool = False,
    verify: bool = False,
    expect: Optional[Paths] = None,
) -> Waited:
    """Waits until nothing more can happen, and gives the run with its `outcome`. A log need not exist yet.

    Args:
        maps: Wait for the HTMap maps with these tags, in place of `paths`. `*` and `?` match.
        timeout: Give up after this many seconds, with the outcome `timed-out`.
        fail_fast: Stop at the first job that fails or is removed.
        hold_grace: Give holds this long to be released before they count as blocking.
        queue: As for `read`.
        jobs: As for `read`.
        items: As for `read`.
        last: As for `read`.
        verify: As for `read`.
        expect: As for `read`.
    """
    if paths is not None and maps is not None:
        raise ValueError("give paths or maps, not both")
    tags = [] if maps is None else _map_words(maps)
    limit = None if timeout is None else _arguments.seconds(timeout, "timeout")
    grace = _arguments.seconds(hold_grace, "hold_grace")
    options = _arguments.options(queue, jobs, items=items, last=last, verify=verify, expect=expect)
    return Waited(native.wait(_arguments.paths(paths), tags, options, limit, fail_fast, grace))


def maps(tags: Optional[Paths] = None, *, queue: Optional[bool] = None) -> Listing[Map]:
    """HTMap's maps. It needs no HTMap, and runs nothing that a map holds.

    Each of `tags` is a tag, in which `*` and `?` match, or the path of an `HTMAP_DIR` or of one map. The default is
    every map in `HTMAP_DIR`. A map that can't be read gives a `LogWarning`, or an error if no other can be.
    """
    run = Run(native.maps(_map_words(tags), _arguments.options(queue)))
    for error in run.errors:
        # A map that has no log has a finding that says so.
        if not (error.kind == "not-found" and error.path.name == "events"):
            warnings.warn(str(error), LogWarning, stacklevel=2)
    return run.maps


def explain(text: str = "", *, code: Optional[int] = None, subcode: Optional[int] = None) -> Listing[Finding]:
    """The findings behind a hold reason, a code such as `13/2`, a traceback, or the output of `condor_q`.

    The root cause is first. Text that fits no rule gives the finding `unknown`.
    """
    if not str(text).strip() and code is None:
        raise ValueError("there is no text to explain; give a hold reason, or a code")
    return listing(Finding, native.explain(text, code, subcode))


def doctor(
    path: Optional[AnyPath] = None,
    *,
    probe_schedd: bool = False,
    site: Optional[AnyPath] = None,
    schedd_host: Optional[str] = None,
    mountinfo: Optional[AnyPath] = None,
) -> Checkup:
    """Says whether the schedd can write a log in a folder, and in `relocate_to` where to move it if not.

    Args:
        path: A folder or a log, which need not exist yet. The default is `HTMAP_DIR` if HTMap is in use, else `.`.
        probe_schedd: Get proof: submit one held job with its log there, look for its event, and remove it.
        site: Apply a site's rules: the name of a profile, such as `cern`, or a TOML file.
        schedd_host: The schedd's host. `localhost` means this machine.
        mountinfo: Judge by this copy of another machine's `/proc/self/mountinfo`, and touch no disk.
    """
    if probe_schedd and mountinfo is not None:
        raise ValueError("give probe_schedd or mountinfo, not both")
    place, profile, table = map(_arguments.optional_path, (path, site, mountinfo))
    shown = native.doctor(place, _arguments.htmap_dir(), profile, schedd_host or None, table, probe_schedd)
    return shown_record(Checkup, shown)


def _map_words(tags: Optional[Paths]) -> list[str]:
    """The tags, after the `HTMAP_DIR` of this program's HTMap if no folder is named."""
    words, folder = _arguments.paths(tags, "tags"), _arguments.htmap_dir()
    return words if folder is None or any("/" in word for word in words) else [folder, *words]

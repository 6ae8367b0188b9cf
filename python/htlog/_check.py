"""The mistakes of a submit file or a DAG, before it is submitted."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Optional

from _htlog import native

from . import _arguments
from ._arguments import AnyPath
from ._convert import shown_record
from ._records import Finding
from ._shown import Listing, Shown


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """What `htlog check --json` shows."""

    file: str
    jobs: Optional[int]
    requests: list[str]
    command: Optional[str]
    """The first job's command."""
    unchecked: list[str]
    """What could not be checked."""
    findings: Listing[Finding]

    @property
    def has_error(self) -> bool:
        """Whether a mistake will stop jobs or lose results."""
        return any(finding.severity == "error" for finding in self.findings)


def check(
    file: AnyPath,
    macros: Optional[Mapping[str, object]] = None,
    *,
    site: Optional[AnyPath] = None,
    queue: bool = True,
) -> Check:
    """Finds the mistakes of a submit file or a DAG, as it would be submitted from the current folder.

    Args:
        macros: What you would give to `condor_submit` as `NAME=VALUE`.
        site: Apply a site's rules and caps: the name of a profile, or a TOML file.
        queue: If false, no HTCondor command is started, and the pool's slots are not asked about.
    """
    pairs = [(name, str(value)) for name, value in (macros or {}).items()]
    return shown_record(Check, native.check(os.fsdecode(file), pairs, _arguments.optional_path(site), queue))

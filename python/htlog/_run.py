"""What was found in one reading."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Optional

from _htlog import native

from . import _arguments
from ._arguments import AnyPath, Names
from ._convert import field_types, listing, record, shown_record
from ._records import Counts, Dag, Finding, Job, Map, Rerun, Usage
from ._shown import Listing
from .errors import Error

if TYPE_CHECKING:
    import pandas

_DTYPES = {str: "string", int: "Int64", float: "float64", bool: "bool", datetime: "datetime64[s]"}


class Run:
    """The jobs of some logs, and what is wrong with them, as they were when read. It shows as `htlog status` does."""

    def __init__(self, inspection: native.Inspection) -> None:
        self._inspection = inspection

    @cached_property
    def counts(self) -> Counts:
        """Every job by state. One that is still to be made counts as idle."""
        return Counts(json.loads(self._inspection.counts()))

    @property
    def progress(self) -> str:
        """`pending`, `held`, `failed`, `unproven` or `succeeded`. Only the last proves that all the work is done."""
        return str(json.loads(self._inspection.progress()))

    @cached_property
    def jobs(self) -> list[Job]:
        """Each job, by id."""
        jobs: list[Job] = []
        self._inspection.jobs(lambda batch: jobs.extend(record(Job, fields) for fields in json.loads(batch)))
        return jobs

    @cached_property
    def findings(self) -> Listing[Finding]:
        """What is wrong with the jobs, the logs and their storage, worst first."""
        return listing(Finding, self._inspection.findings())

    @cached_property
    def dags(self) -> Listing[Dag]:
        """The DAGs that were found."""
        return listing(Dag, self._inspection.dags())

    @cached_property
    def maps(self) -> Listing[Map]:
        """The maps of HTMap that were found."""
        return listing(Map, self._inspection.maps())

    @cached_property
    def errors(self) -> list[Error]:
        """The inputs that could not be read, or not all of them."""
        return self._inspection.errors()

    def rerun(
        self,
        output: Optional[AnyPath] = None,
        *,
        errors: Optional[Names] = None,
        set: Optional[Mapping[str, object]] = None,
    ) -> Rerun:
        """A submit file for the failed and removed jobs. It submits nothing. Check `left_out` before you submit it.

        Args:
            output: Save the file there. It never replaces a file that you wrote or edited.
            errors: Only jobs whose error has one of these texts.
            set: Submit commands to change, such as `{"request_memory": "4GB"}`.
        """
        settings = [f"{name}={value}" for name, value in (set or {}).items()]
        shown = self._inspection.rerun(_arguments.optional_path(output), _arguments.names(errors, "errors"), settings)
        return shown_record(Rerun, shown)

    def usage(self, by: Optional[str] = None) -> Usage:
        """What the jobs used, and what to request next time. `by` is `batch`, `cluster`, `log`, `owner` or `host`."""
        return shown_record(Usage, self._inspection.usage(by))

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each job, and a column for each field of `Job`. Ids stay text, and times are times."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_pandas() needs pandas: pip install pandas", name="pandas") from error
        types = field_types(Job)
        columns: dict[str, list[Any]] = {name: [] for name in types}

        def add(batch: str) -> None:
            rows = json.loads(batch)
            for name, column in columns.items():
                column.extend([row[name] for row in rows])

        self._inspection.jobs(add)
        return pandas.DataFrame({name: pandas.Series(columns[name], dtype=_DTYPES[types[name]]) for name in types})

    def __repr__(self) -> str:
        return self._summary.text

    def _repr_html_(self) -> str:
        return self._summary.html

    @cached_property
    def _summary(self) -> native.Shown:
        return self._inspection.summary()


class Waited(Run):
    """A run as it was when a wait ended."""

    @property
    def outcome(self) -> str:
        """`succeeded`, `failed`, `held`, `unproven` or `timed-out`."""
        return str(json.loads(self._inspection.outcome()))

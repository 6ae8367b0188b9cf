"""JSON to records, guided by the records' annotations."""

import dataclasses
import functools
import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Optional, TypeVar, Union, get_args, get_origin

from _htlog import native

from ._records import Counts, Finding
from ._shown import Listing, Shown

Record = TypeVar("Record")
ShownRecord = TypeVar("ShownRecord", bound=Shown)
Converter = Callable[[Any], Any]


def field_types(record_class: Any) -> dict[str, Any]:
    """Each field's type, less its `Optional`."""
    declared = {field.name: field.type for field in dataclasses.fields(record_class)}
    return {name: get_args(kind)[0] if get_origin(kind) is Union else kind for name, kind in declared.items()}


def record(record_class: type[Record], fields: dict[str, Any]) -> Record:
    for name, convert in _converters(record_class):  # type: ignore[arg-type]
        if fields[name] is not None:
            fields[name] = convert(fields[name])
    # A frozen dataclass sets its fields one call at a time, which is slow for a million jobs.
    made = object.__new__(record_class)
    object.__setattr__(made, "__dict__", fields)
    return made


def shown_record(record_class: type[ShownRecord], shown: native.Shown) -> ShownRecord:
    fields = json.loads(shown.json)
    if "findings" in fields:
        fields["findings"] = listing(Finding, shown.parts[0])
    made = record(record_class, fields)
    made._show_as(shown)
    return made


def listing(record_class: type[ShownRecord], shown: native.Shown) -> Listing[ShownRecord]:
    return Listing((shown_record(record_class, part) for part in shown.parts), shown)


@functools.cache
def _converters(record_class: type) -> list[tuple[str, Converter]]:
    converters = {name: _converter(kind) for name, kind in field_types(record_class).items()}
    return [(name, convert) for name, convert in converters.items() if convert is not None]


def _converter(kind: Any) -> Optional[Converter]:
    """`None` for a type that JSON has."""
    if kind is datetime:
        return datetime.fromisoformat
    if kind is Path:
        return Path
    if kind is Counts:
        return Counts
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return functools.partial(record, kind)
    if get_origin(kind) is list and (convert := _converter(get_args(kind)[0])):
        return lambda items: [convert(item) for item in items]
    return None

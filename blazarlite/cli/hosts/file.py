"""The hosts in a table, or in a JSON or YAML file, with notes on how it was read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.files import Source, parse_json, parse_yaml
from blazarlite.cli.common.tables import NAME, Renames, Subject, is_workbook, read_table
from blazarlite.cli.hosts.columns import Column, columns_of, known_field
from blazarlite.cli.hosts.fields import OWNERS, properties
from blazarlite.cli.hosts.formats import other_format
from blazarlite.cli.hosts.values import HostReader
from blazarlite.model.wording import some

_HOSTS = Subject(known_field, "name,vcpus,memory_mb")
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d]|$))')
_YAML_START = re.compile(r"(?:\s*+#.*+\n)*+\s*+(---\s*\n\s*)?(- +\{?\w[\w .]*: |hosts:\s)")


class HostRow(NamedTuple):
    place: str
    """Its line, its row, or its number in a list."""
    fields: dict[str, Any]


class HostFile(NamedTuple):
    rows: list[HostRow]
    notes: list[str]
    """What was skipped, left out, or read as something else."""


class _Entry(NamedTuple):
    place: str
    columns: Mapping[str, Column]
    values: Mapping[str, Any]


@dataclass(frozen=True)
class _Listing:
    entries: list[_Entry]
    notes: list[str]
    delimiter: str = ""


def read_hosts(
    source: Source,
    renames: Renames,
    sheet: str | None = None,
    trust_sizes: bool = False,
    on_place: Callable[[str], None] = lambda _: None,
) -> HostFile:
    try:
        listing = _listing(source, renames, sheet)
    except Failure:
        if advice := other_format(source):
            raise Failure(advice) from None
        raise
    if not listing.entries:
        raise Failure(f"{source.name} has no hosts.")
    remarks = defaultdict[str, list[str]](list)
    reader = HostReader(
        listing.delimiter, trust_sizes, lambda remark, name: remarks[remark].append(name)
    )
    rows: dict[str, HostRow] = {}
    for place, columns, values in listing.entries:
        on_place(place)
        heading = next((key for key in values if columns[key].field == NAME), None)
        if heading is None or not (name := str(values[heading] or "").strip()):
            source.refuse(place, "it has no name; if that is under another key, use --column.")
        if name in rows:
            source.refuse(place, f"{name!r} is also on {rows[name].place}.")
        try:
            rows[name] = HostRow(place, reader.fields(columns, values))
        except ValueError as error:
            source.refuse(place, f"{error} (host {name!r})")
    hosts = list(rows.values())
    notes = [*listing.notes, *_column_notes(listing), *_property_notes(hosts)]
    return HostFile(hosts, notes + [f"{words}: {some(names)}." for words, names in remarks.items()])


def _listing(source: Source, renames: Renames, sheet: str | None) -> _Listing:
    if sheet is None and not is_workbook(source):
        name = source.name.lower()
        if name.endswith(".json") or _JSON_START.match(source.text):
            # As Decimal, a property such as 12.10 keeps its last digit.
            return _from_document(source, parse_json(source.composed(), Decimal), renames)
        if name.endswith((".yaml", ".yml")) or _YAML_START.match(source.text):
            return _from_document(source, parse_yaml(source.composed()), renames)
    table = read_table(source, _HOSTS, renames, sheet)
    try:
        columns = columns_of(table.headings, renames)
    except ValueError as error:
        source.refuse(table.header_place, str(error))
    entries = [_Entry(row.place, columns, row.cells) for row in table.rows]
    return _Listing(entries, table.notes, table.delimiter)


def _from_document(source: Source, document: Any, renames: Renames) -> _Listing:
    hosts = document.get("hosts") if isinstance(document, dict) else document
    if not isinstance(hosts, list):
        raise Failure(f'{source.name} must hold a list of hosts, or {{"hosts": [...]}}.')
    others = [str(key) for key in document if key != "hosts"] if document is not hosts else []
    columns_for = cache(lambda keys: columns_of(keys, renames))
    entries = []
    for number, host in enumerate(hosts, start=1):
        place = f"host number {number}"
        if not (isinstance(host, dict) and all(isinstance(key, str) and key for key in host)):
            source.refuse(place, "this is not an object with named fields.")
        try:
            entries.append(_Entry(place, columns_for(tuple(host)), host))
        except ValueError as error:
            source.refuse(place, str(error))
    if entries:
        renames.require_used(source, {key: None for entry in entries for key in entry.values})
    return _Listing(entries, [f"Left out, beside the hosts: {some(others)}."] if others else [])


def _column_notes(listing: _Listing) -> Iterator[str]:
    used = {
        heading: columns[heading]
        for _, columns, values in listing.entries
        for heading, value in values.items()
        if value is not None
    }
    if guesses := [f"{key!r} as {column.field}" for key, column in used.items() if column.is_guess]:
        yield f"Read {', '.join(guesses)}."
    if left_out := [heading for heading, column in used.items() if not column.field]:
        yield f"Left out, as an import does not set them: {', '.join(left_out)}."


def _property_notes(rows: list[HostRow]) -> Iterator[str]:
    """List the properties, which shows up a column that was meant to be booked."""
    names = sorted({name for row in rows for name in properties(row.fields)})
    if names:
        yield f"Read as text properties: {', '.join(names)}."
    for name in names:
        counts = (str(row.fields.get(name) or 0).isdigit() for row in rows)
        if name.lower() in ("gpu", "gpus") and all(counts):
            yield f"To make {name} bookable, import again with --column {name}=resources.gpu."
        if name.lower() in ("owner", "owners"):
            yield f"To keep hosts for their {name}, import again with --column {name}={OWNERS}."

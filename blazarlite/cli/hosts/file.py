"""Hosts from a CSV or JSON file, as people and spreadsheets save them.

The server judges the values. This finds the table, spells its fields and numbers as the API
does, and refuses what could be read in two ways.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice, zip_longest
from typing import Any

from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.files import JsonObject, Source, parse_json
from blazarlite.cli.hosts.fields import RATIOS, RESOURCE_PREFIX, SIZES, field_name

_DELIMITERS = ",;\t"
_HEADER_WITHIN_LINES = 50
_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"\d]|$))')
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(?:\1\d{3})*")
_NUMBER = re.compile(r"\+?\d{1,18}((\.\d{1,18})?[eE]\+?\d{1,2})?")
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,](?:0{1,2}|0{4,})$")


@dataclass(frozen=True)
class HostRow:
    line: int
    fields: dict[str, Any]


def read_hosts(source: Source, on_line: Callable[[int], None] = lambda _: None) -> list[HostRow]:
    is_json = source.name.lower().endswith(".json") or _JSON_START.match(source.text)
    rows = []
    for row in _from_json(source) if is_json else _from_csv(source):
        on_line(row.line)
        rows.append(row)
    if not rows:
        raise Failure(f"{source.name} has no hosts.")
    first_lines: dict[str, int] = {}
    for row in rows:
        if isinstance(name := row.fields.get("name"), str):
            if name in first_lines:
                source.refuse(row.line, f"{name!r} is also on line {first_lines[name]}.")
            first_lines[name] = row.line
    return rows


def _field_names(source: Source, line: int, spellings: Iterable[str]) -> list[str]:
    names = [field_name(spelling) for spelling in spellings]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            source.refuse(line, f"{name!r} is given twice.")
        seen.add(name)
    return names


def _from_json(source: Source) -> Iterator[HostRow]:
    document = parse_json(source)
    hosts = document.get("hosts") if isinstance(document, dict) else document
    if not isinstance(hosts, list):
        raise Failure(f'{source.name} must hold a list of hosts, or {{"hosts": [...]}}.')
    for position, host in enumerate(hosts, start=1):
        if not isinstance(host, JsonObject):
            raise Failure(f"{source.name}: host number {position} is not an object in braces.")
        names = _field_names(source, host.line, host)
        values = (value.strip() if isinstance(value, str) else value for value in host.values())
        yield HostRow(host.line, dict(zip(names, values, strict=True)))


def _from_csv(source: Source) -> Iterator[HostRow]:
    lines = _lines(source)
    header_line, delimiter = _find_header(source, lines)
    rows = _rows(source, lines, header_line, delimiter)
    _, header = next(rows)
    columns = _field_names(source, header_line, header)

    for line, title in enumerate(lines[: header_line - 1], start=1):
        cells_above = dict(zip(columns, _cells(title, delimiter), strict=False))
        if all(cells_above.get(size, "").isdigit() for size in ("vcpus", "memory_mb")):
            source.refuse(line, f"this host is above the header, which is on line {header_line}.")

    for line, cells in rows:
        if not any(cells) or cells[0].startswith(("#", "```")) or cells == header:
            continue
        try:
            yield HostRow(line, _host(columns, cells, delimiter))
        except ValueError as error:
            source.refuse(line, str(error))


def _find_header(source: Source, lines: list[str]) -> tuple[int, str]:
    """The line and delimiter that give a `name` column, and the most sizes beside it."""
    candidates = []
    for line, text in enumerate(islice(lines, _HEADER_WITHIN_LINES), start=1):
        for delimiter in _DELIMITERS:
            names = {field_name(cell) for cell in _cells(text, delimiter) if cell}
            if "name" in names:
                # Alone it may be a title, so any wider header comes first.
                rank = (-len(names & SIZES), len(names) == 1, line, _DELIMITERS.index(delimiter))
                candidates.append((rank, line, delimiter))
    if not candidates:
        raise Failure(
            f"{source.name} has no header such as name,vcpus,memory_mb"
            " (with commas, semicolons or tabs)."
        )
    return min(candidates)[1:]


def _split(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def _cells(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in _split(text, delimiter)]


def _lines(source: Source) -> list[str]:
    """Each is a row. No value may hold a line break, so a stray quote swallows no hosts."""
    lines = io.StringIO(source.text + "\n", newline=None).readlines()
    for line, text in enumerate(lines, start=1):
        if len(text) > csv.field_size_limit():
            source.refuse(line, f"longer than {csv.field_size_limit()} characters.")
    return lines


def _rows(
    source: Source, lines: list[str], first_line: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    for line, text in enumerate(lines[first_line - 1 :], start=first_line):
        cells = _split(text, delimiter)
        if cells and cells[-1].endswith("\n"):
            source.refuse(line, "a quote is left open, or a cell has a line break in it.")
        yield line, [cell.strip() for cell in cells]


def _host(columns: list[str], cells: list[str], delimiter: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for position, (column, cell) in enumerate(zip_longest(columns, cells), start=1):
        is_row_number = position == 1 and not column and cell.isdigit()
        if not cell or is_row_number:
            continue
        if not column:
            raise ValueError(
                f"{cell!r} is in column {position}, which has no heading;"
                f" if a value has {delimiter!r} in it, put it in quotes."
            )
        if column in SIZES or column.startswith(RESOURCE_PREFIX):
            fields[column] = _count(column, cell, delimiter)
        else:
            # No ratio is large enough to have its thousands marked, so a comma is the point.
            fields[column] = cell.replace(",", ".") if column in RATIOS else cell
    if fields.get("name", "").lower().rstrip(":") in ("total", "totals", "grand total", "sum"):
        raise ValueError(f"{fields['name']!r} looks like a row of totals; remove it.")
    return fields


def _count(column: str, cell: str, delimiter: str) -> int:
    """A whole number, with the `.0`, exponent or thousands separators that a spreadsheet adds."""
    digits = _ZERO_DECIMALS.sub("", cell)
    if grouped := _GROUPED.fullmatch(digits):
        separator = grouped[1]
        # A lone 1.500 may be one and a half; so may 1,500, except where commas part the cells.
        may_be_decimal = separator in ".," and separator != delimiter
        if may_be_decimal and digits == cell and digits.count(separator) == 1:
            raise ValueError(
                f"{column}: {cell!r} may be a fraction or thousands; write it with digits alone."
            )
        digits = digits.replace(separator, "")
    if _NUMBER.fullmatch(digits) and (number := Decimal(digits)) == int(number):
        return int(number)
    raise ValueError(f"{column}: {cell!r} is not a whole number, 0 or more.")

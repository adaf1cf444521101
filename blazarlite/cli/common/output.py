"""What commands print. Names and properties come from other users, so all of it is escaped."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click
from rich.cells import cell_len

Item = TypeVar("Item")

_HARMLESS = "\u00a0\u200c\u200d\u3000"
"""Spaces and joiners that `isprintable` rejects but ordinary writing needs."""

_GAP, _INDENT = "  ", "    "

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead.")


def printable(value: object) -> str:
    """The value as one line that cannot move the cursor, recolour or reorder the screen."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in _HARMLESS else ascii(char)[1:-1] for char in text
    )


def say(line: str = "") -> None:
    click.echo(printable(line))


def warn(line: str) -> None:
    click.echo(printable(line), err=True)


def is_agreed(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        say()
        return False


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=str))


def print_json_list(items: Iterable[Any]) -> None:
    """Print a JSON list with only one item in memory at a time."""
    before = "["
    for item in items:
        click.echo(before + json.dumps([item], indent=2)[1:-2], nl=False)
        before = ","
    click.echo("[]" if before == "[" else "\n]")


def print_outcome(value: Any, as_json: bool, sentence: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(sentence)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], is_continued: bool = False
) -> None:
    """Print a table. On a terminal that is too narrow, each row takes several lines."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    heading, *lines = _aligned([headings, *rows], width)
    click.echo("\n".join(lines if is_continued else [click.style(heading, bold=True), *lines]))


def print_list(
    items: Sequence[Item],
    as_json: bool,
    headings: Sequence[str],
    row_of: Callable[[Item], Sequence[object]],
    if_empty: str,
) -> None:
    """Print a list as JSON or as a table, or else a sentence that says that it is empty."""
    if as_json:
        print_json(items)
    elif items:
        print_table(headings, map(row_of, items))
    else:
        say(if_empty)


def print_records(records: Sequence[Mapping[str, object]]) -> None:
    """Print one or more records as a table whose headings are their keys."""
    print_table(list(records[0]), (list(record.values()) for record in records))


def print_fields(fields: Mapping[str, object]) -> None:
    known = [field for field in fields.items() if field[1] not in (None, "")]
    click.echo("\n".join(_aligned(known)))


def _aligned(rows: Sequence[Sequence[object]], most: int = sys.maxsize) -> list[str]:
    """Pad the cells into columns. Those that would pass the width `most` go on a further line."""
    # Unlike a rich table, this never wraps or cuts a cell, so grep and copying an id work.
    cells = [["-" if cell in (None, "") else printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines: list[list[int]] = [[]]
    used = 0
    for column, width in enumerate(widths):
        if lines[-1] and used + width > most:
            lines.append([])
            used = len(_INDENT)
        lines[-1].append(column)
        used += width + len(_GAP)

    def line(row: Sequence[str], columns: Sequence[int]) -> str:
        padded = (row[at] + " " * (widths[at] - cell_len(row[at])) for at in columns)
        return _GAP.join(padded).rstrip()

    return [f"\n{_INDENT}".join(line(row, columns) for columns in lines) for row in cells]


def pairs(values: Mapping[str, object]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def size(megabytes: int) -> str:
    """Format a size as `--memory` and `--disk` take it."""
    for unit, factor in (("T", 1024**2), ("G", 1024)):
        if megabytes and megabytes % factor == 0:
            return f"{megabytes // factor}{unit}"
    return f"{megabytes}M" if megabytes else "0"


def example(*commands: str) -> str:
    """The end of a command's help. click leaves a paragraph that starts with \\b unwrapped."""
    return "\b\nExample:\n" + "\n".join(f"  blazarlite {command}" for command in commands)

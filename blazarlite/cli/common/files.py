"""Reading the text and JSON files that commands are given."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, NoReturn

from blazarlite.cli.common.failure import Failure

MAX_MEBIBYTES = 32

_STRING_BRACE_OR_NEWLINE = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\n]')


class JsonObject(dict[str, Any]):
    line: int
    """Where its opening brace is."""


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    def refuse(self, line: int, cause: str) -> NoReturn:
        raise Failure(f"{self.name}, line {line}: {cause}")


def read_source(file: BinaryIO) -> Source:
    name = getattr(file, "name", "<stdin>")
    content = file.read(MAX_MEBIBYTES * 2**20 + 1)
    if len(content) > MAX_MEBIBYTES * 2**20:
        raise Failure(f"{name} is over {MAX_MEBIBYTES} MiB; split it.")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Failure(f"{name}, line {line}: not UTF-8 text; save the file as UTF-8.") from error
    return Source(name, text)


def parse_json(source: Source) -> Any:
    """The document, with a `JsonObject` for each object."""
    lines = _object_lines(source.text)

    def build(members: list[tuple[str, Any]]) -> JsonObject:
        built = JsonObject()
        built.line = next(lines)
        for key, value in members:
            if key in built:
                source.refuse(built.line, f"{key!r} is given twice.")
            built[key] = value
        return built

    try:
        return json.loads(source.text, object_pairs_hook=build)
    except json.JSONDecodeError as error:
        source.refuse(error.lineno, f"not valid JSON: {error.msg} (column {error.colno}).")
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source.name}: the JSON nests too deep or has a huge number.") from error


def _object_lines(text: str) -> Iterator[int]:
    """The first line of each object, in the order that they close, as the parser builds them."""
    line = 1
    opened = []
    for token in _STRING_BRACE_OR_NEWLINE.finditer(text):
        if token[0] == "\n":
            line += 1
        elif token[0] == "{":
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()

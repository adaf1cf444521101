"""Reading the text, JSON and YAML files that commands are given."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, NoReturn
from unicodedata import normalize

from blazarlite.cli.common.failure import Failure

MAX_MEBIBYTES = 32


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes

    @cached_property
    def text(self) -> str:
        try:
            return self.content.decode(json.detect_encoding(self.content))
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            self.refuse(f"line {line}", "not UTF-8 text; save the file as UTF-8.")

    def composed(self) -> "Source":
        """Join letters and their accents, which macOS may store apart, so that filters match."""
        return Source(self.name, normalize("NFC", self.text).encode())

    def refuse(self, place: str, cause: str) -> NoReturn:
        raise Failure(f"{self.name}, {place}: {cause}")


def read_source(file: BinaryIO) -> Source:
    name = getattr(file, "name", "<stdin>")
    content = file.read(MAX_MEBIBYTES * 2**20 + 1)
    if len(content) > MAX_MEBIBYTES * 2**20:
        raise Failure(f"{name} is over {MAX_MEBIBYTES} MiB; split it.")
    if not content.strip():
        raise Failure(f"{name} is empty.")
    return Source(name, content)


def parse_json(source: Source, fraction: Callable[[str], Any] = float) -> Any:
    """Read a JSON document. `fraction` is given each number that has a point or an exponent."""

    def build(members: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(members)
        if len(built) < len(members):
            key = repeated(key for key, _ in members)
            owner = f" of {built['name']!r}" if "name" in built else ""
            raise Failure(f"{source.name}: the key {key!r}{owner} is given twice.")
        return built

    try:
        return json.loads(source.text, object_pairs_hook=build, parse_float=fraction)
    except json.JSONDecodeError as error:
        near = source.text[max(0, error.pos - 15) : error.pos + 15]
        cause = f"{_json_fault(error)} (column {error.colno}), near {' '.join(near.split())!r}"
        source.refuse(f"line {error.lineno}", f"not valid JSON: {cause}.")
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source.name}: the JSON nests too deep or has a huge number.") from error


def _json_fault(error: json.JSONDecodeError) -> str:
    """Name the usual slips of JSON that was edited by hand, which Python's message does not."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "no trailing comma is allowed"
    if rest.startswith(("//", "/*", "#")):
        return "no comment is allowed"
    return error.msg


def parse_yaml(source: Source) -> Any:
    """Read a YAML document whose values stay text, so that `no`, `007` and `1.10` are as typed."""
    import yaml  # Here, so that commands start quickly.

    class AsTyped(yaml.SafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            first: [(tag, shape) for tag, shape in rules if tag.endswith((":null", ":merge"))]
            for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
        }

        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            node = super().compose_mapping_node(anchor)
            keys = (key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
            if (key := repeated(keys)) is not None:
                source.refuse(f"line {node.start_mark.line + 1}", f"{key!r} is given twice.")
            return node

    try:
        return yaml.load(source.text, AsTyped)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        source.refuse(f"line {line}", f"not valid YAML: {cause}.")
    except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
        raise Failure(f"{source.name}: not valid YAML: {str(error).splitlines()[0]}.") from error


def repeated(names: Iterable[str]) -> str | None:
    """Find the first name that comes more than once."""
    return next((name for name, count in Counter(names).items() if count > 1), None)

"""Replies as objects with typed attributes."""

import typing
from collections.abc import Callable
from datetime import datetime, timezone
from functools import cache
from types import NoneType, UnionType
from typing import Any

Json = dict[str, Any]

_ABSENT: dict[object, Callable[[], Any]] = {list: list, dict: dict, bool: bool}
_SECRETS = ("secret", "token", "url", "join", "command")
"""Kept out of notebooks and logs. A feed's address and the line to join with are secrets too."""


class Record:
    """An object of a reply. Its subclass annotates the fields.

    A field that the server left out is None, or an empty list or dict, or False.
    """

    def __init__(self, json: Json, etag: str | None = None) -> None:
        self.json = json
        """The object as it came, with any fields that are newer than this client."""
        self._etag = etag
        for name, read in _readers(type(self)).items():  # type: ignore[arg-type]
            setattr(self, name, read(json.get(name)))

    @property
    def etag(self) -> str:
        """For `if_match`. It is never None, which would make the change unconditional."""
        if not self._etag:
            raise AttributeError(
                f"This {type(self).__name__} came without an etag. Fetch it by itself for one."
            )
        return self._etag

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.json == other.json

    def __repr__(self) -> str:
        shown = (
            f"{name}={value!r}"
            for name, value in self.json.items()
            if isinstance(value, str | int | float) and name not in _SECRETS
        )
        return f"{type(self).__name__}({', '.join(shown)})"


@cache
def _readers(kind: type[Record]) -> dict[str, Callable[[Any], Any]]:
    return {name: reader(hint) for name, hint in typing.get_type_hints(kind).items()}


def reader(hint: Any) -> Callable[[Any], Any]:
    """Make the function that turns a JSON value into one of this type."""
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        convert = reader(next(part for part in inner if part is not NoneType))
        return lambda value: None if value is None else convert(value)
    convert, absent = _converter(origin, inner), _ABSENT.get(origin, NoneType)
    return lambda value: absent() if value is None else convert(value)


def _converter(origin: Any, inner: tuple[Any, ...]) -> Callable[[Any], Any]:
    if origin is list:
        item = reader(inner[0])
        return lambda values: [item(value) for value in values]
    if origin is dict:
        item = reader(inner[1])
        return lambda values: {key: item(value) for key, value in values.items()}
    if origin is datetime:
        return lambda text: datetime.fromisoformat(text).replace(tzinfo=timezone.utc)
    is_record = isinstance(origin, type) and issubclass(origin, Record)
    return origin if is_record else lambda value: value

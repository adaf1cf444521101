"""What all routes share: writing arguments as the API reads them, paging, and typing the reply."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import urlencode
from uuid import uuid4

from blazarlite.client.connection import Connection, segment
from blazarlite.client.errors import BadArgument
from blazarlite.client.records import Json, Record

Reply = TypeVar("Reply", bound=Record)

PAGE = 500
_IDS = ("marker", "hosts", "from_host", "to_host", "users", "to")
"""The fields in which a reply stands for its id, beside those that end in `_id`."""
_IDS_BY_PATH = {"/os-hosts/bulk": ()}
"""An import describes its `hosts` in full."""


class Calls:
    connection: Connection

    def _call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str | None] | None = None,
    ) -> tuple[Json, str]:
        """Send a request, and return the reply and its ETag."""
        given = {name: value for name, value in (headers or {}).items() if value is not None}
        if headers and "Idempotency-Key" in headers:
            given.setdefault("Idempotency-Key", str(uuid4()))
        sent = None if body is None else _written(body, ids=_IDS_BY_PATH.get(path, _IDS))
        return self.connection.send_with_version(method, _with_query(path, query), sent, given)

    def _text(self, path: str, query: Mapping[str, Any] | None = None) -> str:
        return self.connection.text(_with_query(path, query))

    def _all(self, path: str, plural: str, query: Mapping[str, Any]) -> list[Json]:
        """Fetch a list a page at a time, up to any `limit`."""
        rest = dict(query)
        limit, marker = (_written(rest.pop(name), name) for name in ("limit", "marker"))
        if not isinstance(limit, int | None):
            raise BadArgument("limit: must be a whole number.")
        pages = self.connection.pages(_with_query(path, rest), plural, PAGE, marker, limit)
        return [item for page in pages for item in page]


def typed(kind: type[Reply], answer: tuple[Json, str], main: str | None = None) -> Reply:
    """Type a reply. If it is about one `main` object, its other fields join those of that."""
    document, etag = answer
    if main:
        document = document[main] | {key: value for key, value in document.items() if key != main}
    return kind(document, etag or None)


def part(value: str | int | Record) -> str:
    """Write an id, or that of a record, as one part of a path."""
    return segment(id_of(value))


def id_of(value: str | int | Record) -> str:
    found = _written(value.json.get("id") if isinstance(value, Record) else value, "id")
    if not isinstance(found, str | int):
        raise BadArgument(f"id: must be an id or a reply that has one, and not {value!r}.")
    return str(found)


def _with_query(path: str, query: Mapping[str, Any] | None) -> str:
    given = {name: value for name, value in _written(query or {}).items() if value is not None}
    return f"{path}?{urlencode({name: _in_query(v) for name, v in given.items()})}".rstrip("?")


def _in_query(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _written(value: Any, name: str = "", ids: Collection[str] = _IDS) -> Any:
    """Turn dates, durations and records into JSON. `name` is that of the field."""
    if isinstance(value, Record):
        return id_of(value) if name.endswith("_id") or name in ids else value.json
    if isinstance(value, Mapping):
        return {key: _written(inner, key, ids) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_written(inner, name, ids) for inner in value]
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise BadArgument(f"{name}: has no time zone; add .astimezone() for local time.")
        return value.isoformat()
    if isinstance(value, timedelta) and name.endswith("_seconds"):
        return round(value.total_seconds())
    # The numbers and arrays of NumPy and pandas.
    if hasattr(value, "tolist"):
        return _written(value.tolist(), name)
    if value is None or isinstance(value, str | int | float):
        return value
    raise BadArgument(f"{name}: cannot be a {type(value).__name__}.")

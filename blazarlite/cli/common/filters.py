"""Filters on hosts as people type them."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click

from blazarlite.cli.common.client import connect
from blazarlite.cli.common.options import Decorator
from blazarlite.client import Forbidden, Json
from blazarlite.client.reservations import all_of


def comparison(text: str) -> list[Any]:
    """Read `KEY=VALUE` and its kin as a filter. `KEY=A,B` means either, and `KEY!=A,B` neither."""
    match = re.fullmatch(r"\s*\$?([^=!<>]*[^=!<>\s])\s*(==|!=|<=|>=|[=<>])\s*([^=<>\s].*)", text)
    if not match:
        raise ValueError(f"{text!r} is not a comparison such as rack=r1 or 'vcpus>=64'.")
    key, operator, value = match[1], "==" if match[2] == "=" else match[2], match[3].strip()
    values = _alternatives(key, value) if operator in ("==", "!=") else [value]
    if len(values) == 1:
        return [operator, f"${key}", *values]
    if operator == "==":
        return ["in", f"${key}", values]
    return ["and", *(["!=", f"${key}", excluded] for excluded in values)]


def _alternatives(key: str, value: str) -> list[str]:
    """Split a value at its commas, unless a host has that very value."""
    parts = [part.strip() for part in value.split(",") if part.strip()]
    if "," not in value or not parts:
        return [value]
    if (hosts := _visible_hosts()) is None:
        return [value, *parts]
    key = "hypervisor_hostname" if key == "name" else key
    return [value] if any(host.get(key) == value for host in hosts) else parts


def _visible_hosts() -> list[Json] | None:
    """Ask the server, once for a command. None if it hides its hosts, or Tab is completing."""
    context = click.get_current_context()
    if context.resilient_parsing:
        return None
    if __name__ not in context.meta:
        try:
            context.meta[__name__] = connect().get("/os-hosts")["hosts"]
        except Forbidden:
            context.meta[__name__] = None
    hosts: list[Json] | None = context.meta[__name__]
    return hosts


def _refuse_two_values(_: click.Context, __: click.Parameter, terms: Sequence[list[Any]]) -> Any:
    first: dict[str, str] = {}
    for _operator, key, value in (term for term in terms if term[0] == "=="):
        if first.setdefault(key, value) != value:
            either = f"{key[1:]}={first[key]},{value}"
            raise click.BadParameter(f"no host has both values; for either, write {either!r}.")
    return terms


def where_option(purpose: str) -> Decorator:
    return click.option(
        "--where",
        type=comparison,
        multiple=True,
        callback=_refuse_two_values,
        metavar="KEY=VALUE",
        help=purpose,
    )


def json_filter(text: str) -> list[Any]:
    try:
        parsed = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}.") from error
    if not isinstance(parsed, list):
        raise ValueError('a filter is a list, such as ["==", "$rack", "r1"].')
    return parsed


def filter_text(terms: Sequence[list[Any]]) -> str:
    """Write the filter that needs all the terms as JSON, or nothing if there are none."""
    return json.dumps(joined, ensure_ascii=False) if (joined := all_of(terms)) else ""

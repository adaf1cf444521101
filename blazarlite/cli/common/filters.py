"""Filters on hosts as people type them."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click

from blazarlite.cli.common.options import Decorator


def comparison(text: str) -> list[str]:
    match = re.fullmatch(r"\s*\$?([^=!<>]*[^=!<>\s])\s*(==|!=|<=|>=|[=<>])\s*([^=<>\s].*)", text)
    if not match:
        raise ValueError(f"{text!r} is not a comparison such as rack=r1 or 'vcpus>=64'.")
    key, operator, value = match.groups()
    return ["==" if operator == "=" else operator, f"${key}", value.strip()]


def where_option(purpose: str) -> Decorator:
    return click.option(
        "--where", type=comparison, multiple=True, metavar="KEY=VALUE", help=purpose
    )


def json_filter(text: str) -> list[Any]:
    try:
        parsed = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}.") from error
    if not isinstance(parsed, list):
        raise ValueError('a filter is a list, such as ["==", "$rack", "r1"].')
    return parsed


def all_of(terms: Sequence[list[Any]]) -> str:
    terms = [term for term in terms if term]
    if not terms:
        return ""
    return json.dumps(terms[0] if len(terms) == 1 else ["and", *terms], ensure_ascii=False)

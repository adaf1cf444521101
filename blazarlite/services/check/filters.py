"""A second, plain reading of the filter language."""

import json
import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from blazarlite.services.check.rows import Record

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Matcher:
    """Remembers its answers, since many reservations share a filter."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, tuple[str, ...], int], bool] = {}

    def matches(self, text: str, hidden_keys: list[str], host: Record) -> bool:
        """Raises ValueError if `text` is not a filter."""
        if not text:
            return True
        question = (text, tuple(hidden_keys), host.id)
        if question not in self._answers:
            facts = {key: value for key, value in _facts(host).items() if key not in hidden_keys}
            self._answers[question] = _holds(json.loads(text), facts)
        return self._answers[question]


def _facts(host: Record) -> dict[str, str]:
    facts = {
        **host.properties,
        **host.details,
        **{f"resources.{resource}": amount for resource, amount in host.size.items()},
        "id": host.id,
        "name": host.name,
        "hypervisor_hostname": host.name,
        "vcpus": host.size.get("vcpus", 0),
        "memory_mb": host.size.get("memory_mb", 0),
        "local_gb": host.size.get("disk_gb", 0),
    }
    return {key: str(value) for key, value in facts.items()}


def _holds(term: Any, facts: dict[str, str]) -> bool:
    match term:
        case []:
            return True
        case ["and", *terms]:
            return all(_holds(each, facts) for each in terms)
        case ["or", *terms]:
            return any(_holds(each, facts) for each in terms)
        case ["not", inner]:
            return not _holds(inner, facts)
        case ["exists", str(key)]:
            return key[1:] in facts
        case [str(verb), str(key), wanted]:
            return key[1:] in facts and _compare(verb, facts[key[1:]], wanted)
    raise ValueError(f"not a filter: {term!r}")


def _compare(verb: str, fact: str, wanted: Any) -> bool:
    match verb:
        case "==" | "=":
            return _equal(fact, wanted)
        case "!=":
            return not _equal(fact, wanted)
        case "in" if isinstance(wanted, list):
            return any(_equal(fact, each) for each in wanted)
        case "has":
            return any(_equal(part.strip(), wanted) for part in fact.split(","))
        case _ if verb in ORDERINGS:
            left, right = _number(fact), _number(str(wanted))
            if right is None:
                return ORDERINGS[verb](fact, str(wanted))
            return left is not None and ORDERINGS[verb](left, right)
    raise ValueError(f"not a comparison: {verb!r}")


def _equal(fact: str, wanted: Any) -> bool:
    return fact == wanted if isinstance(wanted, str) else _number(fact) == _number(str(wanted))


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None

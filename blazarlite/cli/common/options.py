"""Options that hosts and leases share. A parser's ValueError is click's usage error."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Value = TypeVar("Value")

_MEGABYTES = {"m": 1, "g": 1024, "t": 1024**2}


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def once_each(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for key, value in pairs:
        if key in values:
            raise click.UsageError(f"{key} is given twice.")
        values[key] = value
    return values


def id_to_revoke(text: str, advice: str) -> UUID:
    """Read the id of a secret. The text may be the secret itself, so no message repeats it."""
    try:
        return UUID(text)
    except ValueError:
        raise click.UsageError(advice) from None


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text.strip()):
        raise ValueError(f"{text!r} is not a whole number, 0 or more.")
    return int(text)


def megabytes(text: str) -> int:
    return _size(text, "m")


def gigabytes(text: str) -> int:
    return _size(text, "g")


def _size(text: str, unit: str) -> int:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d{1,9})?) *(?:([mgt])(?:i?b|i)?)?", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a size such as 512M, 32G or 1.5T.")
    amount = Decimal(match[1]) * _MEGABYTES[match[2] or unit] / _MEGABYTES[unit]
    if amount != int(amount):
        raise ValueError(f"{text!r} is not a whole number of {unit.upper()}B.")
    return int(amount)


def key_value(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not (key.strip() and sign):
        raise ValueError(f"{text!r} is not KEY=VALUE.")
    return key.strip(), value


def _resource(text: str) -> tuple[str, int]:
    name, amount = key_value(text)
    return name.lower(), count(amount)


def resource_counts(gpu: int | None, resources: Iterable[tuple[str, int]]) -> dict[str, int]:
    return once_each([*given(gpu=gpu).items(), *resources])


size_options = together(
    click.option("--vcpus", type=count, metavar="N", help="Virtual CPUs."),
    click.option("--memory", type=megabytes, metavar="SIZE", help="Such as 32G; MB if bare."),
    click.option("--disk", type=gigabytes, metavar="SIZE", help="Such as 2T; GB if bare."),
    click.option("--gpu", type=count, metavar="N", help="GPUs."),
    click.option(
        "--resource",
        "resources",
        type=_resource,
        multiple=True,
        metavar="NAME=N",
        help="Any other countable resource. Repeatable.",
    ),
)

"""The options that describe a reservation, and the API's fields for them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from blazarlite.cli import options
from blazarlite.cli.client import Json
from blazarlite.cli.host_fields import RESOURCE_PREFIX

INSTANCES = "virtual:instance"
WHOLE_HOSTS = "physical:host"

_AFFINITIES = {
    "together": True,
    "apart": False,
    "any": None,
    "true": True,
    "false": False,
    "none": None,
}


def _host_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,18})(?::(\d{1,18}))?", text)
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise ValueError(f"{text!r} is not a count such as 2, or a range such as 2:4.")
    return int(match[1]), int(match[2] or match[1])


def _comparison(text: str) -> list[str]:
    match = re.fullmatch(r"\s*\$?([^=!<>]*[^=!<>\s])\s*(==|!=|<=|>=|[=<>])\s*([^=<>\s].*)", text)
    if not match:
        raise ValueError(f"{text!r} is not a comparison such as rack=r1 or 'vcpus>=64'.")
    key, operator, value = match.groups()
    return ["==" if operator == "=" else operator, f"${key}", value.strip()]


def _filter(text: str) -> list[Any]:
    try:
        parsed = json.loads(text or "[]")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error}.") from error
    if not isinstance(parsed, list):
        raise ValueError('a filter is a list, such as ["==", "$rack", "r1"].')
    return parsed


reservation_options = options.together(
    options.size_options,
    click.option("--amount", type=options.count, metavar="N", help="How many slots of that size."),
    click.option(
        "--affinity",
        type=click.Choice(list(_AFFINITIES), case_sensitive=False),
        metavar="together|apart|any",
        help="All slots on one host, one on each, or anywhere.",
    ),
    click.option("--hosts", type=_host_range, metavar="N|MIN:MAX", help="Whole hosts, not slots."),
    click.option(
        "--where",
        type=_comparison,
        multiple=True,
        metavar="KEY=VALUE",
        help="Only hosts that match; also != < <= > >=. Repeatable.",
    ),
    click.option(
        "--filter",
        "filters",
        type=_filter,
        multiple=True,
        metavar="JSON",
        help="Only hosts that match, in the API's filter language.",
    ),
)


@dataclass(frozen=True)
class ReservationOptions:
    vcpus: int | None
    memory: int | None
    disk: int | None
    gpu: int | None
    resources: Sequence[tuple[str, int]]
    amount: int | None
    affinity: str | None
    hosts: tuple[int, int] | None
    where: Sequence[list[str]]
    filters: Sequence[list[Any]]

    @property
    def any_given(self) -> bool:
        return any(value not in (None, ()) for value in vars(self).values())

    def new(self) -> Json:
        if self.hosts:
            least = [[">=", f"${key}", value] for key, value in self._host_sizes().items()]
            return {
                "resource_type": WHOLE_HOSTS,
                "hypervisor_properties": _all_of(least),
                **self._whole_host_fields(),
            }
        if not any(self._host_sizes().values()):
            raise click.UsageError(
                "Say what to book: a size (--vcpus, --memory, --disk, --gpu, --resource),"
                " --hosts or --file."
            )
        return {"resource_type": INSTANCES, **self._instance_fields({})}

    def changes_to(self, reservation: Json) -> Json:
        if reservation["resource_type"] != WHOLE_HOSTS:
            if self.hosts:
                raise click.UsageError("This reservation is for slots; use --amount, not --hosts.")
            return {"id": reservation["id"], **self._instance_fields(reservation["resources"])}
        if self._host_sizes():
            raise click.UsageError("This reservation is for whole hosts; choose them with --where.")
        return {"id": reservation["id"], **self._whole_host_fields()}

    def _host_sizes(self) -> dict[str, int]:
        counts = options.resource_counts(self.gpu, self.resources)
        sizes = options.given(vcpus=self.vcpus, memory_mb=self.memory, local_gb=self.disk)
        return sizes | {RESOURCE_PREFIX + name: count for name, count in counts.items()}

    def _instance_fields(self, present_resources: dict[str, int]) -> Json:
        fields = options.given(
            vcpus=self.vcpus, memory_mb=self.memory, disk_gb=self.disk, amount=self.amount
        )
        if counts := options.resource_counts(self.gpu, self.resources):
            fields["resources"] = present_resources | counts
        if self.affinity:
            fields["affinity"] = _AFFINITIES[self.affinity]
        return fields | self._filter_field()

    def _whole_host_fields(self) -> Json:
        if self.amount is not None or self.affinity:
            raise click.UsageError("--amount and --affinity are for slots, not for whole hosts.")
        counts = {"min": self.hosts[0], "max": self.hosts[1]} if self.hosts else {}
        return counts | self._filter_field()

    def _filter_field(self) -> Json:
        terms = [*self.where, *self.filters]
        return {"resource_properties": _all_of(terms)} if terms else {}


def _all_of(terms: Sequence[list[Any]]) -> str:
    terms = [term for term in terms if term]
    if not terms:
        return ""
    return json.dumps(terms[0] if len(terms) == 1 else ["and", *terms], ensure_ascii=False)

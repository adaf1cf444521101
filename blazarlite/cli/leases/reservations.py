"""The options that describe a reservation, and the API's fields for them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import click

from blazarlite.cli.common import options
from blazarlite.cli.common.failure import Failure
from blazarlite.cli.common.files import parse_json, read_source
from blazarlite.cli.common.filters import filter_text, json_filter, where_option
from blazarlite.cli.leases.placement_rules import RuleOptions, rule_options
from blazarlite.client import Json
from blazarlite.client.reservations import BY_FLAVOR, INSTANCES, WHOLE_HOSTS, Size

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


reservation_options = options.together(
    options.size_options,
    click.option("--flavor", metavar="NAME|ID", help="Slots of this flavor, in place of a size."),
    click.option("--amount", type=options.count, metavar="N", help="How many slots of that size."),
    click.option(
        "--affinity",
        type=click.Choice(list(_AFFINITIES), case_sensitive=False),
        metavar="together|apart|any",
        help="All slots on one host, one on each, or anywhere.",
    ),
    click.option("--hosts", type=_host_range, metavar="N|MIN:MAX", help="Whole hosts, not slots."),
    where_option("Only hosts that match; A,B is either. Also != < <= > >=. Repeatable."),
    click.option(
        "--filter",
        "filters",
        type=json_filter,
        multiple=True,
        metavar="JSON",
        help="Only hosts that match, in the API's filter language.",
    ),
    rule_options,
)
file_option = click.option(
    "--file",
    type=click.File("rb"),
    help="A JSON lease as the API takes it, or a list of reservations.",
)


@dataclass(frozen=True)
class ReservationOptions(RuleOptions):
    vcpus: int | None
    memory: int | None
    disk: int | None
    gpu: int | None
    resources: Sequence[tuple[str, int]]
    flavor: str | None
    amount: int | None
    affinity: str | None
    hosts: tuple[int, int] | None
    where: Sequence[list[Any]]
    filters: Sequence[list[Any]]

    @property
    def any_given(self) -> bool:
        return any(value not in (None, ()) for value in vars(self).values())

    def lease(self, file: BinaryIO | None) -> Json:
        """Build as much of a new lease as the file or these options describe."""
        if file and self.any_given:
            raise click.UsageError("With --file, the file describes the reservations.")
        return _read_lease(file) if file else {"reservations": [self._new()]}

    def _new(self) -> Json:
        if self.hosts:
            return {
                "resource_type": WHOLE_HOSTS,
                "hypervisor_properties": filter_text(self._size().host_terms()),
                **self._whole_host_fields(),
            }
        if self.flavor is not None:
            return {"resource_type": BY_FLAVOR, **self._instance_fields({})}
        if not any(self._size().host_counts().values()):
            raise click.UsageError(
                "Say what to book: a size (--vcpus, --memory, --disk, --gpu, --resource),"
                " --flavor, --hosts or --file."
            )
        return {"resource_type": INSTANCES, **self._instance_fields({})}

    def changes_to(self, reservation: Json) -> Json:
        if reservation["resource_type"] != WHOLE_HOSTS:
            if self.hosts:
                raise click.UsageError("This reservation is for slots; use --amount, not --hosts.")
            if self.flavor is not None and reservation["resource_type"] != BY_FLAVOR:
                raise click.UsageError(
                    "This reservation was booked by size, and takes no --flavor."
                )
            return {"id": reservation["id"], **self._instance_fields(reservation["resources"])}
        if self._size().host_counts():
            raise click.UsageError("This reservation is for whole hosts; choose them with --where.")
        return {"id": reservation["id"], **self._whole_host_fields()}

    def _size(self) -> Size:
        counts = options.resource_counts(self.gpu, self.resources)
        return Size(self.vcpus, self.memory, self.disk, counts)

    def _instance_fields(self, present_resources: dict[str, int]) -> Json:
        fields = self._size().slot_fields()
        if self.flavor is not None and fields:
            raise click.UsageError("Give --flavor or a size, not both.")
        if "resources" in fields:
            fields["resources"] = present_resources | fields["resources"]
        fields |= options.given(flavor_id=self.flavor, amount=self.amount)
        if self.affinity:
            fields["affinity"] = _AFFINITIES[self.affinity]
        return fields | self._filter_field() | self.rule_fields()

    def _whole_host_fields(self) -> Json:
        if self.amount is not None or self.affinity:
            raise click.UsageError("--amount and --affinity are for slots, not for whole hosts.")
        if self.flavor is not None:
            raise click.UsageError("--flavor is for slots, not for whole hosts.")
        counts = {"min": self.hosts[0], "max": self.hosts[1]} if self.hosts else {}
        return counts | self._filter_field() | self.rule_fields()

    def _filter_field(self) -> Json:
        terms = [*self.where, *self.filters]
        return {"resource_properties": filter_text(terms)} if terms else {}


def _read_lease(file: BinaryIO) -> Json:
    source = read_source(file)
    document = parse_json(source)
    if isinstance(document, list):
        return {"reservations": document}
    if not isinstance(document, dict):
        raise Failure(f"{source.name} must hold a lease, or a list of reservations.")
    return document

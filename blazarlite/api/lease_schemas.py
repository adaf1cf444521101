"""Leases on the wire."""

from typing import Any

from marshmallow import Schema, fields, validate

from blazarlite.api.fields import Count, Date, Filter, Flag, Input, Items, Resources, Text
from blazarlite.services.limits import MAX_RESERVATIONS, MAX_SLOTS
from blazarlite.store.models import EventStatus, LeaseStatus


def _text(about: str = "", **options: Any) -> fields.String:
    return fields.String(required=True, metadata={"description": about} if about else {}, **options)


def _number() -> fields.Integer:
    return fields.Integer(required=True, allow_none=True)


class HeldHost(Schema):
    id = _text()
    name = _text()
    slots = fields.Integer(required=True)
    devices = fields.Dict(
        values=fields.List(fields.Integer()),
        metadata={"description": "Once bound: the host's units that are this reservation's alone."},
    )


class Reservation(Schema):
    id = _text()
    lease_id = _text()
    resource_id = _text()
    resource_type = _text()
    status = _text(validate=validate.OneOf(["pending", "active", "deleted", "error"]))
    amount = _number()
    vcpus = _number()
    memory_mb = _number()
    disk_gb = _number()
    resources = fields.Dict(values=fields.Integer(), required=True)
    affinity = fields.Boolean(required=True, allow_none=True)
    min = _number()
    max = _number()
    resource_properties = _text()
    hypervisor_properties = _text()
    before_end = _text()
    missing_resources = fields.Boolean(required=True, metadata={"description": "Slots are owed."})
    resources_changed = fields.Boolean(
        required=True, metadata={"description": "It was moved while active."}
    )
    flavor_id = _text(allow_none=True)
    server_group_id = _text(allow_none=True)
    aggregate_id = _number()
    hosts = fields.List(fields.Nested(HeldHost), required=True)
    created_at = _text()
    updated_at = _text()


class Event(Schema):
    id = _text()
    lease_id = _text()
    event_type = _text(validate=validate.OneOf(["start_lease", "before_end_lease", "end_lease"]))
    time = _text()
    status = _text(validate=validate.OneOf([each.value for each in EventStatus]))
    created_at = _text()
    updated_at = _text()


class Lease(Schema):
    id = _text()
    name = _text()
    start_date = _text()
    end_date = _text()
    status = _text(validate=validate.OneOf([each.value for each in LeaseStatus]))
    status_reason = _text("What it waits for, or why it failed.", allow_none=True)
    degraded = fields.Boolean(required=True)
    user_id = _text()
    project_id = _text()
    trust_id = _text(allow_none=True)
    reservations = fields.List(fields.Nested(Reservation), required=True)
    events = fields.List(fields.Nested(Event), required=True)
    created_at = _text()
    updated_at = _text()


class LeaseReply(Schema):
    lease = fields.Nested(Lease, required=True)


class LeasesReply(Schema):
    leases = fields.List(fields.Nested(Lease), required=True)


class _ReservationFields(Input):
    amount = Count("Instances; 1 unless given.", least=1, most=MAX_SLOTS)
    vcpus = Count("Of one instance.")
    memory_mb = Count("Of one instance.")
    disk_gb = Count("Of one instance.")
    resources = Resources('Of one instance, such as {"gpu": 1}.')
    affinity = Flag("true: all on one host. false: one a host. null: anywhere.", allow_none=True)
    min = Count("The fewest whole hosts; 1 unless given.", least=1, most=MAX_SLOTS)
    max = Count("The most whole hosts; min unless given.", least=1, most=MAX_SLOTS)
    resource_properties = Filter("A filter on hosts, as JSON or a string of it.")
    hypervisor_properties = Filter("A second filter; hosts must match both.")
    before_end = Text(
        "Passed on to the driver.",
        shortest=0,
        allow_none=True,
        validate=validate.OneOf(
            ["default", "snapshot", ""], error='must be default, snapshot or ""'
        ),
    )


def _output_only(output: type[Schema], *inputs: type[Schema], also: str) -> frozenset[str]:
    accepted = {name for schema in inputs for name in schema().fields}
    return frozenset(output().fields.keys() - accepted - {also})


class NewReservation(_ReservationFields):
    output_only = _output_only(Reservation, _ReservationFields, also="resource_type")

    resource_type = Text("virtual:instance or physical:host.", required=True)


class ReservationChange(_ReservationFields):
    output_only = NewReservation.output_only - {"id"}

    id = Text("The reservation to change.", required=True)
    resource_type = Text("It cannot change.")


class _LeaseFields(Input):
    name = Text()
    start_date = Date(allow_none=True)
    end_date = Date("now ends an active lease.", allow_none=True)
    duration_seconds = Count("In place of end_date.", least=1)
    before_end_date = Date("By default 60 minutes before the end.", allow_none=True)


class LeaseChange(_LeaseFields):
    output_only = _output_only(Lease, _LeaseFields, also="reservations")

    reservations = Items(fields.Nested(ReservationChange), 0, MAX_RESERVATIONS, allow_none=True)


class NewLease(_LeaseFields):
    output_only = LeaseChange.output_only

    name = Text(required=True)
    start_date = Date("A date, or now.", required=True)
    end_date = Date(allow_none=True)
    reservations = Items(fields.Nested(NewReservation), 1, MAX_RESERVATIONS, required=True)


class _Status(Text):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> str:
        return super()._deserialize(value).upper()


class LeaseQuery(Input):
    status = _Status(validate=validate.OneOf([each.value for each in LeaseStatus]))
    name = Text()
    project_id = Text()
    user_id = Text()
    limit = Count("The most to list; all unless given.", least=1)
    marker = Text("The id of the last lease of the page before.")

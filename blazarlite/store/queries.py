"""Pieces of queries that several services use."""

import json
from collections import defaultdict, namedtuple
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Dialect,
    Select,
    Text,
    TypeDecorator,
    and_,
    bindparam,
    cast,
    select,
)
from sqlalchemy.orm import InstrumentedAttribute

from blazarlite.store.models import Allocation, Base, Binding, Lease, Reservation
from blazarlite.store.spec import read_spec

_decoded = lru_cache(maxsize=256)(json.loads)


class SharedJson(TypeDecorator[Any]):
    """Most allocations have one of a few sizes, so each is decoded once. Never change a value."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return value and _decoded(value)


def among(column: InstrumentedAttribute[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """`IN` with the numbers written out, as both databases cap a statement's parameters."""
    return column.in_(bindparam(None, sorted(ids), expanding=True, literal_execute=True))


def is_live(now: int) -> ColumnElement[bool]:
    """Allocations that have not ended. The first term is the one with an index."""
    return and_(
        Allocation.held_until > now,
        Allocation.end_at > now,
        Allocation.end_at > Allocation.start_at,
    )


class _Plain:
    """Reads a model's rows as tuples with its methods, much faster than the ORM maps them."""

    def __init__(self, model: type[Base], *children: str, without: Iterable[str] = ()) -> None:
        columns = [each for each in model.__table__.columns if each.key not in without]
        methods = {
            name: member
            for name, member in vars(model).items()
            if isinstance(member, FunctionType | property) and not name.startswith("_")
        }
        fields = namedtuple("fields", [*(each.key for each in columns), *children])  # type: ignore[misc]
        self.type: Any = type(model.__name__, (fields,), {**methods, "__slots__": ()})
        self.select = select(*columns)


_LEASE = _Plain(Lease, "reservations")
_RESERVATION = _Plain(Reservation, "spec", "allocations", "bindings", without=["spec"])
_ALLOCATION = _Plain(
    Allocation, without=["id", "whole", "pinned", "size", "host_size", "held_until", "revision"]
)
_BINDING = _Plain(Binding)


def read_only_leases(connection: Connection, ids: Select[int]) -> Iterator[Lease]:
    """The leases by id, with what their views need, in four queries however many there are."""
    of_leases = Reservation.lease_id.in_(ids)

    def by_reservation(plain: _Plain, order: InstrumentedAttribute[int]) -> dict[int, list[Any]]:
        # In the order of the indexes, which spares a sort.
        query = plain.select.join(Reservation).where(of_leases)
        query = query.order_by(Reservation.lease_id, Reservation.id, order)
        owned = defaultdict(list)
        for record in map(plain.type._make, connection.execute(query).all()):
            owned[record.reservation_id].append(record)
        return owned

    allocations = by_reservation(_ALLOCATION, Allocation.id)
    bindings = by_reservation(_BINDING, Binding.host_id)
    reservations, spec_of = defaultdict(list), cache(read_spec)
    query = _RESERVATION.select.add_columns(cast(Reservation.spec, Text)).where(of_leases)
    for own_id, *fields, spec in connection.execute(query.order_by(Reservation.position)).all():
        owned = allocations.pop(own_id, ()), bindings.pop(own_id, ())
        record = _RESERVATION.type(own_id, *fields, spec_of(spec), *owned)
        reservations[record.lease_id].append(record)
    for row in connection.execute(_LEASE.select.where(Lease.id.in_(ids)).order_by(Lease.id)).all():
        yield _LEASE.type(*row, reservations.pop(row.id, ()))

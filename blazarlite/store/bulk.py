"""Writing leases, allocations and history in few statements, without the ORM's work on each."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import JSON, Connection, bindparam, null, update

from blazarlite.model.rates import WAS_FREE, Prices
from blazarlite.model.spec import write_spec
from blazarlite.store.models import Allocation, Base, Lease, Reservation, among


class AllocationRow(NamedTuple):
    """The columns of an allocation."""

    id: int
    reservation_id: int | None
    host_id: int
    whole: bool
    host_size: Mapping[str, int] | None
    size: Mapping[str, int]
    revision: int
    kind: str
    start_at: int
    end_at: int
    held_until: int
    slots: int
    pinned: bool
    preemptible: bool
    prices: Prices


_CHANGING = AllocationRow._fields[5:]
_UPDATE = update(Allocation)
_UPDATE_ONE = _UPDATE.where(Allocation.id == bindparam("chosen"))
_EMPTY = _UPDATE.values(slots=0, end_at=Allocation.start_at, held_until=Allocation.start_at)
_EMPTY_AND_FREE = _EMPTY.values(prices=null())
_WORTH_A_STATEMENT = 20


def insert_leases(connection: Connection, leases: Sequence[Lease]) -> None:
    """Store new leases with their reservations, and give them their ids.

    They join no session, so a later change to them is not stored.
    """
    _insert(connection, Lease, leases)
    for lease in leases:
        for reservation in lease.reservations:
            reservation.lease_id = lease.id
    _insert(connection, Reservation, [row for lease in leases for row in lease.reservations])


def insert_allocations(connection: Connection, rows: Sequence[AllocationRow]) -> None:
    insert_rows(connection, Allocation, AllocationRow._fields, rows)


def insert_rows(
    connection: Connection,
    model: type[Base],
    names: tuple[str, ...],
    rows: Sequence[Sequence[Any]],
    returning: str = "",
) -> Any:
    """Insert rows of plain values, given in the order of their columns' `names`."""
    columns, table = ", ".join(names), model.__tablename__
    insert = f"INSERT INTO {table} ({columns})"
    if connection.dialect.name == "postgresql":
        # As one parameter, since its driver spends longer on each than the server does.
        records = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s::json)"
        return connection.exec_driver_sql(f"{insert} {source} {returning}", (records,))
    by_column: list[Sequence[Any]] = list(zip(*rows, strict=True))
    for position in _json_columns(model, names):
        # Rows share such values, so each is written as text only once.
        distinct = {id(value): value for value in by_column[position]}
        text = {
            key: None if value is None else json.dumps(value) for key, value in distinct.items()
        }
        by_column[position] = [text[id(value)] for value in by_column[position]]
    statement, values = (
        f"{insert} VALUES ({', '.join('?' * len(names))})",
        list(zip(*by_column, strict=True)),
    )
    if not returning:
        return connection.exec_driver_sql(statement, values)
    return [connection.exec_driver_sql(f"{statement} {returning}", row).one() for row in values]


def update_allocations(connection: Connection, rows: Sequence[AllocationRow]) -> None:
    """Store changed allocations. Those that are emptied or change alike share a statement."""
    empty = [row for row in rows if not row.slots and row.prices != WAS_FREE]
    for is_free, statement in ((False, _EMPTY), (True, _EMPTY_AND_FREE)):
        if emptied := [row.id for row in empty if is_free == (not row.prices)]:
            connection.execute(
                statement.where(among(Allocation.id, emptied)), {"revision": rows[0].revision}
            )
    alike = defaultdict(list)
    for row in (row for row in rows if row.slots or row.prices == WAS_FREE):
        alike[*row.size.items(), row[6:-1], str(row.prices)].append(row)
    singly = []
    for group in alike.values():
        values = dict(zip(_CHANGING, group[0][5:], strict=True))
        if len(group) < _WORTH_A_STATEMENT:
            singly += [values | {"chosen": row.id} for row in group]
        else:
            connection.execute(
                _UPDATE.where(among(Allocation.id, (row.id for row in group))), values
            )
    if singly:
        connection.execute(_UPDATE_ONE, singly)


def _insert(connection: Connection, model: type[Base], rows: Iterable[Any]) -> None:
    by_uuid, names, values = {row.uuid: row for row in rows}, _names_but_id(model), []
    for row in by_uuid.values():
        fields = vars(row) | ({"spec": write_spec(row.spec)} if "spec" in names else {})
        values.append(list(map(fields.get, names)))
    for own_id, uuid in insert_rows(connection, model, names, values, "RETURNING id, uuid"):
        by_uuid[uuid].id = own_id


@cache
def _names_but_id(model: type[Base]) -> tuple[str, ...]:
    return tuple(column.key for column in model.__table__.columns if column.key != "id")


@cache
def _json_columns(model: type[Base], names: tuple[str, ...]) -> list[int]:
    columns = model.__table__.columns
    return [at for at, name in enumerate(names) if isinstance(columns[name].type, JSON)]

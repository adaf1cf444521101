"""Pieces of queries that several services use."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, and_, bindparam
from sqlalchemy.orm import InstrumentedAttribute

from blazarlite.store.models import Allocation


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

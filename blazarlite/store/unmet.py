"""Storing and finding the wishes that got no room."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from blazarlite.model.unmet import Unmet, Wish
from blazarlite.store.models import UnmetWish, among

KEPT_FOR_A_PROJECT = 10_000

_COLUMNS = [UnmetWish.__table__.c[name] for name in Unmet._fields]
_OVERLAPS = (UnmetWish.end_at > bindparam("start")) & (UnmetWish.start_at < bindparam("end"))
_EARLIER_TRIES = select(UnmetWish.id, *_COLUMNS).where(
    UnmetWish.kind == bindparam("kind"), _OVERLAPS
)
_REPLACE = update(UnmetWish).where(UnmetWish.id == bindparam("own_id"))


def add_wishes(connection: Connection, wishes: Sequence[Unmet], may_be_repeats: bool) -> None:
    """Store wishes, and drop the oldest of any project that then has too many."""
    for wish in wishes:
        same = {"kind": wish.kind, "start": wish.start_at, "end": wish.end_at}
        if may_be_repeats and (rows := connection.execute(_EARLIER_TRIES, same).all()):
            _merge(connection, wish, {row.id: Unmet._make(row[1:]) for row in rows})
        else:
            connection.execute(insert(UnmetWish), wish._asdict())
    for project_id in {wish.project_id for wish in wishes}:
        theirs = UnmetWish.project_id == project_id
        newest_first = select(UnmetWish.id).where(theirs).order_by(UnmetWish.id.desc())
        if last := connection.scalar(newest_first.offset(KEPT_FOR_A_PROJECT).limit(1)):
            connection.execute(delete(UnmetWish).where(theirs, UnmetWish.id <= last))


def _merge(connection: Connection, wish: Unmet, tries: Mapping[int, Unmet]) -> None:
    """Count a wish once with the earlier tries that it overlaps, which are given by their ids."""
    kept_id = max(tries, key=lambda own_id: tries[own_id].weight)
    if wish.weight > tries[kept_id].weight and (others := tries.keys() - {kept_id}):
        connection.execute(delete(UnmetWish).where(among(UnmetWish.id, others)))
    connection.execute(_REPLACE, tries[kept_id].repeated(wish)._asdict() | {"own_id": kept_id})


def met_by(connection: Connection, bookings: Sequence[Wish]) -> dict[Wish, int]:
    """Pair bookings with the ids of the stored wishes that they meet, one to one."""
    kinds = select(UnmetWish.kind).where(UnmetWish.kind.in_({wish.kind for wish in bookings}))
    known = set(connection.scalars(kinds.distinct()))
    met: dict[Wish, int] = {}
    for booked in (wish for wish in bookings if wish.kind in known):
        near = select(UnmetWish.id, *_COLUMNS).where(
            UnmetWish.kind == booked.kind,
            UnmetWish.start_at < booked.end_at,
            (UnmetWish.end_at > booked.start_at) | (UnmetWish.offered_at >= booked.start_at),
        )
        for row in connection.execute(near.order_by(UnmetWish.start_at.desc())).all():
            if row.id not in met.values() and Unmet._make(row[1:]).is_met_by(booked):
                met[booked] = row.id
                break
    return met


def forget_met(connection: Connection, met: Iterable[tuple[Wish, int]]) -> None:
    """Delete wishes that were met, unless they have been refused again since."""
    chosen = (UnmetWish.id == bindparam("own_id"), UnmetWish.revision <= bindparam("booked"))
    rows = [{"own_id": own_id, "booked": booked.revision} for booked, own_id in met]
    connection.execute(delete(UnmetWish).where(*chosen), rows)


def wishes_within(connection: Connection, start: int, end: int) -> Iterator[Unmet]:
    rows = connection.execute(select(*_COLUMNS).where(_OVERLAPS), {"start": start, "end": end})
    return map(Unmet._make, rows)

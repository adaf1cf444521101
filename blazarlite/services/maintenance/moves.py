"""Shifting a reservation's slots off a host, with both sides held until someone decides."""

from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from blazarlite.context import Context
from blazarlite.dates import stamp_text
from blazarlite.errors import InvalidInput, InvalidStatus, NotFound
from blazarlite.model.booking import Booking, MoveStatus
from blazarlite.model.caller import Caller
from blazarlite.model.holding import Kind
from blazarlite.model.limits import one_line
from blazarlite.model.requests import MoveQuery, NewMove
from blazarlite.planner.goals import Agenda, Goal, Plan, Request
from blazarlite.scheduling import queue
from blazarlite.scheduling.apply import apply, schedule_now
from blazarlite.scheduling.policy.moves import confirm, lapse, move_goal, revert
from blazarlite.scheduling.reading import bookings_of, stored_moves
from blazarlite.scheduling.schedule import Operation, schedule
from blazarlite.scheduling.writing import write_transaction
from blazarlite.store.models import Lease, Move, Reservation
from blazarlite.store.transaction import Reading, Writing
from blazarlite.views import View

_MOVES = select(Move, Reservation).join(Reservation).options(joinedload(Reservation.lease))


def create_move(context: Context, caller: Caller, request: NewMove, dry_run: bool) -> View:
    return schedule(_Open(context, caller, request), dry_run)


def close_move(context: Context, caller: Caller, move_id: str, wanted: MoveStatus) -> View:
    """Confirm a move or revert it."""
    with write_transaction(context, by=caller) as tx:
        move, reservation = _find(tx, move_id)
        status, end_reason = _present_status(tx, move, reservation)
        if status == MoveStatus.OPEN:
            [booking] = bookings_of(tx, [reservation])
            close = confirm if wanted == MoveStatus.CONFIRMED else revert
            schedule_now(tx, [Goal(booking, close(booking))])
        elif status != wanted:
            raise InvalidStatus(f"The move has been {status}. {end_reason or ''}".strip())
        return _view(tx, move, reservation)


class _Open(Operation[View]):
    def __init__(self, context: Context, caller: Caller, request: NewMove) -> None:
        super().__init__(context, caller)
        self._request = request

    def agenda(self, tx: Writing) -> Agenda:
        source, target = self._request.from_host, self._request.to_host
        booking = _movable(tx, self._request.reservation_id)
        _require_hosts(tx, source, target, booking)
        self._id = booking.id
        return Agenda([Request([move_goal(booking, str(uuid4()), source, target)])])

    def finish(self, tx: Writing, plan: Plan) -> View:
        apply(tx, plan)
        # If it was waiting for a failed source, healing now confirms the move.
        queue.serve_first(tx, [self._id])
        return _view(tx, stored_moves(tx, [self._id])[-1], tx.reservations[self._id])


def get_move(context: Context, move_id: str) -> View:
    with context.database.read() as tx:
        return _view(tx, *_find(tx, move_id))


def list_moves(context: Context, query: MoveQuery) -> list[View]:
    chosen = _MOVES.order_by(Move.id)
    if query.reservation_id:
        chosen = chosen.where(Reservation.uuid == query.reservation_id.lower())
    if query.status:
        chosen = chosen.where(Move.status.in_([query.status, MoveStatus.OPEN]))
    with context.database.read() as tx:
        views = [_view(tx, *row) for row in tx.session.execute(chosen).all()]
    return [view for view in views if query.status in (None, view["status"])]


def _find(tx: Reading, move_id: str) -> tuple[Move, Reservation]:
    move_id = one_line(move_id, longest=64)
    found = tx.session.execute(_MOVES.where(Move.uuid == move_id.lower())).first()
    if found is None:
        raise NotFound(f"There is no move {move_id}.")
    return found[0], found[1]


def _movable(tx: Writing, uuid: str) -> Booking:
    chosen = select(Reservation).join(Lease).where(Lease.deleted_at.is_(None))
    reservation = tx.session.scalar(chosen.where(Reservation.uuid == uuid.lower()))
    if reservation is None:
        raise NotFound(f"There is no reservation {uuid}.")
    [booking] = bookings_of(tx, [reservation])
    if booking.is_over:
        raise InvalidStatus("The lease has ended.")
    if move := booking.open_move:
        raise InvalidStatus(f"The reservation has an open move, {move.uuid}; close that first.")
    return booking


def _require_hosts(tx: Reading, source: int, target: int | None, booking: Booking) -> None:
    for name, host_id in (("from_host", source), ("to_host", target)):
        host = tx.fleet.hosts.get(host_id or 0)
        if host_id is not None and (host is None or host.deleted):
            raise InvalidInput(f"{name}: there is no host {host_id}")
    if source == target:
        raise InvalidInput("to_host: must differ from from_host")
    if source not in booking.slots_ahead:
        raise InvalidStatus(f"from_host: the reservation holds nothing on {_name(tx, source)}.")


def _present_status(tx: Reading, move: Move, reservation: Reservation) -> tuple[str, str | None]:
    """The status and its reason by the clock, whether or not that has been recorded yet."""
    if move.status != MoveStatus.OPEN:
        return move.status, move.end_reason
    live = reservation.holding.live(reservation.own_time(tx.now))
    has_target = any(span.kind == Kind.MOVE for span in live)
    return (MoveStatus.OPEN, None) if has_target else lapse(reservation.lease.is_over(tx.now))


def _name(tx: Reading, host_id: int) -> str:
    return tx.fleet.hosts[host_id].name


def _view(tx: Reading, move: Move, reservation: Reservation) -> View:
    status, end_reason = _present_status(tx, move, reservation)
    return {
        "id": move.uuid,
        "status": status,
        "status_reason": end_reason,
        "reservation_id": reservation.uuid,
        "lease_id": reservation.lease.uuid,
        "from_host": str(move.from_host_id),
        "to_host": str(move.to_host_id),
        "from_host_name": _name(tx, move.from_host_id),
        "to_host_name": _name(tx, move.to_host_id),
        "slots": move.slots,
        "created_at": stamp_text(move.created_at),
        "updated_at": stamp_text(move.updated_at),
    }

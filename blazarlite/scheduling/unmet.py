"""Recording demand that got no room, from which an operator sees what to buy.

A request only leaves a note in its process's buffer, so that a refusal takes no lock and a
booking no query. The notes are written later, in batches.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from blazarlite.context import Context
from blazarlite.dates import parse_when
from blazarlite.errors import NotEnoughHostsAvailable, QuotaExceeded
from blazarlite.model import filters
from blazarlite.model.booking import Booking
from blazarlite.model.limits import one_line
from blazarlite.model.resources import TENANCY
from blazarlite.model.spec import Spec, filter_of
from blazarlite.model.unmet import Unmet, Wish, kind_of
from blazarlite.planner.demand import constraints_of, demand_of
from blazarlite.planner.explanation import explain
from blazarlite.planner.fleet import ABSENT, Fleet
from blazarlite.planner.goals import Agenda, Goal, Plan, Refusal
from blazarlite.planner.quotas.check import exceeded
from blazarlite.planner.quotas.shares import SHARE
from blazarlite.scheduling.hints import equalities
from blazarlite.scheduling.reading import bookings_of
from blazarlite.store.models import Lease
from blazarlite.store.transaction import Writing
from blazarlite.store.unmet import add_wishes, forget_met, met_by

MOST_BUFFERED = 10_000
"""Of refusals, and of bookings. More are dropped, as while the database is away."""
_WRITTEN_AT_ONCE = 100
_BOOKING_KEPT_SECONDS = 30
"""The refusal that a booking meets may still be in another process's buffer."""
_MOST_RESOURCES, _MOST_MODELS, _LONGEST_MODEL = 12, 4, 40


@contextmanager
def noting_refusals(context: Context, fleet: Fleet, agenda: Agenda, plan: Plan) -> Iterator[None]:
    """Note the plan's refusals if the block answers with one, and else those that are skipped."""
    try:
        yield
    except (NotEnoughHostsAvailable, QuotaExceeded) as error:
        figures = error.details.get("explanation")
        offered = (
            isinstance(figures, dict) and len(plan.refusals) == 1 and figures["earliest_start"]
        )
        offered_at = parse_when(offered).resolve(0) if offered else 0
        for position, refusal in plan.refusals.items():
            _note(context, fleet, plan, agenda.requests[position].goals, refusal, offered_at)
        raise
    for position, refusal in plan.refusals.items():
        if agenda.requests[position].may_skip:
            _note(context, fleet, plan, agenda.requests[position].goals, refusal, 0)


def note_bookings(context: Context, agenda: Agenda, plan: Plan) -> None:
    """Note what was booked, as it may meet an earlier wish. So does a lease that now waits."""
    for position, request in enumerate(agenda.requests):
        is_skipped = request.may_skip and position in plan.refusals
        has_room = len(context.bookings) < MOST_BUFFERED
        if has_room and not is_skipped and (wish := _wish(request.goals, plan.based_on)):
            context.bookings.add(wish, plan.now)


def record_never_granted(tx: Writing, lease: Lease) -> None:
    """Store the wish of a lease that has stopped waiting, in the transaction that ends it."""
    bookings = bookings_of(tx, lease.reservations)
    why = explain(
        tx.fleet, tx.usage, [demand_of(b.spec, b.start, b.end, b.project_id) for b in bookings]
    )
    limiting = why.limiting if why.available < why.requested else "quota"
    # One that was cut short before it lost its place wanted all of its time.
    end = max(lease.end_at, lease.uncut_end_at or 0)
    wish = Wish(_kind(bookings), lease.start_at, end, lease.queued_revision)
    seconds = _seconds(tx.fleet, [replace(booking, end=end) for booking in bookings], 0)
    unmet = _unmet(tx.fleet, wish, bookings[why.index], limiting, seconds)
    if not tx.is_rehearsal:
        add_wishes(tx.session.connection(), [unmet], may_be_repeats=False)


def write_notes(context: Context) -> None:
    """Store this process's refusals, and drop the wishes that its bookings have met."""
    for _ in range(0, len(context.refusals), _WRITTEN_AT_ONCE):
        with context.refusals.batch(_WRITTEN_AT_ONCE) as refused:
            if refused:
                with context.database.write(despite_clock=True) as tx:
                    add_wishes(tx.session.connection(), [*refused.values()], may_be_repeats=True)
    # Each once, as those that are kept go to the back.
    for left in range(len(context.bookings), 0, -_WRITTEN_AT_ONCE):
        with context.bookings.batch(min(left, _WRITTEN_AT_ONCE)) as booked:
            with context.database.read() as glance:
                now, met = glance.now, met_by(glance.session.connection(), list(booked))
            if met:
                with context.database.write(despite_clock=True) as tx:
                    forget_met(tx.session.connection(), met.items())
        for wish, booked_at in booked.items():
            if wish not in met and 0 <= now - booked_at < _BOOKING_KEPT_SECONDS:
                context.bookings.add(wish, booked_at)


def _note(
    context: Context,
    fleet: Fleet,
    plan: Plan,
    goals: Sequence[Goal],
    refusal: Refusal,
    offered: int,
) -> None:
    if len(context.refusals) >= MOST_BUFFERED or not (wish := _wish(goals, plan.based_on)):
        return
    if refusal.limiting:
        limiting, short = refusal.limiting, goals[0].keep
    elif refusal.error:
        # Of a quota's limits, only a share would grow with more hosts.
        limit, _ = exceeded(refusal.error)
        if limit != SHARE:
            return
        limiting, short = SHARE, goals[0].keep
    else:
        why = explain(fleet, refusal.usage, refusal.demands)
        limiting, short = why.limiting, refusal.goals[why.index].keep
    wanted = _seconds(fleet, [goal.keep for goal in goals], plan.now)
    held = _seconds(fleet, [goal.current for goal in goals if goal.current.id], plan.now)
    if more := wanted - held:
        unmet = _unmet(fleet, wish, short, limiting, more)._replace(offered_at=offered)
        context.refusals.add(wish[:3], unmet)


def _wish(goals: Sequence[Goal], revision: int) -> Wish | None:
    """Say what a new lease or a change asks for. An extension asks only for the added time."""
    old, new = goals[0].current, goals[0].keep
    start = max(new.start, new.now)
    if old.id and old.start == new.start and all(g.current.spec == g.keep.spec for g in goals):
        start = max(start, old.end)
    if start >= new.end:
        return None
    return Wish(_kind([goal.keep for goal in goals]), start, new.end, revision)


def _kind(bookings: Sequence[Booking]) -> str:
    first = bookings[0]
    return kind_of(first.project_id, first.user_id, (booking.spec for booking in bookings))


def _unmet(fleet: Fleet, wish: Wish, short: Booking, limiting: str, seconds: Counter[str]) -> Unmet:
    # A request may name any number of resources that no host has.
    names = sorted(seconds, key=lambda name: name not in fleet.resources)[:_MOST_RESOURCES]
    kept = {name: seconds[name] for name in names}
    return Unmet(*wish, short.project_id, 0, limiting, _gpu_model(fleet, short.spec), kept)


def _seconds(fleet: Fleet, bookings: Sequence[Booking], now: int) -> Counter[str]:
    """Add up the least that would do, by resource, over the time that is left."""
    seconds = Counter[str]()
    for booking in bookings:
        length = max(0, booking.end - max(booking.start, now))
        for name, count in _slot_size(fleet, booking.spec).items():
            seconds[name] += count * booking.required * length
    return +seconds


def _slot_size(fleet: Fleet, spec: Spec) -> dict[str, int]:
    """What a slot counts for. A whole host has what every host has that would do."""
    if not spec.whole:
        return spec.size
    matching = constraints_of(demand_of(spec, 0, 0), fleet).matching
    hosts = matching & (fleet.physical(TENANCY) > 0)
    names = fleet.resources if hosts.any() else ()
    return {name: int(fleet.physical(name)[hosts].min()) for name in names} | {TENANCY: 1}


def _gpu_model(fleet: Fleet, spec: Spec) -> str | None:
    """Name the models that a filter asks for, whether or not the fleet has them."""
    term = filter_of(spec)
    if filters.GPU_MODEL not in filters.keys_of(term):
        return None
    named = (asked.values for asked in equalities(term) if asked.key == filters.GPU_MODEL)
    models = {str(value).removesuffix(".0") for values in named for value in values}
    if not models:
        column = fleet.column(filters.GPU_MODEL)
        codes = set(column.codes[fleet.matching(term)].tolist()) - {ABSENT}
        models = {column.values[code] for code in codes}
    shown = [one_line(model, _LONGEST_MODEL) for model in sorted(models)[:_MOST_MODELS]]
    return " or ".join(shown + ["others"] * (len(models) > _MOST_MODELS)) or None

"""The fields by which a lease waits for room, or starts sooner."""

from collections.abc import Iterable, Sequence

from blazarlite.context import Context
from blazarlite.errors import InvalidInput, InvalidStatus
from blazarlite.model.requests import NewLease, Sooner
from blazarlite.model.spec import Spec
from blazarlite.planner.goals import Goal
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.scheduling.policy.waiting import refusal_if_never_fits
from blazarlite.scheduling.refusals import error_for
from blazarlite.store.models import Lease
from blazarlite.store.transaction import Writing

_PROOF_SECONDS = 0.3
_NEEDS_SOONER = "notice_minutes: goes only with sooner"


def require_sensible(request: NewLease, specs: Iterable[Spec], start: int, now: int) -> None:
    """Refuse a new lease's bad combinations before any search, whose refusal would hide them."""
    if request.sooner:
        require_movable(specs)
        _not_before(request, start, now)
    elif request.notice_minutes:
        raise InvalidInput(_NEEDS_SOONER)


def set_sooner(tx: Writing, lease: Lease, request: Sooner) -> bool:
    """Store whether and how much sooner the lease may start. True if that has changed."""
    before = (lease.sooner, lease.not_before, lease.notice_minutes)
    sooner = lease.sooner if request.sooner is None else request.sooner
    not_before, notice = lease.not_before, request.notice_minutes
    is_new_bound = request.not_before and not (not_before and request.not_before.means(not_before))
    if request.not_before and is_new_bound:
        if not sooner:
            raise InvalidInput("not_before: goes only with sooner, or with start_date earliest")
        _require_ahead(lease, tx.now)
        not_before = _not_before(request, lease.start_at, tx.now)
    if notice == lease.notice_minutes:
        notice = None
    if notice and not sooner:
        raise InvalidInput(_NEEDS_SOONER)
    notice = lease.notice_minutes if notice is None else notice
    after = (True, not_before, notice) if sooner else (False, None, 0)
    if after != before and sooner:
        _require_ahead(lease, tx.now)
    lease.sooner, lease.not_before, lease.notice_minutes = after
    return after != before


def require_movable(specs: Iterable[Spec]) -> None:
    if any(spec.pinned for spec in specs):
        raise InvalidInput("sooner: does not go with pinned, as an earlier start may be elsewhere")


def require_possible(
    context: Context, tx: Writing, quota: QuotaCheck, goals: Sequence[Goal]
) -> None:
    """Refuse to let a lease wait for more than the fleet, or its project's share, has at all."""
    if refusal := refusal_if_never_fits(quota, goals, context.budget(_PROOF_SECONDS)):
        raise error_for(context, tx, refusal)


def join_queue(tx: Writing, lease: Lease) -> None:
    """Have the queue look at a lease whose wish is new, or has changed."""
    if lease.id:
        tx.woken.add(lease.reservations[0].id)


def _require_ahead(lease: Lease, now: int) -> None:
    if lease.id and not lease.is_unstarted(now):
        raise InvalidStatus("sooner: the lease has started, or is over.")


def _not_before(request: Sooner, start: int, now: int) -> int | None:
    """Resolve the first start that `sooner` may take. One that has passed means now."""
    if request.not_before is None:
        return None
    not_before = max(now, request.not_before.resolve(now))
    if not_before > max(start, now):
        raise InvalidInput("not_before: must not be after start_date")
    return min(not_before, start)

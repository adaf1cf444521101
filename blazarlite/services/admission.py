"""Finding room for a request: as things stand under the lock, or else by a search outside it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import select

from blazarlite.config import seconds
from blazarlite.errors import InvalidInput
from blazarlite.planner.arrays import Slots
from blazarlite.planner.budget import Budget
from blazarlite.planner.demand import Demand
from blazarlite.planner.movables import Movables
from blazarlite.planner.placement import place
from blazarlite.planner.plan import Rearrangement, confirm
from blazarlite.planner.rearrange import rearrange
from blazarlite.planner.solver import NoSolution
from blazarlite.planner.untangle import untangle
from blazarlite.planner.usage import Usage
from blazarlite.services.context import Context
from blazarlite.services.demands import demand_of, present_demand, with_tagged_hosts
from blazarlite.services.healing import unfinished
from blazarlite.services.holding import hold, usage_without
from blazarlite.services.ledger import changing
from blazarlite.services.limits import MAX_LEASE_HOSTS
from blazarlite.store.models import Lease, Reservation
from blazarlite.store.queries import among
from blazarlite.store.transaction import Writing

Result = TypeVar("Result")


@dataclass(frozen=True)
class Request:
    demands: Sequence[Demand]
    own: Sequence[Reservation] = ()
    """The reservations that the demands replace."""
    may_move_others: bool = True
    extends_from: int | None = None
    """The present end, if the request is for a later one."""


Admit = Callable[[Request], list[Slots]]


class NoRoom(Exception):
    """The request does not fit the ledger as it was when the transaction was given up."""

    def __init__(self, request: Request, tx: Writing, usage: Usage) -> None:
        self.request = replace(request, own=())
        self.fleet, self.usage, self.now = tx.fleet, usage, tx.now
        self.revision = tx.head.revision
        self.proven = False


def with_room(
    context: Context,
    attempt: Callable[[Writing, Admit], Result],
    dry_run: bool = False,
    budget: Budget | None = None,
) -> Result:
    """Run a transaction that admits one request, and again after each plan to make room for it."""
    plan = None
    while True:
        try:
            with changing(context, dry_run) as tx:
                return attempt(tx, partial(_admit, context, tx, plan))
        except NoRoom as refusal:
            if plan and budget and not budget.left():
                raise
            budget = budget or context.budget()
            outcome = _search(context, refusal, budget)
            if isinstance(outcome, NoSolution):
                refusal.proven = outcome is NoSolution.IMPOSSIBLE
                raise
            plan = outcome


def _admit(
    context: Context, tx: Writing, plan: Rearrangement | None, request: Request
) -> list[Slots]:
    usage = usage_without(tx, *request.own)
    placed = place(tx.fleet, usage, request.demands) or (
        plan and _apply(context, tx, plan, request)
    )
    if not placed:
        raise NoRoom(request, tx, usage)
    if sum(map(len, placed)) > MAX_LEASE_HOSTS:
        raise InvalidInput(
            f"reservations: would hold more than {MAX_LEASE_HOSTS} hosts between them"
        )
    return placed


def _apply(
    context: Context, tx: Writing, plan: Rearrangement, request: Request
) -> list[Slots] | None:
    """Make the plan's moves, unless anything has happened that it did not reckon with."""
    movers = unfinished(tx, among(Reservation.id, plan.moves))
    if len(movers) < len(plan.moves):
        return None
    for mover in movers:
        count = sum(mover.held(tx.now).values())
        as_it_is = replace(present_demand(tx, mover), minimum=count, maximum=count)
        is_frozen = mover.spec.pinned or as_it_is.start <= _frozen_until(context, tx.now)
        if is_frozen or as_it_is != plan.moves[mover.id].demand:
            return None
    placed = confirm(tx.fleet, usage_without(tx, *request.own, *movers), request.demands, plan)
    if placed:
        for mover in movers:
            hold(tx, mover, plan.moves[mover.id].slots)
    return placed


def _search(context: Context, refusal: NoRoom, budget: Budget) -> Rearrangement | NoSolution:
    fleet, usage, demands = refusal.fleet, refusal.usage, refusal.request.demands
    if not refusal.request.may_move_others:
        return untangle(fleet, usage, demands, budget)
    movables = Movables(usage, _frozen_until(context, refusal.now), partial(_describe, context))
    return rearrange(fleet, movables, demands, budget, context.settings.planner.rearrange)


def _describe(context: Context, reservation_ids: Collection[int]) -> dict[int, Demand]:
    chosen = (
        select(Reservation.id, Reservation.spec, Lease.project_id, Lease.start_at, Lease.end_at)
        .join(Lease)
        .where(among(Reservation.id, reservation_ids))
    )
    with context.database.read() as tx:
        return {
            own_id: with_tagged_hosts(tx, demand_of(spec, start, end), project_id, [own_id])
            for own_id, spec, project_id, start, end in tx.session.execute(chosen).all()
        }


def _frozen_until(context: Context, now: int) -> int:
    return now + seconds(context.settings.planner.freeze_minutes)

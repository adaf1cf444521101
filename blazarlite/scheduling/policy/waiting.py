"""What a lease wants that waits for room, or that would like to start sooner."""

from collections.abc import Sequence
from dataclasses import replace

from blazarlite.model.booking import Booking
from blazarlite.model.spec import Spec
from blazarlite.planner.demand import Demand, demand_of
from blazarlite.planner.goals import Goal, Refusal
from blazarlite.planner.openings import Openings
from blazarlite.planner.quotas.check import QuotaCheck
from blazarlite.planner.search.budget import Budget
from blazarlite.planner.search.solver import NoSolution
from blazarlite.planner.search.untangle import obstacle
from blazarlite.planner.usage import Usage
from blazarlite.scheduling.policy.updating import uncut_end_after


def start_goal(booking: Booking, start: int, may_rearrange: bool = False) -> Goal:
    """Want hosts from this start on, for as long as it is booked, and no fewer than it has."""
    keep = replace(booking, start=start, end=start + booking.end - booking.start, is_waiting=False)
    uncut_end = booking.uncut_end and booking.uncut_end + start - booking.start
    return Goal(
        booking,
        replace(keep, had=0, home={}, uncut_end=uncut_end),
        required=_least(booking),
        wanted=booking.spec.most_slots,
        may_relocate=True,
        may_fill=False,
        may_rearrange=may_rearrange,
        may_displace=may_rearrange,
    )


def waiting_goal(booking: Booking, spec: Spec, start: int, end: int) -> Goal:
    """Have a reservation go on waiting, for something else."""
    keep = replace(booking, spec=spec, start=start, end=end)
    keep = replace(keep, uncut_end=uncut_end_after(booking, spec, start, end))
    return Goal(booking, keep, may_fill=False)


def first_opening(
    usage: Usage, quota: QuotaCheck, bookings: Sequence[Booking], budget: Budget
) -> int | None:
    """Find the first start that a lease could have with nobody moved, if that gains it anything."""
    first = bookings[0]
    latest, length = first.start - (not first.is_waiting), first.end - first.start
    if first.first_start > latest or any(booking.has_move_target for booking in bookings):
        return None
    own = (span.id for booking in bookings for span in booking.live)
    until = first.end + first.spec.cleaning_seconds
    others = Usage.of(usage.without(own).within(first.first_start, until))
    demands = [
        replace(_demand(booking, first.first_start, length), minimum=_least(booking))
        for booking in bookings
    ]
    return Openings(others, quota.without_own(), demands, latest, budget).first()


def refusal_if_never_fits(
    quota: QuotaCheck, goals: Sequence[Goal], budget: Budget
) -> Refusal | None:
    """Refuse a lease that an idle fleet, or its project's whole share, would be too small for."""
    kept = [goal.keep for goal in goals]
    demands = [_demand(booking, booking.start, booking.end - booking.start) for booking in kept]
    if obstacle(quota.fleet.at_its_best, Usage(), demands, budget) is NoSolution.IMPOSSIBLE:
        return Refusal(None, demands, Usage(), proven=True, goals=goals)
    over_quota = quota.over_even_when_idle(demands)
    return Refusal(over_quota) if over_quota else None


def _least(booking: Booking) -> int:
    return max(booking.required, *booking.counts)


def _demand(booking: Booking, start: int, length: int) -> Demand:
    return demand_of(booking.spec, start, start + length, booking.project_id)

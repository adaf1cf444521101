"""What growing a running reservation's slots in place must reckon with."""

from collections.abc import Sequence
from itertools import pairwise

from blazarlite.errors import NotEnoughHostsAvailable
from blazarlite.model.booking import Booking
from blazarlite.model.resources import footprint
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.goals import Goal, Refusal
from blazarlite.planner.usage import IMMOVABLE, Hold


def growth_obstacle(fleet: Fleet, booking: Booking) -> Refusal | None:
    """Find a host of the reservation on which no free room would let its slots grow."""
    for host in (fleet.hosts[span.host] for span in booking.live):
        size = booking.spec.size
        if short := next((name for name in size if size[name] > host.size.get(name, 0)), None):
            cause = f"has only {host.size.get(short, 0)} {short} in all"
        elif not fleet.usable[host.id]:
            cause = "takes nothing new at present"
        else:
            continue
        error = NotEnoughHostsAvailable(
            f"Not enough hosts available: reservations[{booking.position}] cannot grow on"
            f" {host.name}, which {cause}, and running work is never moved."
        )
        return Refusal(error, limiting=short or "usable")
    return None


def steady_windows(bookings: Sequence[Booking]) -> list[tuple[int, int]]:
    """Cut the reservations' remaining time wherever the slots of one of them change."""
    edges = {
        edge
        for booking in bookings
        for span in booking.live
        for edge in (max(span.start, booking.moment), span.end)
    }
    return list(pairwise(sorted(edges)))


def holds_around(goals: Sequence[Goal], start: int, end: int) -> list[Hold]:
    """List what growing reservations hold outside a window, so that nobody is moved into it.

    Before it they have grown already, and after it they have yet to.
    """
    holds = []
    for goal in goals:
        old, new = goal.current.spec.size, goal.keep.spec.size
        least = {name: min(count, old.get(name, 0)) for name, count in new.items()}
        for span in goal.keep.live:
            parts = (span.start, min(span.end, start), new), (max(span.start, end), span.end, least)
            holds += [
                Hold(0, IMMOVABLE, span.host, since, until, span.slots, footprint(size, False))
                for since, until, size in parts
                if since < until
            ]
    return holds

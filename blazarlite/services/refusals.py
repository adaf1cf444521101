"""A refusal in words and figures. It shows nothing of other projects but that room is taken."""

from collections.abc import Iterator

from blazarlite.dates import date_text, stamp_text
from blazarlite.errors import NotEnoughHostsAvailable
from blazarlite.planner import filters
from blazarlite.planner.demand import Demand
from blazarlite.planner.earliest import Starts, latest_end
from blazarlite.planner.explanation import Explanation, explain
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.resources import TENANCY
from blazarlite.services.admission import NoRoom
from blazarlite.services.context import Context
from blazarlite.services.limits import MAX_AHEAD_SECONDS, one_line

_ADVICE_SECONDS = 0.3
"""For the search among several reservations' starts, which one reservation does not need."""


def refusal_for(context: Context, refusal: NoRoom) -> NotEnoughHostsAvailable:
    fleet, usage, demands = refusal.fleet, refusal.usage, refusal.request.demands
    why = explain(fleet, usage, demands)
    demand, budget = demands[why.index], context.budget(_ADVICE_SECONDS)
    words = [
        f"Not enough hosts available: {_shortage(why, demand)}, as {_cause(why, demand, fleet)}."
    ]
    figures: dict[str, object] = {
        "reservation": why.index,
        "requested": why.requested,
        "available": why.available,
        "limiting": why.limiting,
        "short_by": why.short_by,
        "stages": [{"stage": name, "hosts_left": left} for name, left in why.stages.items()],
        "earliest_start": None,
        "proven": refusal.proven,
    }
    if not demand.anchored:
        latest = refusal.now + MAX_AHEAD_SECONDS - (demand.end - demand.start)
        start = Starts(fleet, usage, demands, budget).first(demand.start + 1, latest)
        figures["earliest_start"] = start and date_text(start)
        words.append(
            f"The same lease fits from {stamp_text(start)} UTC."
            if start
            else "No later start fits either."
        )
    if refusal.request.extends_from:
        end = latest_end(fleet, usage, demands, refusal.request.extends_from, budget)
        figures["latest_end"] = end and date_text(end)
        if end:
            words.append(f"It can last until {stamp_text(end)} UTC.")
    if not refusal.proven:
        words.append("Moving other bookings might make room, but that search was not completed.")
    return NotEnoughHostsAvailable(" ".join(words), explanation=figures)


def _shortage(why: Explanation, demand: Demand) -> str:
    wanted = _count(why.requested, "whole host" if demand.whole else "instance")
    fitting = {0: "none fits", 1: "only 1 fits"}.get(why.available, f"only {why.available} fit")
    beside = " beside the lease's other reservations" if why.fits_alone else ""
    return f"reservations[{why.index}] needs {wanted} and {fitting}{beside}"


def _cause(why: Explanation, demand: Demand, fleet: Fleet) -> str:
    usable, of_the_kind = why.stages["usable"], why.stages["size"]
    if why.is_held_back:
        short = "" if why.limiting == TENANCY else f"{why.limiting} of the "
        return f"the {short}hosts on which it runs will be booked, and running work is never moved"
    unknown = list(_unknown_keys(demand, fleet))[:5]
    if unknown and why.limiting in ("properties", "spread_by", "pack_by"):
        return f"no host has the property {' or '.join(unknown)}"
    if why.limiting == "properties":
        return f"the filter leaves {why.stages['properties']} of {_count(usable, 'usable host')}"
    if why.limiting == "size":
        size = ", ".join(f"{count} {name}" for name, count in demand.size.items())
        return f"no matching host is large enough for one instance ({size})"
    if why.limiting == "spread_by":
        return f"too few values of {demand.spread_by} have a host with room"
    if why.limiting == "pack_by":
        return f"no one value of {demand.pack_by} has room for all"
    if why.limiting == "affinity":
        return (
            "no one host has room for all" if demand.affinity else "too few hosts have room for one"
        )
    if why.limiting == TENANCY:
        if usable < (why.requested if demand.whole else 1):
            return f"the fleet has {_count(usable, 'usable host')}"
        taken = of_the_kind - why.stages[TENANCY]
        how = "in use" if demand.whole else "full or booked whole"
        return f"{taken} of {_count(of_the_kind, 'matching host')} will be {how}"
    by = f" by {why.short_by}" if why.short_by else ""
    return f"free {why.limiting} on {_count(of_the_kind, 'matching host')} is short{by}"


def _unknown_keys(demand: Demand, fleet: Fleet) -> Iterator[str]:
    named = filters.keys_of(demand.filter) | {
        key for key in (demand.spread_by, demand.pack_by) if key
    }
    for key in sorted(named):
        if key in demand.hidden_keys or key not in fleet.keys:
            yield one_line(key, longest=80)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

"""Keeping a reservation's work on a host that it has lost, and going back there.

A host that looks down may be running all its work. So the slots that are lost there stay
allocated, as `Kind.KEPT`, beside their replacements. They are given up at the lease's end, when
the driver finds nothing in them, or when a person says so.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from blazarlite.model.booking import Booking, Chosen
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Diff, Holding, Kind, Slots, Span, diff
from blazarlite.model.host_fields import FailedBy
from blazarlite.planner.demand import Constraints, constraints_of, demand_of
from blazarlite.planner.goals import Goal
from blazarlite.scheduling.policy import Site


def keep_work(site: Site, booking: Booking, lost: Collection[int]) -> Booking:
    """Keep the reservation's slots on those of these lost hosts where its work may run."""
    failed_by = {host: site.fleet.hosts[host].failed_by for host in lost}
    if site.in_cloud:
        # A bind that has not succeeded may have opened a host that is now down.
        down = {host for host in lost if failed_by[host] & {FailedBy.HEALTH, FailedBy.OPERATOR}}
        booking = replace(booking, running=booking.running | (booking.opening & down))
    hosts = {
        host
        for host in booking.running.intersection(lost)
        # Only a cloud can tell what runs on a host. Elsewhere an admin's word is final.
        if site.in_cloud or FailedBy.OPERATOR not in failed_by[host]
    }
    return booking.convert(_present(booking, hosts, Kind.SLOT, Kind.MOVE), Kind.KEPT)


def keep_move_target(booking: Booking) -> Booking:
    """Drop the target of a move, but keep those of its slots to which work may have migrated."""
    kept = booking.convert(_present(booking, booking.running, Kind.MOVE), Kind.KEPT)
    return kept.release(lambda span: span.kind == Kind.MOVE)


def give_up_kept(booking: Booking, hosts: Collection[int]) -> Booking:
    """Have what is kept on these hosts released."""
    if not (freed := {host: count for host, count in booking.kept.items() if host in hosts}):
        return booking
    rest = booking.release(_present(booking, freed, Kind.KEPT)).after_giving_up(freed)
    return rest.with_event(EventKind.GAVE_UP, Diff(added={}, removed=freed))


def follow_work(site: Site, booking: Booking, work: Mapping[int, int]) -> Goal:
    """Give up the kept hosts that have no work, and go back to the others if that costs none.

    `work` counts the reservation's servers or pods by host.
    """
    own = Counter(booking.holding.slots(booking.moment, Kind.SLOT, Kind.MOVE))
    rest = give_up_kept(booking, [host for host in booking.kept if work.get(host, 0) <= own[host]])
    return Goal(booking, go_back(site, rest, idle=own - Counter(work)))


def follow_return(site: Site, booking: Booking) -> Booking:
    """Go back to kept hosts that have recovered, as far as the ledger alone shows that safe."""
    unbound = {host: count for host, count in booking.slots.items() if host not in booking.running}
    # A cloud may have opened a host before its bind was done, so there the driver is asked.
    after = go_back(site, booking, idle={} if site.in_cloud else unbound)
    back = {host: count for host, count in after.kept.items() if host in booking.returned}
    return after.with_event(EventKind.HOST_RETURNED, Diff(back, removed={})) if back else after


def go_back(site: Site, booking: Booking, idle: Slots, chosen: int | None = None) -> Booking:
    """Take up kept slots on healthy hosts again, in place of missing ones and idle replacements.

    A replacement that makes way is kept in its turn until a cloud has found it empty once more,
    since work may have landed there meanwhile. If a person has `chosen` the host to go back to,
    it is released at once. Where it cannot go back, the result is `booking` itself.
    """
    kept = {
        host: count
        for host, count in booking.kept.items()
        if site.fleet.hosts[host].can_carry_work and host not in booking.lacking
    }
    if not kept or booking.has_move_target:
        return booking
    if chosen and not booking.spec.is_grouped:
        kept = {chosen: kept[chosen]}
    change = diff(booking.slots, _slots_after(site, booking, kept, idle))
    if not change.added:
        return booking
    back = booking.convert(_present(booking, change.added, Kind.KEPT), Kind.SLOT, change.added)
    known = len(back.holding)
    back = back.convert(_present(booking, change.removed, Kind.SLOT), Kind.KEPT, change.removed)
    if chosen or not site.in_cloud:
        leaving = {id(span) for span in back.holding[known:] if span.kind == Kind.KEPT}
        back = back.release(lambda span: id(span) in leaving)
    # What was to follow was planned around other slots, so the queue books that anew.
    back = back.release(lambda span: span.start > booking.moment)
    back = replace(back, had=max(back.had, back.counts[0]), resources_changed=True)
    return back.with_event(EventKind.WENT_BACK, change)


def _present(booking: Booking, hosts: Collection[int], *kinds: Kind) -> Chosen:
    """Choose the spans of these kinds that are in force on these hosts."""
    moment = booking.moment
    return lambda span: span.host in hosts and span.kind in kinds and span.start <= moment


def _slots_after(site: Site, booking: Booking, kept: Slots, idle: Slots) -> Slots:
    """The slots that it would hold after going back to `kept` and freeing idle replacements."""
    spec, count = booking.spec, booking.counts[0]
    unreplaced = sum(booking.kept.values()) - _replacements(booking, booking.kept).total()
    before_loss = count + max(0, unreplaced)
    most = max(count, booking.wanted, min(before_loss, spec.most_slots))
    demand = replace(demand_of(spec, booking.moment, booking.end), held=kept)
    rules = constraints_of(demand, site.fleet)
    matching = {host: n for host, n in kept.items() if rules.matching[host] or booking.relabelled}
    spare = _replacements(booking, kept) & Counter(idle)
    return way_back(rules, booking.slots, spare, matching, most)


def way_back(rules: Constraints, held: Slots, spare: Slots, kept: Slots, most: int) -> Slots:
    """Choose the slots to hold after going back to as many of `kept` as the rules allow.

    Only those of `held` that are in `spare` make way, the first of them first. The result has at
    most `most` slots, and is `held` itself if going back would leave fewer than that has.
    """
    slots = Counter(held) - Counter(spare)
    for host, count in (*kept.items(), *reversed(list(spare.items()))):
        more = slots + Counter({host: min(count, most - slots.total())})
        if rules.may_group(more):
            slots = more
    return dict(slots) if slots.total() >= sum(held.values()) else held


def _replacements(booking: Booking, hosts: Collection[int]) -> Counter[int]:
    """The slots that may stand in for those that are kept on these hosts, the likeliest first.

    That is the source of a move whose target was lost, and then what it has gained since the
    loss, in that order: later ones replace later losses, or were asked for.
    """
    loss = _first_loss(booking, hosts)
    source = _source_of_move(booking, loss)
    position = {id(span): at for at, span in enumerate(booking.holding)}
    elsewhere = [s for s in booking.holding.at(booking.moment, Kind.SLOT) if s.host not in hosts]
    # In the second of the loss, it may have gained slots before it too.
    elsewhere.sort(key=lambda span: (span.host != source, position[id(span)] < position[id(loss)]))
    replacements: Counter[int] = Counter()
    for span in elsewhere:
        if span.host == source or span.start >= loss.start:
            replacements[span.host] += span.slots
    return replacements


def _first_loss(booking: Booking, hosts: Collection[int]) -> Span:
    """The span with which it began to keep what it now keeps on these hosts."""
    kept = Holding(span for span in booking.holding if span.kind == Kind.KEPT)
    present = {id(span) for span in kept.at(booking.moment) if span.host in hosts}
    return kept[
        min(at for span, at in zip(kept, kept.origins(), strict=True) if id(span) in present)
    ]


def _source_of_move(booking: Booking, loss: Span) -> int | None:
    """Find the host that a move was to empty, if what was lost is that move's target."""
    ends = {(span.host, span.end) for span in booking.holding if span.kind == Kind.MOVE}
    sources = [move.source for move in booking.moves if move.target == loss.host]
    return sources[-1] if sources and (loss.host, loss.start) in ends else None

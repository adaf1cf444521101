"""Where a reservation lacks slots, and where it would have to change hosts."""

from collections.abc import Iterator
from typing import NamedTuple

from blazarlite.model.booking import Booking
from blazarlite.model.holding import Kind, Span
from blazarlite.planner.usage import Usage


class Gap(NamedTuple):
    """A window throughout which so many slots are lacking."""

    start: int
    end: int
    slots: int


class Stay(NamedTuple):
    """Spans that end early, and could go on until `end` in place of what follows them."""

    spans: list[Span]
    start: int
    end: int


def first_gap(booking: Booking, target: int, since: int = 0) -> Gap | None:
    """The next gap below `target`. It runs as far as it can, so that work seldom moves."""
    since = max(since, booking.moment)
    start, lacking = None, target
    for moment in booking.holding.breakpoints(since, booking.end) if since < booking.end else ():
        short = target - booking.count_at(moment)
        if short > 0:
            start, lacking = start or moment, min(lacking, short)
        elif start:
            return Gap(start, moment, lacking)
    return Gap(start, booking.end, lacking) if start else None


def first_piece(booking: Booking, gap: Gap, target: int, usage: Usage) -> Gap:
    """The gap up to the next change in its slots, or in the maintenance of a host that it had."""
    cleaning = booking.spec.cleaning_seconds
    blocks = _maintenance(usage, [span.host for span in booking.holding], booking)
    edges = [edge for block in blocks for edge in (block.start - cleaning, block.end)]
    edges += [*booking.breakpoints, gap.end]
    end = min(edge for edge in edges if edge > gap.start)
    return Gap(gap.start, end, target - booking.count_at(gap.start))


def pieces(booking: Booking, target: int, usage: Usage) -> Iterator[Gap]:
    """Yield all of a reservation's gaps, in the smallest pieces that are filled."""
    since = 0
    while gap := first_gap(booking, target, since):
        yield (piece := first_piece(booking, gap, target, usage))
        since = piece.end


def spans_after(booking: Booking, gap: Gap) -> list[Span]:
    """Its slots that begin as the gap ends, and so leave no time to clean a slot in the gap."""
    following = (span for span in booking.live if (span.start, span.kind) == (gap.end, Kind.SLOT))
    return list(following) if booking.spec.cleaning_seconds else []


def longest_stay(booking: Booking, usage: Usage) -> Stay | None:
    """How long maintenance lets it keep its present slots, if that is longer than it does."""
    ending = [span for span in booking.holding.at(booking.moment) if span.end < booking.end]
    if not ending or booking.has_move_target:
        return None
    start, cleaning = min(span.end for span in ending), booking.spec.cleaning_seconds
    blocks = _maintenance(usage, [span.host for span in ending], booking)
    end = min([booking.end, *(block.start for block in blocks if block.end > start)])
    counts = zip(booking.breakpoints, booking.counts, strict=True)
    if end <= start or any(at < end and count > booking.counts[0] for at, count in counts):
        return None
    spans = [span for span in ending if span.end < end]
    cleaned = {block.host for block in blocks if block.start == end <= block.end - cleaning}
    if end < booking.end and cleaning and not cleaned >= {span.host for span in spans}:
        return None
    return Stay(spans, start, end)


def stayed(booking: Booking, stay: Stay) -> Booking:
    """The reservation with its present slots in place of those that were to follow them."""

    def follows(span: Span) -> bool:
        return span.kind == Kind.SLOT and booking.moment < span.start < stay.end

    staying = set(map(id, stay.spans))
    # The maintenance that follows takes the cleaning time over.
    cleaning = 0 if stay.end < booking.end else None
    longer = booking.extend(lambda span: id(span) in staying, stay.end, cleaning)
    rest = longer.release(lambda span: follows(span) and span.end <= stay.end)
    return rest.with_spans(
        [
            span._replace(start=stay.end) if span.slots and follows(span) else span
            for span in rest.holding
        ]
    )


def _maintenance(usage: Usage, hosts: list[int], booking: Booking) -> list[Span]:
    """The maintenance of these hosts in the reservation's time."""
    blocks = usage.maintenance
    rows = blocks.overlapping(booking.moment, booking.end + booking.spec.cleaning_seconds)
    columns = (column[rows].tolist() for column in (blocks.host, blocks.start, blocks.until))
    chosen = set(hosts)
    return [
        Span(host, start, end, end, 1)
        for host, start, end in zip(*columns, strict=True)
        if host in chosen
    ]

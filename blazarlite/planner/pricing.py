"""The prices of a reservation's slots after a change. `apply` stores them, and quotas judge them.

Slots keep the price that they were booked at. What the project adds or moves costs today's rates,
and what replaces a slot that was taken from it costs no more than that slot did.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from blazarlite.model.booking import Booking
from blazarlite.model.holding import Kind, Span
from blazarlite.model.rates import WAS_FREE, Prices, cost_of, price_at, prices_of
from blazarlite.model.spec import Spec
from blazarlite.planner.arrays import Ints
from blazarlite.planner.fleet import Fleet
from blazarlite.planner.goals import Cause, Change


def priced(change: Change, fleet: Fleet) -> Booking:
    """Return the reservation as the change leaves it, with a price on each span."""
    before, after = change.before, change.after
    if after.is_waiting and not before.is_waiting:
        return after.with_spans(_remembering_prices(before, after))
    if not (fleet.is_priced or any(span.prices for span in before.holding)):
        return after
    spans = list(map(_Pricing(change, fleet).priced, after.holding))
    is_same = all(new is old for new, old in zip(spans, after.holding, strict=True))
    return after if is_same else after.with_spans(spans)


def mean_prices(change: Change, fleet: Fleet) -> Ints:
    """Estimate, by host, a slot's price if a pending reservation is placed afresh.

    It is exact for the slots that it has and for other hosts, and else errs on the low side.
    """
    before, after = change.before, change.after
    start, end, prices = after.moment, after.end, listed_prices(fleet, after.spec).copy()
    staying = _Pricing(change._replace(after=after.with_spans(list(before.holding))), fleet)
    if staying.is_replacing and (ceilings := staying.replaced):
        lowest = min(cost_of(span.prices, start, end) for span in ceilings) // (end - start)
        np.minimum(prices, lowest, out=prices)
    for span in before.live:
        booked = staying.priced(span._replace(start=start, end=end)).prices
        prices[span.host] = cost_of(booked, start, end) // (end - start)
    return prices


def _remembering_prices(before: Booking, after: Booking) -> list[Span]:
    """List a displaced reservation's spans, whose prices cap those of a later grant."""
    lost = {span.id for span in before.live}
    return [
        span._replace(prices=WAS_FREE) if span.id in lost and not span.prices else span
        for span in after.holding
    ]


def listed_prices(fleet: Fleet, spec: Spec) -> Ints:
    return fleet.prices(spec.size, spec.whole, spec.preemptible)


class _Pricing:
    """Prices the spans of one change."""

    def __init__(self, change: Change, fleet: Fleet) -> None:
        before, after = self._before, self._after = change.before, change.after
        self._fleet, self._listed = fleet, listed_prices(fleet, after.spec)
        self._stored = {span.id: span for span in before.holding}
        self._is_own = change.cause == Cause.REQUEST or change.is_for_own_project
        is_shifted = (after.start - before.start) * (after.end - before.end) > 0
        self._is_afresh = self._is_own and (is_shifted or not before.id)
        old, new = before.spec, after.spec
        self._is_resized = (old.size, old.preemptible) != (new.size, new.preemptible)
        has_new_terms = (old, before.start, before.end) != (new, after.start, after.end)
        self._has_new_terms = has_new_terms or change.is_for_own_project

    def priced(self, span: Span) -> Span:
        prices = self._prices(span)
        return span if prices == span.prices else span._replace(prices=prices)

    @cached_property
    def is_replacing(self) -> bool:
        """Whether its new slots stand in for some that were taken from it."""
        before = self._before
        if not self._is_own or self._is_afresh:
            return not self._is_own
        return before.spec == self._after.spec and (before.is_waiting or before.is_short)

    @cached_property
    def replaced(self) -> Sequence[Span]:
        """The spans that new ones stand in for. If it is unknown which, all that could be."""
        lost = [span for span in self._before.live if span.kind == Kind.SLOT and self._loses(span)]
        lost += self._home.values()
        return lost or [span for span in self._before.holding if span.slots or span.prices]

    def _prices(self, span: Span) -> Prices:
        before, after = self._before, self._after
        if not span.slots:
            # An emptied span remembers its price for its replacement, until the project asks anew.
            is_given_up = self._is_own and self._has_new_terms and span.host not in after.home
            return None if is_given_up else span.prices
        if span.end <= after.now:
            return span.prices
        listed = int(self._listed[span.host])
        if self._is_afresh:
            return prices_of([(0, listed)])
        origin = self._stored.get(span.id) or self._cut_for(span)
        kept = min(origin.slots, span.slots) if origin else 0
        is_longer = self._is_own and not before.start <= span.start < span.end <= before.end
        if origin and kept == span.slots and not (is_longer or self._is_resized):
            return origin.prices
        booked = origin.prices if origin else None
        ceilings = [lost.prices for lost in self._replaced_by(span)] if kept < span.slots else []

        def price(moment: int) -> int:
            if origin and moment < min(after.now, before.end):
                return price_at(booked, moment)
            if is_longer and not before.start <= moment < before.end:
                return listed
            old = self._resized(price_at(booked, moment), span.host)
            new = min([listed, *(price_at(prices, moment) for prices in ceilings)])
            return (kept * old + (span.slots - kept) * new) // span.slots

        edges = {since for prices in (booked, *ceilings) for since, _ in prices or ()}
        edges |= {after.now, before.start} | ({before.end} if span.end > before.end else set())
        moments = [span.start, *sorted(edge for edge in edges if edge > span.start)]
        return prices_of((moment, price(moment)) for moment in moments)

    def _resized(self, price: int, host: int) -> int:
        """Lower a booked price in proportion, or add today's price of what the slot gains."""
        if not self._is_resized:
            return price
        old, new = int(self._listed_before[host]), int(self._listed[host])
        return price * new // old if new < old else price + new - old

    def _replaced_by(self, span: Span) -> Sequence[Span]:
        before, after, host = self._before, self._after, span.host
        if span.kind == Kind.MOVE and after.moves:
            return [source for source in before.live if source.host == after.moves[-1].source]
        if not self.is_replacing:
            return ()
        is_back = host in self._home and self._slots_ahead.get(host, 0) <= before.home[host]
        return [self._home[host]] if is_back else self._distinct_replaced

    def _cut_for(self, span: Span) -> Span | None:
        """Find the span that this new one takes over from, on the same host."""
        cut = [
            old
            for old in self._live_by_host.get(span.host, ())
            if old.start <= span.start < old.end and self._kept[old.id].end <= span.start
        ]
        return max(cut, key=lambda old: old.prices == span.prices, default=None)

    def _loses(self, old: Span) -> bool:
        new = self._kept[old.id]
        return new.slots < old.slots or new.end < old.end or new.start > old.start

    @cached_property
    def _distinct_replaced(self) -> Sequence[Span]:
        """One of the replaced spans for each price, so that a wide lease takes no square time."""
        return list({str(span.prices): span for span in self.replaced}.values())

    @cached_property
    def _kept(self) -> dict[int, Span]:
        return {span.id: span for span in self._after.holding}

    @cached_property
    def _live_by_host(self) -> dict[int, list[Span]]:
        by_host: dict[int, list[Span]] = {}
        for span in self._before.live:
            by_host.setdefault(span.host, []).append(span)
        return by_host

    @cached_property
    def _home(self) -> dict[int, Span]:
        """The last span on each host of an earlier loss that is not made good yet."""
        before = self._before
        slots = (span for span in before.holding if span.kind == Kind.SLOT)
        return {span.host: span for span in slots if span.host in before.home}

    @cached_property
    def _slots_ahead(self) -> dict[int, int]:
        return self._after.slots_ahead

    @cached_property
    def _listed_before(self) -> Ints:
        return listed_prices(self._fleet, self._before.spec)

"""A reservation as the scheduling sees it: a value, and the edits that make another of it.

An edit keeps the very spans that it leaves alone, and the very holding if it changes none. So
`is` tells cheaply what has changed.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from blazarlite.model.devices import Held
from blazarlite.model.events import EventKind
from blazarlite.model.holding import Diff, Holding, Kind, Slots, Span
from blazarlite.model.spec import Spec

Chosen = Callable[[Span], bool]


class MoveStatus(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    REVERTED = "reverted"


class Move(NamedTuple):
    """A shift of a reservation's slots from one host to another."""

    uuid: str
    source: int
    target: int
    slots: int
    status: str = MoveStatus.OPEN
    end_reason: str | None = None
    """Why it was closed, if nobody asked for that."""


class Swap(NamedTuple):
    """Slots that lack devices, and leave their host only if as many can be had elsewhere."""

    host: int
    slots: int
    end: int
    keeps_work: bool


@dataclass(frozen=True)
class Booking:
    """A reservation, with what must be known of its lease, at one moment."""

    uuid: str
    project_id: str
    user_id: str
    spec: Spec
    start: int
    end: int
    now: int = field(compare=False)
    id: int = 0
    """0 until it is stored."""
    position: int = 0
    lease_id: int = 0
    has_begun: bool = False
    is_over: bool = False
    is_waiting: bool = False
    """Its lease waits for room, and is owed nothing."""
    sooner_from: int | None = field(default=None, compare=False)
    """If its lease would like to start sooner, the first start that it allows by now."""
    uncut_end: int = 0
    """The end that its lease had before it was cut short for a guaranteed one, if it was."""
    reached_at: int = 0
    """After the clock was set back, its slots stay as they had become by this moment."""
    resized_at: int = 0
    """When it was last resized while it ran. Spans that had ended by then tell of no handover."""
    holding: Holding = field(default_factory=Holding)
    running: frozenset[int] = frozenset()
    """The hosts that it is bound to, and where its work may therefore run."""
    opening: frozenset[int] = frozenset()
    """The hosts whose first bind is under way or has failed."""
    devices: Mapping[int, Held] = field(default_factory=dict)
    """By host, the numbers that are bound to it."""
    lacking: Mapping[int, Mapping[str, int]] = field(default_factory=dict)
    """By host and resource, how many devices it goes without, as too few of them work."""
    relabelled: bool = False
    """A cloud has changed the properties of a host under its running work."""
    resources_changed: bool = False
    returned: frozenset[int] = frozenset()
    """The hosts with its kept work that have recovered since it was last healed."""
    moves: tuple[Move, ...] = ()
    had: int = 0
    """How many slots it had before a loss that is not made good yet."""
    home: Mapping[int, int] = field(default_factory=dict)
    """The slots that it had on the hosts of that loss."""
    home_disabled: frozenset[int] = frozenset()
    """Those of them that were disabled even then. Any other that is disabled takes nothing back."""
    events: tuple[tuple[EventKind, Diff], ...] = ()
    """What these edits have to tell, beyond that its slots changed."""

    @property
    def moment(self) -> int:
        """The moment at which its present slots are read: now, or its start."""
        return max(self.now, self.reached_at, self.start)

    @property
    def required(self) -> int:
        """How many slots it has booked for certain, standby included."""
        return self.spec.fewest_slots

    @property
    def wanted(self) -> int:
        """How many slots it should have: the required ones, and optional ones taken from it."""
        return max(self.required, min(self.had, self.spec.most_slots))

    @property
    def is_short(self) -> bool:
        """Whether it lacks, now or later, slots that it is owed."""
        return not (self.is_over or self.is_waiting) and min(self.counts) < self.wanted

    @property
    def is_cut(self) -> bool:
        """Whether it has been cut short, and freed room could still undo that."""
        return self.uncut_end > self.end and not (self.is_over or self.is_waiting)

    @property
    def first_start(self) -> int:
        """The earliest start that its lease would take."""
        return self.start if self.sooner_from is None else min(self.start, self.sooner_from)

    @property
    def has_wish(self) -> bool:
        """Whether it stands in the queue for its lease, which waits or would start sooner."""
        is_wishing = self.is_waiting or self.first_start < self.start
        return is_wishing and self.position == 0 and not (self.is_over or self.has_begun)

    @cached_property
    def live(self) -> list[Span]:
        return self.holding.live(max(self.now, self.reached_at))

    @cached_property
    def slots(self) -> Slots:
        """Its own slots, now or at its start."""
        return self.holding.slots(self.moment, Kind.SLOT)

    @property
    def kept(self) -> Slots:
        """The slots that it has lost, and where its work is kept."""
        return self.holding.slots(self.moment, Kind.KEPT)

    @property
    def impaired(self) -> Slots:
        """Its own slots that lack devices. Those that it keeps on a host go without first."""
        impaired = {}
        for host, counts in self.lacking.items():
            short = max(-(-count // self.spec.size[name]) for name, count in counts.items())
            if (own := min(short - self.kept.get(host, 0), self.slots.get(host, 0))) > 0:
                impaired[host] = own
        return impaired

    @cached_property
    def breakpoints(self) -> list[int]:
        return self.holding.breakpoints(self.moment, self.end)

    def size_of(self, span: Span) -> Mapping[str, int]:
        """The size of one of a span's slots. A span that has ended keeps the size that it had."""
        return span.size_at(max(self.now, self.reached_at), self.spec.size)

    def count_at(self, moment: int) -> int:
        return sum(span.slots for span in self.holding.at(moment, Kind.SLOT))

    @cached_property
    def counts(self) -> list[int]:
        """How many slots it has from each breakpoint on."""
        return list(map(self.count_at, self.breakpoints))

    @property
    def slots_ahead(self) -> Slots:
        """The most that it has on each host from now on."""
        most: Counter[int] = Counter()
        for moment in self.breakpoints:
            most |= Counter(self.holding.slots(moment, Kind.SLOT))
        return dict(most)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has the same slots of its own until its end, and all their cleaning time."""
        moment, until = self.moment, self.end + self.spec.cleaning_seconds
        return all(
            span.kind == Kind.SLOT
            and span.start <= moment
            and (span.end, span.until) == (self.end, until)
            for span in self.live
        )

    @property
    def is_pinned(self) -> bool:
        """Whether no rearrangement may touch it, even while it is pending."""
        return self.spec.pinned or not self.is_plain

    @property
    def is_movable(self) -> bool:
        """Whether a rearrangement may give it other hosts."""
        return not (self.has_begun or self.is_pinned)

    @property
    def has_move_target(self) -> bool:
        return any(span.kind == Kind.MOVE for span in self.live)

    @property
    def open_move(self) -> Move | None:
        """The move that is under way. One that holds no target any more has lapsed."""
        is_open = self.moves and self.moves[-1].status == MoveStatus.OPEN
        return self.moves[-1] if is_open and self.has_move_target else None

    def with_event(self, kind: EventKind, change: Diff) -> Self:
        return replace(self, events=(*self.events, (kind, change)))

    def with_spans(self, spans: list[Span]) -> Self:
        return replace(self, holding=Holding(spans))

    def after_loss(self, before: "Booking", is_disabled: Callable[[int], bool]) -> Self:
        """Remember what it has lost since `before`, so that this can be given back."""
        lost = Counter[int]()
        for moment in {*self.breakpoints, *before.breakpoints}:
            old, new = (
                Counter(booking.holding.slots(moment, Kind.SLOT)) for booking in (before, self)
            )
            lost |= old - new
        if not lost:
            return self
        return replace(
            self,
            had=max(self.had, *before.counts),
            home=dict(lost + Counter(self.home)),
            home_disabled=self.home_disabled.union(filter(is_disabled, lost)),
        )

    def add(self, slots: Slots, start: int, end: int, kind: Kind = Kind.SLOT) -> Self:
        """Take more slots over a window."""
        start, spans = max(start, self.now), list(self.holding)
        alike = {
            span.host: position
            for position, span in enumerate(spans)
            if self.now < span.start and (span.start, span.end, span.kind) == (start, end, kind)
        }
        for host, count in slots.items():
            if host in alike:
                spans[alike[host]] = spans[alike[host]]._replace(
                    slots=spans[alike[host]].slots + count
                )
            elif count:
                spans.append(Span(host, start, end, end + self.spec.cleaning_seconds, count, kind))
        return self.with_spans(spans) if slots else self

    def placed(self, slots: Slots) -> Self:
        """Make these the slots of a pending reservation, for all of its time."""
        start, unplaced, spans = max(self.start, self.now), dict(slots), []
        window = {"start": start, "end": self.end, "until": self.end + self.spec.cleaning_seconds}
        for span in self.holding:
            if span.end > max(self.now, span.start):
                count = unplaced.pop(span.host, 0)
                reused = span._replace(slots=count, kind=Kind.SLOT, **window)  # type: ignore[arg-type]
                span = reused if count else span.cut_off(span.start)
            spans.append(span)
        return self.with_spans(spans).add(unplaced, start, self.end)

    def release(self, is_chosen: Chosen = lambda _: True, since: int = 0) -> Self:
        """Give up some spans, or all, from now or from a later moment."""
        since, cleaning = max(since, self.now), self.spec.cleaning_seconds
        leaving = {id(span) for span in self.live if since < span.end and is_chosen(span)}
        never_begun = {
            (span.host, span.start): span
            for span in self.live
            if id(span) in leaving and self.now < span.start >= since
        }
        spans = []
        for span in self.holding:
            is_leaving = id(span) in leaving
            if span.slots and (successor := never_begun.get((span.host, span.until))):
                # It had left its cleaning time to the span that was to take over from it.
                span = span._replace(until=min(span.end + cleaning, successor.until))
            if is_leaving and self.now < span.start >= since:
                span = span.cut_off(span.start)
            elif is_leaving:
                span = span._replace(end=since, until=min(span.until, since + cleaning))
            spans.append(span)
        return self.with_spans(spans) if leaving else self

    def convert(
        self, is_chosen: Chosen, kind: Kind, slots: Slots | None = None, since: int = 0
    ) -> Self:
        """Turn spans into another kind, with no cleaning in between.

        With `slots`, only so many on each host are turned, the newest first.
        """
        spans, left = list(self.holding), Counter(slots)
        live = set(map(id, self.live))
        order = list(enumerate(self.holding))
        for position, span in order if slots is None else reversed(order):
            start = max(since, self.now, span.start)
            count = span.slots if slots is None else min(span.slots, left[span.host])
            if id(span) in live and start < span.end and count and is_chosen(span):
                left[span.host] -= count
                spans[position] = span.cut_off(start)
                parts = ((span.kind, span.slots - count), (kind, count))
                spans += [
                    span._replace(id=0, start=start, kind=part, slots=share)
                    for part, share in parts
                    if share
                ]
        return self.with_spans(spans) if len(spans) > len(self.holding) else self

    def after_giving_up(self, slots: Slots) -> Self:
        """Stop lacking the devices of slots that it no longer has."""
        lacking = {}
        for host, counts in self.lacking.items():
            left = {
                name: n - slots.get(host, 0) * self.spec.size[name] for name, n in counts.items()
            }
            if left := {name: count for name, count in left.items() if count > 0}:
                lacking[host] = left
        return replace(self, lacking=lacking)

    def leave(self, swap: Swap) -> Self:
        """Take a swap's slots off their host, where they become kept ones or are released."""

        def is_present(span: Span) -> bool:
            return (span.host, span.kind) == (swap.host, Kind.SLOT) and span.start <= self.moment

        slots = {swap.host: swap.slots}
        rest = self.convert(is_present, Kind.KEPT, slots)
        if swap.keeps_work:
            return rest
        leaving = {id(span) for span in rest.holding[len(self.holding) :] if span.kind == Kind.KEPT}
        return rest.release(lambda span: id(span) in leaving).after_giving_up(slots)

    def extend(self, is_chosen: Chosen, end: int, cleaning: int | None = None) -> Self:
        """Let some spans last until `end`, with their usual cleaning time or another."""
        until = end + (self.spec.cleaning_seconds if cleaning is None else cleaning)
        return self.with_spans(
            [
                span._replace(end=end, until=until) if is_chosen(span) else span
                for span in self.holding
            ]
        )

    def cut_short(self, end: int) -> Self:
        """Have it end early for a guaranteed lease, and remember the end that it had."""
        rest, uncut_end = self.release(since=end), self.uncut_end or self.end
        return replace(rest, end=end, uncut_end=uncut_end, is_over=end <= self.now)

    def made_to_wait(self) -> Self:
        """Have it give up all that it holds for a guaranteed lease, and wait for room."""
        return replace(self.release(), is_waiting=True, had=0, home={})

    def trimmed(self, start: int, end: int) -> Self:
        """Give it new dates, and give up what it holds outside them."""
        inside = self.release(since=end).release(lambda span: span.end <= start)
        spans = [
            span._replace(start=start) if span.start < start < span.end else span
            for span in inside.holding
        ]
        return replace(inside.with_spans(spans), start=start, end=end)

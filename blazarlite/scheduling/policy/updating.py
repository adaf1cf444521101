"""What booking a lease, changing it and ending it want for each of its reservations."""

from dataclasses import replace

from blazarlite.errors import InvalidStatus
from blazarlite.model.booking import Booking
from blazarlite.model.holding import Kind
from blazarlite.model.spec import (
    Spec,
    counts_are_lowered,
    counts_are_raised,
    same_kind_of_slots,
    size_is_raised,
)
from blazarlite.planner.goals import Goal


def new_goal(booking: Booking, may_rearrange: bool = True) -> Goal:
    """Want hosts for a reservation that holds nothing yet."""
    return Goal(
        booking,
        booking,
        required=booking.required,
        wanted=booking.spec.most_slots,
        may_relocate=True,
        may_fill=False,
        may_rearrange=may_rearrange,
        may_displace=True,
    )


def release_goal(booking: Booking) -> Goal:
    """Give up all that the reservation holds from now on."""
    return Goal(booking, replace(booking.release(), is_over=True, uncut_end=0), may_fill=False)


def write_off_goal(booking: Booking) -> Goal:
    """Let the hours that the reservation has held count for nothing. It must be over."""
    spans = [
        span._replace(kind=Kind.UNUSED) if span.kind == Kind.SLOT and span.slots else span
        for span in booking.holding
    ]
    return Goal(booking, booking.with_spans(spans), may_fill=False)


def asks_no_more(booking: Booking, spec: Spec, start: int, end: int) -> bool:
    """Whether a change at most shortens the reservation and lowers its counts or its running size.

    Becoming guaranteed asks for more.
    """
    is_inside = booking.start <= start and end <= booking.end
    is_raised = counts_are_raised(booking.spec, spec) or spec.preemptible < booking.spec.preemptible
    is_alike = _differ_at_most_in_size if booking.has_begun else same_kind_of_slots
    is_no_larger = is_alike(booking.spec, spec) and not size_is_raised(booking.spec, spec)
    return is_inside and is_no_larger and not is_raised


def update_goal(
    booking: Booking,
    spec: Spec,
    start: int,
    end: int,
    may_grow: bool = True,
    resized: Booking | None = None,
) -> Goal:
    """Want a reservation with another spec or other dates. Raises InvalidStatus.

    What it newly asks for must all fit, and what it was owed may stay owed. Without `may_grow`
    it takes no more optional hosts than it has. One that runs comes with what it holds once it is
    `resized`.
    """
    old, is_same_kind = booking.spec, same_kind_of_slots(booking.spec, spec)
    is_inside = booking.start <= start and end <= booking.end
    can_stay = (
        is_same_kind and not counts_are_lowered(old, spec) and booking.start <= start < booking.end
    )
    _require_allowed(booking, spec, can_stay)
    if end <= booking.now:
        return release_goal(booking)

    rest = resized or booking
    keep = replace(rest.trimmed(start, end), spec=spec, is_over=False)
    if booking.uncut_end:
        keep = replace(keep, uncut_end=uncut_end_after(booking, spec, start, end))
    if not is_same_kind or spec.maximum < old.maximum:
        keep = replace(keep, had=0, home={})
    required, count = keep.required, min(rest.counts) if rest.live else 0
    most, extends_from = spec.most_slots, booking.end if end > booking.end else None
    goal = Goal(booking, keep, may_rearrange=True, may_displace=True, extends_from=extends_from)

    if booking.has_begun or (can_stay and not booking.is_plain):
        has_grown = spec.minimum > old.minimum or spec.standby > old.standby
        is_whole_again = has_grown or (
            bool(extends_from) and booking.is_plain and not booking.is_over
        )
        # Optional hosts are taken only when more are asked for.
        optional = most if spec.maximum > old.maximum else count + spec.standby - old.standby
        return replace(
            goal,
            required=required,
            wanted=max(required, min(most, optional)),
            since=0 if is_whole_again else booking.end,
            may_relocate=not booking.has_begun and not booking.has_move_target,
        )
    if is_same_kind and is_inside and required <= booking.required:
        # Asking for no more than before must not fail because slots are owed.
        required = min(required, max(count, spec.minimum if spec.minimum > old.minimum else 0))
    wanted = most if may_grow else min(most, max(required, count))
    return replace(goal, required=required, wanted=wanted, may_relocate=True, may_fill=False)


def uncut_end_after(booking: Booking, spec: Spec, start: int, end: int) -> int:
    """Return the end that undoing a cut would restore, or 0 if this update makes the cut final."""
    has_same_dates = (start, end) == (booking.start, booking.end)
    return booking.uncut_end if has_same_dates and (spec.preemptible or spec.if_needed) else 0


def _require_allowed(booking: Booking, spec: Spec, can_stay: bool) -> None:
    where = f"reservations[{booking.position}]"
    if booking.has_begun and spec.flavor != booking.spec.flavor:
        raise InvalidStatus(f"{where}: an active lease of a flavor keeps its size and its flavor.")
    if booking.has_begun and not _differ_at_most_in_size(booking.spec, spec):
        raise InvalidStatus(
            f"{where}: an active lease keeps its filters, placement rules and role."
        )
    if booking.has_move_target and (not can_stay or counts_are_raised(booking.spec, spec)):
        raise InvalidStatus(
            f"{where}: is being moved; until an admin confirms"
            " or reverts that, it keeps its size, count and rules, and starts no earlier."
        )


def _differ_at_most_in_size(old: Spec, new: Spec) -> bool:
    return same_kind_of_slots(old, replace(new, size=old.size))

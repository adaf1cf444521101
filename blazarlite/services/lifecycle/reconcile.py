"""Closing the gap between what a lease holds and what is bound.

Starting, growing, healing, ending and deleting are all this one step.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from blazarlite.services import View
from blazarlite.services.leases.views import lease_view
from blazarlite.services.ledger.journal import Happening, note
from blazarlite.services.lifecycle.changes import describe, host_names
from blazarlite.services.lifecycle.handovers import follow_stages
from blazarlite.services.lifecycle.occupancy import Occupancy
from blazarlite.services.lifecycle.preparing import open_preparations, shape_of
from blazarlite.services.lifecycle.steps import Action, Step
from blazarlite.store.models import (
    FINAL_STATUSES,
    Binding,
    BindingState,
    EventStatus,
    Lease,
    LeaseStatus,
    Reservation,
    Retried,
)
from blazarlite.store.transaction import Writing

WAITING_RECHECK_SECONDS = 5


class Reconcile:
    def __init__(self, tx: Writing, occupancy: Occupancy, lease: Lease, in_cloud: bool) -> None:
        self._tx, self._occupancy, self._lease = tx, occupancy, lease
        self._now = tx.now
        self.is_over = lease.is_over(tx.now)
        self._awaited: list[str] = []
        self._in_cloud = in_cloud
        self._preparations = open_preparations(lease, tx.now) if in_cloud else {}

    def steps(self) -> list[Step]:
        """Record the intent, bring the status up to date, and say which calls are due."""
        lease = self._lease
        if not self.is_over and lease.start_at > self._now:
            return self._steps_before_start()
        before = (lease.status, lease.trouble, lease.before_end_event)
        for reservation in lease.reservations:
            self._align(reservation)
        (self._wind_down if self.is_over else self._start_up)()
        self._follow_before_end()
        lease.waiting, lease.trouble = bool(self._awaited), self._trouble()
        if before != (lease.status, lease.trouble, lease.before_end_event):
            lease.updated_at = self._now

        # Releases go apart, so that a crash cannot repeat a warning after one.
        steps = (
            [*self._prepares(), *self._binds(), *self._warnings()]
            or [*self._releases(), *self._dismantles()]
            or self._clean_up()
        )
        retries = [each.retry_at for each in self._open_calls() if each.attempts]
        lease.retrying = bool(retries) and min(retries) < (self._next_event_at or min(retries) + 1)
        upcoming = [*retries, *filter(None, [self.other_work_at])]
        lease.next_run_at = self._now if steps else min(upcoming, default=None)
        return steps

    def _steps_before_start(self) -> list[Step]:
        lease, steps = self._lease, [*self._prepares()]
        retries = [each.retry_at for each in self._preparations.values() if each.attempts]
        lease.next_run_at = self._now if steps else min([lease.start_at, *retries])
        lease.trouble, lease.retrying = self._trouble(), lease.next_run_at < lease.start_at
        return steps

    @property
    def other_work_at(self) -> int | None:
        """When the lease next has more to do than to clean up failed hosts."""
        if not self.is_over and self._lease.start_at > self._now:
            return self._lease.start_at
        retries = [
            each.retry_at
            for each in self._open_calls()
            if each.attempts and not (isinstance(each, Binding) and self._is_clean_up(each))
        ]
        recheck = [self._now + WAITING_RECHECK_SECONDS] if self._awaited else []
        return min([*retries, *recheck, *filter(None, [self._next_event_at])], default=None)

    @property
    def _next_event_at(self) -> int | None:
        lease = self._lease
        if self.is_over:
            return None
        handovers = (at for each in lease.reservations for at in each.turning_points(self._now))
        return min(at for at in (lease.before_end_at, lease.end_at, *handovers) if at > self._now)

    def _align(self, reservation: Reservation) -> None:
        if reservation.staged:
            follow_stages(self._tx, reservation)
        wanted = {} if self.is_over else reservation.held(self._now, kind=None)
        bindings = {each.host_id: each for each in reservation.bindings}
        for host_id, binding in bindings.items():
            if host_id not in wanted and binding.state != BindingState.RELEASING:
                binding.state = BindingState.RELEASING
                binding.forget_failures()
        for host_id, slots in wanted.items():
            if not self._intend(reservation, host_id, slots, bindings.get(host_id)):
                self._awaited.append(self._tx.fleet.hosts[host_id].name)

    def _intend(
        self, reservation: Reservation, host_id: int, slots: int, binding: Binding | None
    ) -> bool:
        """The host enters the aggregate before the driver hears of it. False if it must wait."""
        if binding and binding.state == BindingState.RELEASING:
            if not self._in_cloud or self._tx.fleet.hosts[host_id].failed_by:
                return False
            # It has got the host back, and a release would only delete what still runs there.
            binding.state = BindingState.BINDING
            binding.forget_failures()
        more = slots - (binding.slots if binding else 0)
        if more > 0 and not self._occupancy.has_room(reservation, host_id, more):
            return False
        if binding is None:
            binding = Binding(host_id=host_id, slots=0, devices={}, confirmed=False)
            binding.forget_failures()
            reservation.bindings.append(binding)
            if not self._in_cloud:
                reservation.aggregate_id = reservation.id
        devices = self._occupancy.number(binding, slots)
        if (slots, devices) != (binding.slots, binding.devices):
            # Slots that it gives up stay counted until the driver has taken them back.
            self._occupancy.assign(binding, max(slots, binding.slots), devices)
            binding.state = BindingState.BINDING
        return True

    def _start_up(self) -> None:
        lease = self._lease
        if lease.status == LeaseStatus.ACTIVE:
            return
        is_stranded = any(each.stranded_by for each in lease.reservations)
        if self._awaited or is_stranded or self._bindings(BindingState.BINDING):
            lease.status, lease.start_event = LeaseStatus.STARTING, EventStatus.IN_PROGRESS
        else:
            lease.status, lease.start_event = LeaseStatus.ACTIVE, EventStatus.DONE
            note(self._tx, lease, Happening.STARTED)

    def _wind_down(self) -> None:
        lease = self._lease
        if self._in_cloud and lease.status in (LeaseStatus.STARTING, LeaseStatus.ACTIVE):
            # A driver may have kept a failed host's servers for as long as the lease lasted.
            for binding in self._bindings(BindingState.RELEASING):
                binding.forget_failures()
        if lease.status == LeaseStatus.PENDING:
            lease.verdict = "The lease ended before it could be started; nothing was bound."
            lease.start_event = EventStatus.DONE
        elif lease.status == LeaseStatus.STARTING:
            lease.verdict = f"The lease ended before its start was done. {lease.trouble or ''}"
            lease.verdict, lease.start_event = lease.verdict.strip(), EventStatus.ERROR
        # A warning that is due still comes before the release, but it gets one try.
        was_at_work = lease.start_event == EventStatus.DONE and not lease.verdict
        for reservation in self._unwarned():
            if not was_at_work or lease.deleted_at is not None or reservation.attempts:
                reservation.warned_round = lease.before_end_round
        if lease.status not in FINAL_STATUSES:
            releasing = self._bindings(BindingState.RELEASING)
            is_busy = self._unwarned() or not all(map(self._is_clean_up, releasing))
            # In a cloud, what nothing waits for still gets one try first.
            calls: list[Retried] = [*releasing, *self._preparations.values()]
            untried = not any(each.attempts for each in calls)
            is_busy = is_busy or (bool(self._preparations) and untried)
            lease.status = LeaseStatus.TERMINATING if is_busy else LeaseStatus.TERMINATED
            if not is_busy and lease.deleted_at is None:
                note(self._tx, lease, Happening.ENDED)

    def _follow_before_end(self) -> None:
        lease = self._lease
        if not self._unwarned():
            has_failed = any(each.error for each in lease.reservations)
            lease.before_end_event = EventStatus.ERROR if has_failed else EventStatus.DONE
        elif self.is_over or (
            lease.status == LeaseStatus.ACTIVE and lease.before_end_at <= self._now
        ):
            if lease.before_end_event != EventStatus.IN_PROGRESS and not self.is_over:
                note(self._tx, lease, Happening.ENDING)
            lease.before_end_event = EventStatus.IN_PROGRESS

    def _trouble(self) -> str | None:
        for state, doing in (
            (BindingState.BINDING, "Binding"),
            (BindingState.RELEASING, "Releasing"),
        ):
            if failing := [each for each in self._bindings(state) if each.error]:
                names = host_names(self._tx, failing)
                return f"{doing} {_some(names)} failed and is tried again: {failing[0].error}"
        doing = "Cleaning up" if self.is_over else "Preparing it"
        for preparation in self._preparations.values():
            if preparation.error:
                return f"{doing} in the cloud failed and is tried again: {preparation.error}"
        if self._awaited:
            return f"Waiting for an earlier release on {_some(self._awaited)}."
        errors = (each.error for each in self._lease.reservations if each.error)
        return next((f"before_end failed: {error}" for error in errors), None)

    def _prepares(self) -> Iterator[Step]:
        for reservation, preparation in self._preparations.items():
            if not self.is_over and preparation.retry_at <= self._now:
                step = self._step(Action.PREPARE, reservation, [], "prepare")
                step.shape = shape_of(reservation)
                yield step

    def _dismantles(self) -> Iterator[Step]:
        for reservation, preparation in self._preparations.items():
            if self.is_over and not reservation.bindings and preparation.retry_at <= self._now:
                yield self._step(Action.DISMANTLE, reservation, [], self._release_reason())

    def _binds(self) -> Iterator[Step]:
        reason = "start" if self._lease.status == LeaseStatus.STARTING else "change"
        for reservation in self._lease.reservations:
            unbound = [each for each in reservation.bindings if each.state == BindingState.BINDING]
            if any(each.retry_at <= self._now for each in unbound):
                yield self._step(Action.BIND, reservation, unbound, reason)

    def _warnings(self) -> Iterator[Step]:
        if self._lease.before_end_event == EventStatus.IN_PROGRESS:
            for reservation in self._unwarned():
                if reservation.retry_at <= self._now:
                    yield self._step(Action.WARN, reservation, [], "before_end")

    def _releases(self) -> Iterator[Step]:
        due = defaultdict(list)
        for binding in self._due_releases():
            if not self._is_clean_up(binding):
                due[binding.reservation].append(binding)
        for reservation, bindings in due.items():
            yield self._step(Action.RELEASE, reservation, bindings, self._release_reason())

    def _clean_up(self) -> list[Step]:
        """One failed host at a time, so that a dead one holds up no other."""
        first = min(self._due_releases(), key=lambda each: each.retry_at, default=None)
        if first is None:
            return []
        return [self._step(Action.CLEAN_UP, first.reservation, [first], self._release_reason())]

    def _release_reason(self) -> str:
        if self._lease.status == LeaseStatus.ERROR:
            return "error"
        if self._lease.deleted_at is not None:
            return "delete"
        return "end" if self.is_over else "change"

    def _step(
        self, action: Action, reservation: Reservation, subject: Sequence[Binding], reason: str
    ) -> Step:
        return describe(self._tx, self._occupancy, self._view, action, reservation, subject, reason)

    @cached_property
    def _view(self) -> View:
        return lease_view(self._tx, self._lease)

    def _bindings(self, state: BindingState) -> list[Binding]:
        reservations = self._lease.reservations
        return [each for owner in reservations for each in owner.bindings if each.state == state]

    def _due_releases(self) -> list[Binding]:
        releasing = self._bindings(BindingState.RELEASING)
        return [each for each in releasing if each.retry_at <= self._now]

    def _unwarned(self) -> list[Reservation]:
        lease = self._lease
        return [each for each in lease.reservations if each.warned_round < lease.before_end_round]

    def _open_calls(self) -> list[Retried]:
        unsettled = self._bindings(BindingState.BINDING) + self._bindings(BindingState.RELEASING)
        # Taking one down waits for its releases.
        preparations = [
            each
            for owner, each in self._preparations.items()
            if not (self.is_over and owner.bindings)
        ]
        return [*unsettled, *self._unwarned(), *preparations]

    def _is_clean_up(self, binding: Binding) -> bool:
        has_failed = bool(self._tx.fleet.hosts[binding.host_id].failed_by)
        return has_failed and binding.state == BindingState.RELEASING


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")

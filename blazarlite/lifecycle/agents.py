"""Waiting for the agents on hosts: after a bind, and before a release.

Nothing is sent from here. An agent finds its order on the binding when it next calls.
"""

from collections.abc import Iterable

from blazarlite.config import seconds
from blazarlite.lifecycle.changes import host_names
from blazarlite.lifecycle.handing_on import hand_on
from blazarlite.lifecycle.outstanding import Outstanding
from blazarlite.model.agents import Order
from blazarlite.model.host_fields import FailedBy
from blazarlite.model.wording import some
from blazarlite.scheduling.apply import wake
from blazarlite.scheduling.healing import fail_hosts
from blazarlite.store.models import Binding, BindingState, LeaseStatus
from blazarlite.store.transaction import Writing

_NAMED = 3
_LEAST_PATIENCE_SECONDS = 120
"""Whatever the settings say, an agent needs time to call and to stop processes."""


def ask_agent(tx: Writing, binding: Binding, order: Order) -> None:
    """Give the host's agent an order to confirm, if the host has one that enforces."""
    if tx.fleet.hosts[binding.host_id].is_enforced:
        if binding.agent_order != order or binding.agent_asked_at is None:
            binding.agent_order, binding.agent_asked_at, binding.agent_error = order, tx.now, None
        tell_end(tx, [binding])
    elif (binding.agent_order, order) == (Order.STOP, Order.GRANT):
        # The lease has the host again, so a later agent must not stop it.
        binding.agent_order = binding.agent_asked_at = None


def tell_end(tx: Writing, bindings: Iterable[Binding]) -> None:
    """Note the lease's end as one that the agents may hear of."""
    for binding in bindings:
        if tx.fleet.hosts[binding.host_id].is_enforced:
            binding.told_end_at = max(binding.told_end_at or 0, binding.reservation.lease.end_at)


def end_wait(tx: Writing, binding: Binding) -> None:
    """Let the lease go on, as the agent has done as it was asked or is gone."""
    binding.agent_asked_at = binding.agent_error = None
    if binding.agent_order == Order.STOP:
        binding.retry_at = 0
    elif binding.agent_order == Order.TAKE_BACK and binding.state == BindingState.BOUND:
        hand_on(tx, [binding])
    wake(tx, binding.reservation.lease)


def ask_to_stop(tx: Writing, work: Outstanding) -> None:
    """Ask for the work on hosts that are given up to be stopped, after any last warning."""
    if not (work.is_over and work.warnings):
        for binding in work.releases:
            if binding.confirmed and binding.agent_order != Order.STOP:
                ask_agent(tx, binding, Order.STOP)


def patience_ends_at(tx: Writing, work: Outstanding) -> int | None:
    """When the lease stops waiting for agents that have not answered, if it ever does."""
    waiting = (*_unstopped(work), *_unshrunk(work), *_unstarted(work))
    asked = [binding.agent_asked_at or 0 for binding in waiting]
    return min(asked) + _patience(tx) if asked else None


def fail_unstopped_hosts(tx: Writing, work: Outstanding) -> None:
    """Fail the hosts whose agents have not confirmed a stop or a shrink in time.

    The lease can then end, and those who have booked what it gave up get other hosts.
    """
    reasons = {
        binding.host_id: f"its agent has not confirmed {what}"
        for bindings, what in (
            (_unshrunk(work), "that a lease has shrunk"),
            (_unstopped(work), "the end of a lease"),
        )
        for binding in bindings
        if _is_overdue(tx, binding)
    }
    if reasons:
        fail_hosts(tx, reasons, FailedBy.RELEASE)
        work.fleet = tx.fleet


def is_start_hopeless(tx: Writing, work: Outstanding) -> bool:
    return any(_is_overdue(tx, binding) for binding in _unstarted(work))


def waiting_message(tx: Writing, work: Outstanding) -> str | None:
    waiting = [*work.ungranted, *_unstopped(work)]
    if failing := [binding for binding in waiting if binding.agent_error]:
        names = some(host_names(tx, failing), _NAMED)
        return f"The agent on {names} failed and tries again: {failing[0].agent_error}"
    if waiting:
        return f"Waiting for the agent on {some(host_names(tx, waiting), _NAMED)}."
    return None


def _unstopped(work: Outstanding) -> list[Binding]:
    releases = (binding for binding in work.releases if not work.is_clean_up(binding))
    return [binding for binding in releases if binding.agent_asked_at is not None]


def _unshrunk(work: Outstanding) -> list[Binding]:
    shrinking = (binding for binding in work.ungranted if binding.awaits_take_back)
    return [binding for binding in shrinking if not work.fleet.hosts[binding.host_id].failed_by]


def _unstarted(work: Outstanding) -> list[Binding]:
    """The bindings of a starting lease, if agents have opened none of its hosts.

    Once a host is open work may run there, and the start is never given up.
    """
    if work.lease.status != LeaseStatus.STARTING or work.is_over or work.is_partial:
        return []
    confirmed = sum(binding.confirmed for row in work.taken_up for binding in row.bindings)
    return work.ungranted if len(work.ungranted) == confirmed else []


def _is_overdue(tx: Writing, binding: Binding) -> bool:
    waited = tx.now - (binding.agent_asked_at or tx.now)
    return waited >= _patience(tx)


def _patience(tx: Writing) -> int:
    return max(_LEAST_PATIENCE_SECONDS, seconds(tx.settings.driver.give_up_minutes))

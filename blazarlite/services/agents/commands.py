"""Leases' commands on the agents' side: handing each out once, and taking its output and exit.

The first agent to be given a command is recorded before it hears of it, and no other ever gets it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, select

from blazarlite.context import Context
from blazarlite.errors import Forbidden
from blazarlite.model.agents import Order, Output, Sync
from blazarlite.scheduling.access import withdraw_command
from blazarlite.scheduling.writing import end_leases
from blazarlite.services.agents.joining import CallingAgent
from blazarlite.store.access import members_among
from blazarlite.store.models import Binding, Lease, LeaseStatus, Reservation
from blazarlite.store.output import append_output
from blazarlite.store.transaction import Reading, Writing
from blazarlite.views.access import hosts_in_order
from blazarlite.views.leases import lease_view

_UNFINISHED = (
    select(Reservation.uuid.label("reservation"), Binding.agent_order, Lease.id, Lease.status)
    .add_columns(Lease.command, Lease.command_agent_id, Lease.command_host_id)
    .add_columns(Lease.command_problem)
    .join_from(Binding, Reservation)
    .join(Lease)
    .where(Binding.host_id == bindparam("host"), Binding.confirmed, Reservation.position == 0)
    .where(Lease.command.is_not(None), Lease.exit_status.is_(None))
)
_REPLACED = (
    "Its command was started by an agent that has since been replaced. It is not run again, and"
    " its exit will not end the lease."
)

_BY_A_SIGNAL = 128


class Commands:
    """The unfinished commands of the leases that are bound on an agent's host."""

    def __init__(self, tx: Reading, agent: CallingAgent, has_grants: bool = True) -> None:
        self._tx, self._agent = tx, agent
        self._rows: Sequence[Any] = ()
        if has_grants and tx.fleet.hosts[agent.host_id].is_enforced:
            self._rows = tx.session.connection().execute(_UNFINISHED, {"host": agent.host_id}).all()

    def to_run(self) -> Mapping[str, list[str]]:
        """The commands that this agent has been given, by reservation."""
        return {
            row.reservation: row.command
            for row in self._rows
            if row.command_agent_id == self._agent.id and row.agent_order != Order.STOP
        }

    def has_news(self, said: Sync) -> bool:
        return any(self._due()) or any(self._orphaned()) or any(self._exits(said))

    def record(self, tx: Writing, said: Sync) -> None:
        for lease, status in list(self._exits(said)):
            _record_exit(tx, lease, self._agent, status)
        for lease in self._orphaned():
            lease.command_problem = _REPLACED
        for lease in self._due():
            if _owner_has_access(tx, lease):
                _pin(lease, self._agent)
            else:
                withdraw_command(tx, lease)

    def _due(self) -> Iterator[Lease]:
        """Yield the leases whose command this agent should now be given."""
        for row in self._rows:
            is_open = row.command_agent_id is None and row.command_problem is None
            if is_open and row.status == LeaseStatus.ACTIVE and row.agent_order != Order.STOP:
                lease = self._lease(row)
                if not lease.is_over(self._tx.now) and self._is_first_host(lease):
                    yield lease

    def _is_first_host(self, lease: Lease) -> bool:
        shown, hosts = lease_view(self._tx, lease), self._tx.fleet.hosts
        first = {"reservations": shown["reservations"][:1]}
        ids = (int(host["id"]) for host in hosts_in_order(first))
        able = (host for host in ids if hosts[host].is_enforced and hosts[host].can_carry_work)
        return next(able, None) == self._agent.host_id

    def _orphaned(self) -> Iterator[Lease]:
        for row in self._rows:
            is_here = row.command_host_id == self._agent.host_id
            if is_here and row.command_agent_id != self._agent.id and not row.command_problem:
                yield self._lease(row)

    def _exits(self, said: Sync) -> Iterator[tuple[Lease, int]]:
        statuses = {grant.id: grant.exit_status for grant in said.grants} if self._rows else {}
        for row in self._rows:
            if (status := statuses.get(row.reservation)) is not None and _runs(row, self._agent):
                yield self._lease(row), status

    def _lease(self, row: Any) -> Lease:
        return self._tx.session.get_one(Lease, row.id)


def take_output(context: Context, agent: CallingAgent, output: Output) -> int:
    """Store a part of a command's output, and return the offset of the next that is wanted."""
    with context.database.write(despite_clock=True) as tx:
        lease = tx.session.scalar(select(Lease).filter_by(uuid=output.lease_id))
        if not (lease and _runs(lease, agent) and _has_held(lease, agent)):
            raise Forbidden("This host's agent was not given a command of that lease.")
        if not lease.command or lease.deleted_at is not None:
            return output.offset + len(output.data)
        _pin(lease, agent)
        append_output(tx.session, lease, output.offset, output.data)
        return lease.output_bytes


def _runs(lease: Any, agent: CallingAgent) -> bool:
    """Whether the agent was given the command, or may have been by a ledger that has been lost."""
    is_in_doubt = lease.command and lease.command_problem and lease.command_agent_id is None
    return bool(lease.command_agent_id == agent.id or is_in_doubt)


def _has_held(lease: Lease, agent: CallingAgent) -> bool:
    bound = (binding.host_id for binding in lease.reservations[0].bindings)
    return lease.command_agent_id == agent.id or agent.host_id in bound


def _owner_has_access(tx: Reading, lease: Lease) -> bool:
    # A role from a sign-in provider lapses with no write that could have withdrawn the command.
    return bool(members_among(tx.session, lease.project_id, [lease.user_id], tx.now))


def _pin(lease: Lease, agent: CallingAgent) -> None:
    lease.command_agent_id, lease.command_host_id = agent.id, agent.host_id
    lease.command_problem = None


def _ends_the_lease(tx: Reading, reservation: Reservation, host_id: int, status: int) -> bool:
    """Whether an exit is the command's own, and not a result of leaving or losing its host.

    After a crash of a kept host, its owner may be at work on the replacement.
    """
    binding = tx.session.get(Binding, (reservation.id, host_id))
    has_finished = host_id in reservation.kept(tx.now) and status < _BY_A_SIGNAL
    is_there = host_id in reservation.held(tx.now) or has_finished
    return is_there and not (binding and binding.agent_order == Order.STOP)


def _record_exit(tx: Writing, lease: Lease, agent: CallingAgent, status: int) -> None:
    """Store the exit status, and end the lease, unless the server had the command stopped."""
    _pin(lease, agent)
    if not (lease.is_over(tx.now) or _owner_has_access(tx, lease)):
        withdraw_command(tx, lease)
        return
    lease.exit_status, lease.updated_at = status, tx.now
    exited = f"Its command exited with status {status}."
    # Work on a host that the lease has given up is stopped, while the lease goes on.
    if not lease.is_over(tx.now) and _ends_the_lease(
        tx, lease.reservations[0], agent.host_id, status
    ):
        end_leases(tx, [lease], exited)
    elif lease.is_over(tx.now):
        lease.ended_because = f"{lease.ended_because or 'Its end had come.'} {exited}"
    else:
        name = tx.fleet.hosts[agent.host_id].name
        lease.command_problem = f"{exited} It ran on {name}, which the lease no longer holds."

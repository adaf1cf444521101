"""An agent's call: it says what it has done, and hears what should be true now."""

from collections.abc import Iterator

from blazarlite.context import Context
from blazarlite.errors import Unauthorized
from blazarlite.lifecycle.agents import end_wait
from blazarlite.lifecycle.held_releases import wait_for_later_end
from blazarlite.model.agents import Progress, Sync
from blazarlite.scheduling.apply import wake
from blazarlite.scheduling.writing import write_transaction
from blazarlite.services.agents.commands import Commands
from blazarlite.services.agents.joining import NOT_AN_AGENT, CallingAgent
from blazarlite.services.agents.machine import follow_report, keep_old
from blazarlite.services.agents.orders import Grant, Orders, read_orders
from blazarlite.services.agents.silence import pause_seconds
from blazarlite.store.models import Agent, Binding, Host
from blazarlite.store.transaction import Reading, Writing
from blazarlite.views import View


def sync(context: Context, agent: CallingAgent, said: Sync) -> View:
    """Answer an agent. Only a call that brings news takes the ledger's lock."""
    has_report = said.report is not None and said.digest != agent.report_digest
    wants_report = said.report is None and said.digest != agent.report_digest
    with context.database.read() as tx:
        context.agents_seen.add(agent.id, tx.now)
        orders = read_orders(tx, agent.host_id)
        is_back = agent.is_cordoned and not _stored(tx, agent).report.is_unable
        commands = Commands(tx, agent, has_grants=bool(orders.grants))
        has_news = any(_news(tx, agent, orders, said)) or commands.has_news(said)
        if not (has_report or is_back or has_news):
            return _reply(context, tx, agent, orders, commands, wants_report)
    with write_transaction(context) as writing:
        _record(writing, agent, said)
    with context.database.read() as tx:
        orders = read_orders(tx, agent.host_id)
        return _reply(context, tx, agent, orders, Commands(tx, agent), wants_report)


def _stored(tx: Reading, agent: CallingAgent) -> Agent:
    if not (row := tx.session.get(Agent, agent.id)):
        raise Unauthorized(NOT_AN_AGENT)
    return row


def _news(
    tx: Reading, agent: CallingAgent, orders: Orders, said: Sync
) -> Iterator[tuple[Grant, Progress]]:
    """Yield the reservations of which the agent says something that the ledger does not know."""
    if not tx.fleet.hosts[agent.host_id].is_enforced:
        return
    for progress in said.grants:
        if grant := orders.grants.get(progress.id):
            has_answered = _is_done(grant, progress) or progress.error != grant.error
            if (grant.is_awaited and has_answered) or progress.ends_at > grant.known_end_at:
                yield grant, progress


def _is_done(grant: Grant, progress: Progress) -> bool:
    return bool(progress.version == grant.order["version"])


def _record(tx: Writing, agent: CallingAgent, said: Sync) -> None:
    row = _stored(tx, agent)
    for grant, progress in list(_news(tx, agent, read_orders(tx, agent.host_id), said)):
        binding = tx.session.get_one(Binding, (grant.reservation_id, agent.host_id))
        lease = binding.reservation.lease
        if progress.ends_at > grant.known_end_at:
            # The lease was extended after the backup that this ledger is.
            wait_for_later_end(lease, progress.ends_at)
            wake(tx, lease)
        elif _is_done(grant, progress):
            end_wait(tx, binding)
        else:
            binding.agent_error = progress.error
            wake(tx, lease)
    Commands(tx, agent).record(tx, said)
    row.seen_at = tx.now
    report = row.report
    if said.report:
        row.report_digest, report = said.digest, keep_old(said.report, report, said.unread)
    host = tx.session.get_one(Host, agent.host_id)
    follow_report(tx, host, report, before=row.report)


def _reply(
    context: Context,
    tx: Reading,
    agent: CallingAgent,
    orders: Orders,
    commands: Commands,
    wants_report: bool,
) -> View:
    to_run = commands.to_run()
    return {
        "now": tx.now,
        "ask_in": pause_seconds(context, tx, orders.next_change_at),
        "wants_report": wants_report,
        "held": orders.is_held,
        "host_id": str(agent.host_id),
        "gpu_numbers": orders.gpu_numbers,
        "grants": [
            grant.order | {"command": to_run.get(uuid)} for uuid, grant in orders.grants.items()
        ],
    }

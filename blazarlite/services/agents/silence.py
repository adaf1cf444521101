"""How often agents call, and closing the hosts of those that do not.

Health polls then count such a host as down.
"""

import logging
import math
import time

from sqlalchemy import Select, bindparam, select, update

from blazarlite.context import Context
from blazarlite.planner.fleet import Fleet
from blazarlite.scheduling.writing import write_transaction
from blazarlite.store.models import Agent, Host
from blazarlite.store.transaction import Reading

log = logging.getLogger(__name__)

_LEAST_PAUSE_SECONDS = 1
WATCH_SECONDS = 5
_CALLS_A_SECOND = 30
"""What all agents together ask of the servers, beside starts and ends."""
_EARLY_CALLS_A_SECOND = 50
"""What starts and ends may add to that, for each process."""
_CROWDED_SECONDS = 5
_LEAST_SILENCE_SECONDS = 60
_WRITTEN_AT_ONCE = 500
_SEEN = (
    update(Agent)
    .where(Agent.id == bindparam("agent"), Agent.seen_at < bindparam("at"))
    .values(seen_at=bindparam("at"))
)


def pause_seconds(context: Context, tx: Reading, next_change_at: int | None) -> float:
    """Decide when an agent is to call again: as usual, or sooner for a change on its host.

    If all the hosts of a wide start called each second, the server would have no time to start it.
    """
    usual = _usual_pause(tx.fleet)
    if not next_change_at:
        return usual
    sooner = range(max(next_change_at, tx.now + _LEAST_PAUSE_SECONDS), tx.now + math.ceil(usual))
    second = context.early_calls.book(tx.now, sooner, _EARLY_CALLS_A_SECOND)
    return usual if second is None else second - tx.now


def _usual_pause(fleet: Fleet) -> float:
    return max(_LEAST_PAUSE_SECONDS, fleet.agent_count / _CALLS_A_SECOND)


def turn_away(context: Context, agent_id: str) -> int:
    """Note a call that a crowded server refuses, and return the seconds until the next.

    Were that sooner than usual, refusing a large fleet would leave no time to answer any of it.
    """
    with context.database.read() as tx:
        # Closing its host for silence, and opening it again, would only add to the load.
        context.agents_seen.add(agent_id, tx.now)
        return max(_CROWDED_SECONDS, math.ceil(_usual_pause(tx.fleet)))


def write_calls(context: Context) -> None:
    """Store when the agents last called this process."""
    for _ in range(0, len(context.agents_seen), _WRITTEN_AT_ONCE):
        with (
            context.agents_seen.batch(_WRITTEN_AT_ONCE) as seen,
            context.database.write(despite_clock=True) as tx,
        ):
            if seen:
                tx.execute(_SEEN, [{"agent": agent, "at": at} for agent, at in seen.items()])


def close_silent_hosts(context: Context) -> None:
    """Have the hosts of silent agents take no new bookings. An agent's next call undoes that."""
    with context.database.read() as glance:
        if not (glance.fleet.agent_count and glance.session.scalar(_silent(glance).limit(1))):
            return
    with write_transaction(context) as tx:
        hosts = tx.session.scalars(_silent(tx)).all()
        for host in hosts:
            host.cordoned = True
            log.warning("agent silent", extra={"host": host.name})
        tx.hosts_changed(hosts)


class SilenceWatch:
    """Closes silent hosts, once this server has been listening for long enough to tell."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._listening_since = self._looked_at = time.monotonic()

    def run(self) -> None:
        with self._context.database.read() as tx:
            patience = _silence_seconds(tx.fleet)
        now = time.monotonic()
        # After an outage of the server or its database, every agent would seem silent.
        if now - self._looked_at > 3 * WATCH_SECONDS:
            self._listening_since = now
        self._looked_at = now
        if now - self._listening_since > patience:
            close_silent_hosts(self._context)


def _silence_seconds(fleet: Fleet) -> int:
    return max(_LEAST_SILENCE_SECONDS, round(3 * _usual_pause(fleet)))


def _silent(tx: Reading) -> Select[Host]:
    is_silent = Agent.seen_at < tx.now - _silence_seconds(tx.fleet)
    return select(Host).join(Agent).where(is_silent, ~Host.cordoned)

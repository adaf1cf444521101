"""An agent joins, shows its credential, and leaves."""

from typing import NamedTuple
from uuid import uuid4

from sqlalchemy import bindparam, select

from blazarlite.context import Context
from blazarlite.errors import Conflict, HostExists, NotFound, Unauthorized
from blazarlite.model.agents import GPU, Joining
from blazarlite.scheduling.reading import holders_of
from blazarlite.scheduling.writing import write_transaction
from blazarlite.services.agents.enrollments import require_local_driver
from blazarlite.services.agents.machine import follow_report, forget_agent
from blazarlite.services.agents.orders import open_orders
from blazarlite.services.hosts.fields import new_host
from blazarlite.services.hosts.queries import find_host, fleet_ids
from blazarlite.services.identity.authentication import digest_of
from blazarlite.store.models import Agent, Enrollment, Host
from blazarlite.store.revocations import remember_revoked
from blazarlite.store.transaction import Reading, Writing
from blazarlite.views import View

CREDENTIAL_PREFIX = "blza_"
NOT_AN_AGENT = "The agent's credential is not valid; its host may have been deleted. Join again."

_BY_DIGEST = (
    select(Agent.id, Agent.host_id, Agent.report_digest, Host.cordoned)
    .join(Host)
    .where(Agent.digest == bindparam("digest"))
)


class CallingAgent(NamedTuple):
    id: str
    host_id: int
    report_digest: str
    is_cordoned: bool


def identify_agent(context: Context, credential: str) -> CallingAgent:
    if not (found := context.database.look_up(_BY_DIGEST, {"digest": digest_of(credential)})):
        raise Unauthorized(NOT_AN_AGENT)
    return CallingAgent(*found)


def require_enrollment(context: Context, secret: str) -> None:
    """Refuse a stranger, before their body is read or the ledger is locked."""
    with context.database.read() as tx:
        _enrollment(tx, secret)


def join(context: Context, secret: str, joining: Joining) -> View:
    """Add the agent's host, or adopt one of its name. A repeat changes nothing."""
    require_local_driver(context)
    if joining.report.gpus and GPU not in map(str.lower, context.settings.driver.numbered):
        raise Conflict(f'An agent can hand out GPUs only while driver.numbered has "{GPU}".')
    digest = digest_of(joining.credential)
    with write_transaction(context) as tx:
        host = tx.session.scalar(select(Host).join(Agent).where(Agent.digest == digest))
        if host is None:
            enrollment = _enrollment(tx, secret)
            if not enrollment.hosts:
                raise Unauthorized("As many hosts have joined as were allowed; enroll again.")
            enrollment.hosts -= 1
            host = _host_for(tx, joining)
            told = {"report": joining.report, "report_digest": "", "seen_at": tx.now}
            host.agent = Agent(id=str(uuid4()), digest=digest, **told)
            follow_report(tx, host, joining.report, before=None)
        host_id, name = host.id, host.name
    with context.database.read() as reading:
        shown = {"id": str(host_id), "name": name}
        return {"host": shown, "now": reading.now, "open": open_orders(reading, host_id)}


def detach_agent(context: Context, host_id: str) -> None:
    """Revoke a host's agent. The host stays, and its leases wait for no agent any more."""
    with write_transaction(context) as tx:
        host = find_host(tx, host_id)
        if not host.agent:
            raise NotFound(f"Host {host.name} has no agent.")
        agent_id = host.agent.id
        forget_agent(tx, host)
        # Those that need an agent move elsewhere, unless they run here.
        tx.woken.update(holders_of(tx, [host.id]))
    remember_revoked(context.database, [agent_id])


def _enrollment(tx: Reading, secret: str) -> Enrollment:
    found = tx.session.scalar(select(Enrollment).filter_by(digest=digest_of(secret)))
    if not found or found.expires_at <= tx.now:
        raise Unauthorized("The join token is not valid, or has expired; enroll again.")
    return found


def _host_for(tx: Writing, joining: Joining) -> Host:
    if (host_id := fleet_ids(tx).get(joining.name)) is None:
        sizes = {"vcpus": joining.report.vcpus, "memory_mb": joining.report.memory_mb}
        return new_host(tx.fleet.length, sizes | {"name": joining.name}, "", tx.now, tx.settings)
    host = find_host(tx, str(host_id))
    if host.agent:
        raise HostExists(
            f"name: host {host.name} has an agent already. If that one is gone, an admin must"
            " detach it first. If this is another machine, give it a name of its own."
        )
    return host

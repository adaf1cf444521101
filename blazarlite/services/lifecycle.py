"""Claims on due leases, which let any number of schedulers share the work."""

from collections.abc import Sequence
from uuid import uuid4

from sqlalchemy import ColumnElement, select, update

from blazarlite.services.aggregates import Occupancy
from blazarlite.services.context import Context
from blazarlite.services.ledger import changing
from blazarlite.services.outcomes import record
from blazarlite.services.reconcile import WAITING_RECHECK_SECONDS, Reconcile
from blazarlite.services.steps import Action, Job
from blazarlite.store.models import Lease
from blazarlite.store.queries import among
from blazarlite.store.transaction import Reading, Writing

CLAIM_SECONDS = 10


def has_due_leases(context: Context, retries: bool) -> bool:
    with context.database.read() as tx:
        return tx.session.scalar(select(Lease.id).where(*_due(tx, retries)).limit(1)) is not None


def record_and_claim(
    context: Context, finished: Sequence[Job], limit: int, retries: bool
) -> list[Job]:
    """Record finished jobs, then claim up to `limit` due leases, all in one transaction."""
    with changing(context) as tx:
        # Held here, so that claiming them again does not load them again.
        _recorded = _record(tx, context, finished)
        leases = _next_due(tx, limit, retries)
        host_ids = {
            host_id
            for lease in leases
            for reservation in lease.reservations
            for host_id in (*reservation.held(tx.now), *(b.host_id for b in reservation.bindings))
        }
        occupancy = Occupancy(tx, context.settings.driver, host_ids)
        return [job for lease in leases if (job := _claim(tx, occupancy, lease))]


def renew(context: Context, running: Sequence[Job]) -> list[Job]:
    """Extend the claims of running jobs, and return those that must stop."""
    with context.database.write() as tx:
        ours = (
            among(Lease.id, [job.lease_id for job in running]),
            Lease.claim.in_([job.claim for job in running]),
        )
        renewed = tx.session.connection().execute(
            update(Lease)
            .where(*ours)
            .values(claimed_until=tx.now + CLAIM_SECONDS)
            .returning(Lease.claim, Lease.generation, _is_over(tx))
        )
        state = {claim: (generation, is_over) for claim, generation, is_over in renewed}
        return [
            job
            for job in running
            if job.claim not in state or _is_in_the_way(tx, job, *state[job.claim])
        ]


def _is_in_the_way(tx: Reading, job: Job, generation: int, is_over: bool) -> bool:
    """A call that may be hung must not hold up the lease's end or a replacement."""
    step = job.current or job.steps[0]
    if step.action == Action.CLEAN_UP:
        is_event_due = job.next_event_at is not None and job.next_event_at <= tx.now
        return is_event_due or generation != job.generation
    if step.action != Action.RELEASE and is_over and not job.was_over:
        return True
    lost_a_host = any(tx.fleet.hosts[host_id].failed_by for host_id in step.slots)
    return lost_a_host and generation != job.generation


def _record(tx: Writing, context: Context, finished: Sequence[Job]) -> Sequence[Lease]:
    if not finished:
        return []
    jobs = {job.claim: job for job in finished}
    chosen = select(Lease).where(among(Lease.id, [job.lease_id for job in finished]))
    leases = tx.session.scalars(chosen).all()
    for lease in leases:
        # Another claim means that ours lapsed and the work is being done again.
        if lease.claim in jobs:
            record(tx, context.settings, lease, jobs[lease.claim])
            lease.claim, lease.claimed_until, lease.retrying = None, 0, False
    if any(step.change.removed and not step.error for job in finished for step in job.steps):
        _wake_waiting(tx)
    return leases


def _wake_waiting(tx: Writing) -> None:
    tx.session.execute(
        update(Lease)
        .where(Lease.next_run_at.between(tx.now + 1, tx.now + WAITING_RECHECK_SECONDS))
        .where(Lease.waiting)
        .values(next_run_at=tx.now, retrying=False),
        execution_options={"synchronize_session": "fetch"},
    )


def _next_due(tx: Writing, limit: int, retries: bool) -> Sequence[Lease]:
    """Ends first, and in a batch of their own, so that they are under way before any start."""
    due = select(Lease).where(*_due(tx, retries)).order_by(Lease.next_run_at, Lease.id).limit(limit)
    ending = due.where(_is_over(tx), ~Lease.retrying)
    return tx.session.scalars(ending).all() or tx.session.scalars(due).all()


def _claim(tx: Writing, occupancy: Occupancy, lease: Lease) -> Job | None:
    is_retry = lease.retrying
    reconcile = Reconcile(tx, occupancy, lease)
    steps = reconcile.steps()
    if not steps:
        lease.claim = None
        return None
    lease.claim, lease.claimed_until = str(uuid4()), tx.now + CLAIM_SECONDS
    return Job(
        lease_id=lease.id,
        claim=lease.claim,
        generation=lease.generation,
        before_end_round=lease.before_end_round,
        is_retry=is_retry,
        was_over=reconcile.is_over,
        next_event_at=reconcile.next_event_at,
        steps=steps,
    )


def _due(tx: Reading, retries: bool) -> list[ColumnElement[bool]]:
    due = [Lease.next_run_at <= tx.now, Lease.claimed_until <= tx.now]
    return due if retries else [*due, ~Lease.retrying]


def _is_over(tx: Reading) -> ColumnElement[bool]:
    return (Lease.end_at <= tx.now) | Lease.deleted_at.is_not(None)

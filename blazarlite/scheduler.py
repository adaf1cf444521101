"""Ticks, and the threads on which driver calls and deliveries run."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from blazarlite.errors import ServiceUnavailable
from blazarlite.services.context import Context
from blazarlite.services.hosts.health import poll_if_due
from blazarlite.services.ledger.transaction import refill_if_due
from blazarlite.services.lifecycle import claims
from blazarlite.services.lifecycle.repair import repair_if_due
from blazarlite.services.lifecycle.steps import Job
from blazarlite.services.notifications import backlog, deliveries
from blazarlite.services.planning.room_for_owed import rearrange_for_owed
from blazarlite.services.zones.copies import settle_bookings

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
BATCH = 50
MAX_RUNNING = 500
MAX_RUNNING_RETRIES = MAX_RUNNING // 2
_BATCH_WAIT_SECONDS = 0.1
_RENEW_SECONDS = 2
_CLAIM_MARGIN_SECONDS = 2
_STOP_WAIT_SECONDS = 5
_QUIET_SECONDS = 10


def tick_inline(context: Context) -> None:
    """Do all that is due, one call after another on this thread."""

    def run_leases() -> None:
        jobs: list[Job] = []
        while jobs or claims.has_due_leases(context, retries=True):
            jobs = claims.record_and_claim(context, jobs, BATCH, retries=True)
            for job in jobs:
                job.run(context.driver, lambda: False)

    def deliver() -> None:
        while due := deliveries.due_receivers(context):
            for receiver in due:
                deliveries.Delivery(context, receiver).run()

    _Chore(lambda: poll_if_due(context, lambda: False)).run()
    _Chore(lambda: repair_if_due(context, lambda: False)).run()
    _Chore(lambda: refill_if_due(context)).run()
    # Twice, as a bind that fails may need a rearrangement, and that another bind.
    for chore in 2 * [lambda: rearrange_for_owed(context), run_leases]:
        _Chore(chore).run()
    _Chore(lambda: settle_bookings(context)).run()
    _Chore(deliver).run()
    _Chore(lambda: backlog.forget_removed(context)).run()


class Scheduler:
    """Keeps no state that matters: the database says what is due."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._running: list[_Run] = []
        self._renewed_at = time.monotonic()
        self._stopping = threading.Event()
        self._couriers = _Couriers(context)
        self._ticker = BackgroundScheduler(
            timezone=UTC,
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        )

    def start(self) -> None:
        # Apart, so that a slow health program delays no lease.
        chores: list[tuple[Callable[[], object], float]] = [
            (self._run_leases, TICK_SECONDS),
            (lambda: refill_if_due(self._context), 1),
            (lambda: rearrange_for_owed(self._context), 1),
            (lambda: poll_if_due(self._context, self._stopping.is_set), 1),
            (lambda: repair_if_due(self._context, self._stopping.is_set), 1),
            (lambda: settle_bookings(self._context), 1),
            (self._couriers.tick, TICK_SECONDS),
            (lambda: backlog.forget_removed(self._context), 60),
        ]
        for chore, interval in chores:
            self._ticker.add_job(
                _Chore(chore).run,
                "interval",
                seconds=interval,
                next_run_time=datetime.now(UTC),
            )
        self._ticker.start()

    def stop(self) -> None:
        """Give running calls a moment, end the rest, and hand every claim back."""
        self._stopping.set()
        if self._ticker.running:
            self._ticker.shutdown()
        self._couriers.stop()
        _wait_for(self._running, _STOP_WAIT_SECONDS)
        for run in self._running:
            run.abandon()
        _wait_for(self._running, 1)
        if finished := [run.job for run in self._running if not run.is_alive()]:
            _Chore(lambda: claims.record_and_claim(self._context, finished, 0, False)).run()

    def _run_leases(self) -> None:
        while not self._stopping.is_set():
            self._renew_claims()
            finished = [run for run in self._running if not run.is_alive()]
            busy = [run for run in self._running if run not in finished]
            limit = min(BATCH, MAX_RUNNING - len(busy))
            retries = sum(run.job.is_retry for run in busy) < MAX_RUNNING_RETRIES
            if not finished and not (limit and claims.has_due_leases(self._context, retries)):
                return
            asked_at = time.monotonic()
            jobs = claims.record_and_claim(
                self._context, [run.job for run in finished], limit, retries
            )
            started = [_Run(self._context, job, asked_at) for job in jobs]
            self._running = busy + started
            _wait_for(started, _BATCH_WAIT_SECONDS)

    def _renew_claims(self) -> None:
        asked_at = time.monotonic()
        if asked_at - self._renewed_at < _RENEW_SECONDS:
            return
        if old := [run for run in self._running if asked_at - run.claimed_at >= 1]:
            to_stop = {job.claim for job in claims.renew(self._context, [r.job for r in old])}
            for run in old:
                run.claimed_at = asked_at
                if run.job.claim in to_stop:
                    run.cancel()
        self._renewed_at = asked_at


class _Run(threading.Thread):
    """One job on its own thread. It stops by itself before its claim can lapse."""

    def __init__(self, context: Context, job: Job, claimed_at: float) -> None:
        super().__init__(daemon=True)
        self.job = job
        self.claimed_at = claimed_at
        self._driver = context.driver
        self._is_cancelled = False
        self.start()

    def run(self) -> None:
        self.job.run(self._driver, self._must_stop)

    def cancel(self) -> None:
        self._is_cancelled = True

    def abandon(self) -> None:
        self.job.is_abandoned = True
        self.cancel()

    def _must_stop(self) -> bool:
        if time.monotonic() - self.claimed_at > claims.CLAIM_SECONDS - _CLAIM_MARGIN_SECONDS:
            self.abandon()
        return self._is_cancelled


class _Couriers:
    """A thread for each receiver that has something due, so that none waits for another."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._running: dict[threading.Thread, deliveries.Delivery] = {}

    def tick(self) -> None:
        self._running = {key: each for key, each in self._running.items() if key.is_alive()}
        for delivery in self._running.values():
            delivery.renew_if_due()
        busy = [each.receiver for each in self._running.values()]
        for receiver in deliveries.due_receivers(self._context):
            if receiver not in busy:
                delivery = deliveries.Delivery(self._context, receiver)
                thread = threading.Thread(target=_Chore(delivery.run).run, daemon=True)
                self._running[thread] = delivery
                thread.start()

    def stop(self) -> None:
        for delivery in self._running.values():
            delivery.stop()
        _wait_for(self._running, 1)
        for thread, delivery in self._running.items():
            if thread.is_alive():
                _Chore(delivery.record).run()


def _wait_for(runs: Iterable[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for run in runs:
        run.join(max(0, deadline - time.monotonic()))


class _Chore:
    """Rides out an outage of the database, and logs it only now and then."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._quiet_until = 0.0

    def run(self) -> None:
        try:
            self._work()
        except ServiceUnavailable as error:
            if time.monotonic() >= self._quiet_until:
                self._quiet_until = time.monotonic() + _QUIET_SECONDS
                log.warning("tick skipped", extra={"error": str(error)})

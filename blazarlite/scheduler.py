"""Ticks, and the threads on which driver calls and deliveries run."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from sqlalchemy import func, select

from blazarlite.context import Context
from blazarlite.dates import Stopwatch
from blazarlite.drivers import Cancelled
from blazarlite.errors import ServiceUnavailable
from blazarlite.lifecycle import claims
from blazarlite.lifecycle.steps import Job
from blazarlite.model.limits import FOREVER
from blazarlite.scheduling.healing import search_queue
from blazarlite.scheduling.unmet import write_notes
from blazarlite.scheduling.waiting_search import search_for_waiting
from blazarlite.scheduling.writing import drain_queue, work_off_queue
from blazarlite.services.activity import idle, storing
from blazarlite.services.agents import silence
from blazarlite.services.cloud_pass import repair_if_due
from blazarlite.services.hosts.health import poll_if_due
from blazarlite.services.identity.groups import follow_lapses
from blazarlite.services.notifications import backlog, deliveries
from blazarlite.services.release_holds import HoldReminder
from blazarlite.services.servers.heartbeat import BEAT_SECONDS, Heartbeat
from blazarlite.services.zones.copies import settle_bookings
from blazarlite.store.models import Lease, LedgerHead, Notification, QueueEntry, ReceiverState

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
_BUFFER_SECONDS = 5
_REST_AFTER_SEARCH = 4
"""Times as long as the search took, which leaves the interpreter to requests."""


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

    _PeriodicTask(lambda: _write_buffers(context)).run()
    _PeriodicTask(lambda: silence.close_silent_hosts(context)).run()
    _PeriodicTask(lambda: poll_if_due(context, lambda: False)).run()
    _PeriodicTask(lambda: repair_if_due(context, lambda: False)).run()
    _PeriodicTask(lambda: follow_lapses(context)).run()
    _PeriodicTask(lambda: idle.reclaim_idle_leases(context)).run()
    _PeriodicTask(lambda: storing.age_samples(context)).run()
    # Twice, as a bind that fails may need a rearrangement, and that another bind.
    for task in 2 * [lambda: drain_queue(context), lambda: _search(context), run_leases]:
        _PeriodicTask(task).run()
    _PeriodicTask(lambda: settle_bookings(context)).run()
    _PeriodicTask(deliver).run()
    _PeriodicTask(lambda: backlog.forget_removed(context)).run()


def next_event(context: Context, now: int) -> int | None:
    """Find the first moment after `now` at which a tick has work, if it ever will."""
    columns = [Lease.next_run_at, Lease.idle_ends_at, LedgerHead.queue_due_at]
    columns += [QueueEntry.search_at, Notification.retry_at, ReceiverState.retry_at]
    firsts = (select(func.min(column)).where(column > now).scalar_subquery() for column in columns)
    with context.database.read() as tx:
        moments: list[int | None] = list(tx.session.execute(select(*firsts)).one())
    return min((moment for moment in moments if moment and moment < FOREVER), default=None)


def _search(context: Context) -> None:
    search_queue(context)
    search_for_waiting(context)


def _write_buffers(context: Context) -> None:
    silence.write_calls(context)
    storing.write_measurements(context)
    write_notes(context)


class Scheduler:
    """Runs a server's periodic work. It keeps no state that matters: the database says what is due.

    With `scheduling` false there is only what every server needs, such as the heartbeat.
    """

    def __init__(
        self, context: Context, *, scheduling: bool = True, has_settings_file: bool = True
    ) -> None:
        self._context = context
        self._scheduling = scheduling
        self._heartbeat = Heartbeat(context, scheduling, has_settings_file)
        self._running: list[_Run] = []
        self._renewed_at = time.monotonic()
        self._stopping = threading.Event()
        self._deliveries = _DeliveryWorkers(context)
        self._tickers: list[threading.Thread] = []

    def start(self) -> None:
        """Start the background threads.

        It returns once the settings are compared with the ledger's, so that requests may come.
        """
        beat = _PeriodicTask(self._heartbeat.beat)
        beat.run()
        self._repeat(beat, BEAT_SECONDS, first_pause=BEAT_SECONDS)
        self._repeat(_PeriodicTask(HoldReminder(self._context).run), 5)
        self._repeat(_PeriodicTask(lambda: _write_buffers(self._context)), _BUFFER_SECONDS)
        if not self._scheduling:
            return
        context, must_stop = self._context, self._must_take_nothing_on
        # A thread for each, so that a slow health program delays no lease.
        self._repeat(_PeriodicTask(self._run_leases), TICK_SECONDS)
        self._repeat(_PeriodicTask(lambda: self._deliveries.tick(must_stop)), TICK_SECONDS)
        tasks: list[tuple[Callable[[], object], float]] = [
            (lambda: work_off_queue(context, must_stop), TICK_SECONDS),
            (lambda: poll_if_due(context, self._until_interrupted()), 1),
            (lambda: repair_if_due(context, self._until_interrupted()), 1),
            (lambda: settle_bookings(context), 1),
            (lambda: follow_lapses(context), 5),
            (silence.SilenceWatch(context).run, silence.WATCH_SECONDS),
            (lambda: idle.reclaim_idle_leases(context, must_stop), idle.WATCH_SECONDS),
            (lambda: storing.age_samples(context, must_stop), 60),
            (lambda: backlog.forget_removed(context), 60),
        ]
        searching = _PeriodicTask(lambda: _search(context), unless=must_stop)
        self._repeat(searching, 1, rest=_REST_AFTER_SEARCH)
        for work, interval in tasks:
            self._repeat(_PeriodicTask(work, unless=must_stop), interval)

    def stop(self) -> None:
        """Give running calls a moment, end the rest, and hand every claim back."""
        self._stopping.set()
        for ticker in self._tickers:
            ticker.join()
        self._deliveries.stop()
        _wait_for(self._running, _STOP_WAIT_SECONDS)
        for run in self._running:
            run.claim.abandon()
        _wait_for(self._running, 1)
        _PeriodicTask(self._record_finished).run()
        _PeriodicTask(lambda: _write_buffers(self._context)).run()
        _PeriodicTask(self._heartbeat.stop).run()

    def _record_finished(self) -> None:
        while finished := self._next_to_record():
            claims.record_and_claim(self._context, finished, 0, False)
            self._running = self._running_besides(finished)

    def _next_to_record(self) -> list[Job]:
        return claims.next_to_record([run.job for run in self._running if not run.is_alive()])

    def _running_besides(self, finished: list[Job]) -> list["_Run"]:
        recorded = {job.claim for job in finished}
        return [run for run in self._running if run.job.claim not in recorded]

    def _repeat(
        self, task: "_PeriodicTask", interval: float, first_pause: float = 0, rest: float = 0
    ) -> None:
        """Run it on a thread of its own, paced by the monotonic clock, which nobody can set."""

        def tick() -> None:
            pause = first_pause
            while not self._stopping.wait(pause):
                began_at = time.monotonic()
                task.run_and_survive()
                took = time.monotonic() - began_at
                pause = max(interval - took, took * rest)

        self._tickers.append(ticker := threading.Thread(target=tick, daemon=True))
        ticker.start()

    def _must_take_nothing_on(self) -> bool:
        return self._stopping.is_set() or not self._heartbeat.may_schedule()

    def _until_interrupted(self) -> Cancelled:
        """Make a check that cancels a pass for good after a pause, as what it read is stale."""
        term = self._heartbeat.term
        return lambda: self._must_take_nothing_on() or self._heartbeat.term != term

    def _run_leases(self) -> None:
        while not self._stopping.is_set():
            self._renew_claims()
            finished = self._next_to_record()
            busy = self._running_besides(finished)
            limit = 0 if self._must_take_nothing_on() else min(BATCH, MAX_RUNNING - len(busy))
            retries = sum(run.job.is_retry for run in busy) < MAX_RUNNING_RETRIES
            if not finished and not (limit and claims.has_due_leases(self._context, retries)):
                return
            asked = Stopwatch()
            jobs = claims.record_and_claim(self._context, finished, limit, retries)
            self._context.server.has_worked = True
            started = [_Run(self._context, job, asked) for job in jobs]
            self._running = busy + started
            _wait_for(started, _BATCH_WAIT_SECONDS)

    def _renew_claims(self) -> None:
        asked_at, asked = time.monotonic(), Stopwatch()
        if asked_at - self._renewed_at < _RENEW_SECONDS:
            return
        if old := [run for run in self._running if run.claim.age.seconds() >= 1]:
            to_stop = {job.claim for job in claims.renew(self._context, [r.job for r in old])}
            for run in old:
                if run.job.claim in to_stop:
                    run.claim.cancel()
                run.claim.renew(asked)
        self._renewed_at = asked_at


class _Claim:
    """Tells a job's driver calls to stop, which they must before the job's claim can lapse."""

    def __init__(self, job: Job, age: Stopwatch) -> None:
        self.age = age
        self._job = job
        self._is_cancelled = False

    def __call__(self) -> bool:
        if self.seconds_left() <= 0:
            self.abandon()
        return self._is_cancelled

    def seconds_left(self) -> float:
        return claims.CLAIM_SECONDS - _CLAIM_MARGIN_SECONDS - self.age.seconds()

    def renew(self, age: Stopwatch) -> None:
        """Renew the claim, unless it has run out: then the hook may be killed already."""
        if self.seconds_left() <= 0:
            self.abandon()
        self.age = age

    def cancel(self) -> None:
        self._is_cancelled = True

    def abandon(self) -> None:
        self._job.is_abandoned = True
        self.cancel()


class _Run(threading.Thread):
    """One job on its own thread."""

    def __init__(self, context: Context, job: Job, claim_age: Stopwatch) -> None:
        super().__init__(daemon=True)
        self.job = job
        self.claim = _Claim(job, claim_age)
        self._driver = context.driver
        self.start()

    def run(self) -> None:
        self.job.run(self._driver, self.claim)


class _DeliveryWorkers:
    """A thread for each receiver that has something due, so that none waits for another."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._running: dict[threading.Thread, deliveries.Delivery] = {}

    def tick(self, must_take_nothing_on: Callable[[], bool]) -> None:
        self._running = {key: delivery for key, delivery in self._running.items() if key.is_alive()}
        for delivery in self._running.values():
            delivery.renew_if_due()
        if must_take_nothing_on():
            return
        busy = [delivery.receiver for delivery in self._running.values()]
        for receiver in deliveries.due_receivers(self._context):
            if receiver not in busy:
                delivery = deliveries.Delivery(self._context, receiver)
                thread = threading.Thread(
                    target=_PeriodicTask(delivery.run).run_and_survive, daemon=True
                )
                self._running[thread] = delivery
                thread.start()

    def stop(self) -> None:
        for delivery in self._running.values():
            delivery.stop()
        _wait_for(self._running, 1)
        for thread, delivery in self._running.items():
            if thread.is_alive():
                _PeriodicTask(delivery.record).run()


def _wait_for(runs: Iterable[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for run in runs:
        run.join(max(0, deadline - time.monotonic()))


class _PeriodicTask:
    """Work that rides out an outage of the database, and logs that only now and then."""

    def __init__(
        self, work: Callable[[], object], unless: Callable[[], bool] = lambda: False
    ) -> None:
        self._work, self._unless = work, unless
        self._quiet_until = 0.0

    def run(self) -> None:
        try:
            if not self._unless():
                self._work()
        except ServiceUnavailable as error:
            if self._may_log():
                log.warning("tick skipped", extra={"error": str(error)})

    def run_and_survive(self) -> None:
        """Run it, and log an internal error in place of raising it."""
        try:
            self.run()
        except Exception:
            if self._may_log():
                log.exception("tick failed")

    def _may_log(self) -> bool:
        if time.monotonic() < self._quiet_until:
            return False
        self._quiet_until = time.monotonic() + _QUIET_SECONDS
        return True

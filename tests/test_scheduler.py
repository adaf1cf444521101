"""The real scheduler's threads, in this process. The ledger keeps the sandbox's clock."""

import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import time_machine

from blazarlite import scheduler
from blazarlite.app import open_context
from blazarlite.config import parse_settings
from blazarlite.dates import uptime
from blazarlite.drivers import DriverError
from blazarlite.scheduler import Scheduler
from tests.faults.harness import eventually
from tests.receivers import Hook
from tests.support import add_host, at, book, instance, show, status

pytestmark = pytest.mark.slow


@pytest.fixture
def schedule(box, admin, driver):
    add_host(admin)
    with ExitStack() as stack:

        def start(settings=None, **options):
            parsed = replace(parse_settings(settings or {}), database=box.database)
            context = open_context(parsed, lambda: box.now.timestamp(), driver)
            running = Scheduler(stack.enter_context(closing(context)), **options)
            running.start()
            stack.callback(running.stop)
            return running

        yield start


def wall_clock_moved(**step):
    return time_machine.travel(datetime.now(UTC) + timedelta(**step))


def slept(minutes):
    """The uptime shows a sleep, and `time.monotonic` does not."""
    return mock.patch("blazarlite.dates.uptime", lambda: uptime() + minutes * 60)


def reach(admin, lease, wanted):
    eventually(lambda: status(admin, lease) == wanted, every=0.02)


def test_ticks_go_on_when_the_clock_steps_back(admin, schedule):
    schedule()
    reach(admin, book(admin, "now", "10:00", instance()), "ACTIVE")
    with wall_clock_moved(hours=-1):
        for _ in range(2):
            reach(admin, book(admin, "now", "10:00", instance()), "ACTIVE")


def test_ticks_go_on_after_an_internal_error(admin, schedule, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(scheduler.claims, "has_due_leases", lambda *_: 1 / 0)
        schedule()
        eventually(lambda: "tick failed" in caplog.messages, every=0.02)
    reach(admin, book(admin, "now", "10:00"), "ACTIVE")


def test_a_call_that_wakes_from_a_suspended_machine_goes_no_further(admin, driver, schedule):
    asleep, awake, verdicts = threading.Event(), threading.Event(), []

    def on_start(_change, cancelled):
        if not verdicts:
            verdicts.append(cancelled())
            asleep.set()
            awake.wait(60)
            verdicts.append(cancelled())
            raise DriverError("interrupted")

    driver.on_start = on_start
    schedule({"driver": {"give_up_minutes": 0}})
    lease = book(admin, "now", "10:00")
    assert asleep.wait(60)
    with slept(minutes=10):
        awake.set()
        eventually(lambda: len(verdicts) == 2, every=0.02)
    assert verdicts == [False, True]
    # It was no failure of the driver's, or the lease would have been given up.
    reach(admin, lease, "ACTIVE")
    assert show(admin, lease)["status_reason"] is None


def test_a_pass_that_has_slept_stays_cancelled_though_the_scheduler_goes_on(
    admin, schedule, monkeypatch
):
    passes = []
    monkeypatch.setattr(scheduler, "repair_if_due", lambda _, cancelled: passes.append(cancelled))
    schedule()
    stale = eventually(lambda: passes, every=0.02)[0]
    with slept(minutes=10):
        reach(admin, book(admin, "now", "10:00"), "ACTIVE")
        assert stale()
        eventually(lambda: not passes[-1](), every=0.02)


def test_a_scheduler_with_other_settings_does_none_of_the_periodic_work(
    box, admin, driver, schedule, monkeypatch
):
    tasks = []
    for name in ("work_off_queue", "search_queue", "repair_if_due", "settle_bookings"):
        monkeypatch.setattr(scheduler, name, lambda *_: tasks.append("other"))
    monkeypatch.setattr(scheduler.backlog, "forget_removed", lambda *_: tasks.append("forget"))
    with Hook() as hook:
        settings = {"webhooks": [hook.settings]}
        schedule(settings | {"driver": {"on_release": ["true"]}}).stop()
        box.restart(settings)
        lease = book(admin, "09:30", "10:00")
        box.move_to(at("09:30"))
        tasks.clear(), driver.polls.clear()

        refused = schedule(settings)
        ticks = threading.Semaphore(0)
        may_schedule = refused._heartbeat.may_schedule
        refused._heartbeat.may_schedule = lambda: ticks.release() or may_schedule()
        assert all(ticks.acquire(timeout=60) for _ in range(6))
        refused.stop()
        assert (status(admin, lease), driver.polls, hook.taken, tasks) == ("PENDING", [], [], [])

        schedule(settings | {"driver": {"on_release": ["true"]}})
        reach(admin, lease, "ACTIVE")
        eventually(lambda: driver.polls and hook.taken and len(set(tasks)) == 2, every=0.02)

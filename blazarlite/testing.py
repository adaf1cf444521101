"""A whole blazarlite for your tests: a temporary database, and a clock that you move.

This module, `blazarlite.client` and `blazarlite.drivers` are the public Python names.
"""

import math
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any, Self
from wsgiref.types import WSGIApplication

from flask.testing import FlaskClient
from sqlalchemy import Engine, event
from werkzeug.serving import WSGIRequestHandler, make_server

from blazarlite.app import create_app, open_context
from blazarlite.client import Client, LeaseLost
from blazarlite.client.waiting import Clock
from blazarlite.config import parse_settings
from blazarlite.dates import parse_when
from blazarlite.drivers import Driver
from blazarlite.scheduler import next_event, tick_inline
from blazarlite.services.check import find_breaches
from blazarlite.services.identity.tokens import create_token
from blazarlite.store.clock import SteadyClock

__all__ = ["Sandbox"]


class Sandbox:
    """A service for tests, in which nothing happens unless you make a request or call `tick`."""

    def __init__(
        self,
        now: datetime | str = "2027-03-01 09:00",
        settings: Mapping[str, Any] | None = None,
        driver: Driver | None = None,
        database: str | None = None,
    ) -> None:
        self.now = datetime.now(UTC)
        self.move_to(now)
        self._folder = TemporaryDirectory(prefix="blazarlite-")
        self._is_throwaway = database is None
        self.database = database or f"sqlite:///{self._folder.name}/blazarlite.db"
        self._driver = driver
        self._serving = ExitStack()
        self._stepped = timedelta()
        self._steady_clock: SteadyClock | None = None
        self._open(settings or {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def token(
        self,
        role: str = "admin",
        project: str = "admin",
        user: str = "admin",
        email: str | None = None,
    ) -> str:
        return create_token(self._context, project, user, role, email)

    def client(
        self,
        role: str = "admin",
        project: str = "admin",
        user: str = "admin",
        email: str | None = None,
    ) -> FlaskClient:
        """Make a Flask test client that sends a new token. It outlives `restart`."""
        client = _FlaskClient(self)
        client.environ_base["HTTP_X_AUTH_TOKEN"] = self.token(role, project, user, email)
        return client

    def connect(self, role: str = "admin", project: str = "admin", user: str = "admin") -> Client:
        """Make a `Client` with a new token. When it waits for a lease, the sandbox runs on."""
        client = Client(self.url, self.token(role, project, user), clock=_Clock(self))
        # Nothing changes here while real seconds pass, so a repeat would only slow the test.
        client.connection = replace(client.connection, repeats=0)
        return client

    @cached_property
    def url(self) -> str:
        """Its address on loopback, where it is served from first use on. It outlives `restart`."""
        return self._serving.enter_context(listening(lambda *call: self.app(*call), threaded=True))

    def move_to(self, moment: datetime | str) -> None:
        """Set the clock. A moment without an offset is UTC."""
        self.now = self._moment(moment)

    def advance(self, span: timedelta = timedelta(), /, **duration: float) -> None:
        """Move the clock on by a `timedelta`, or by its keywords, such as `minutes=5`."""
        self.now += _span(span, duration)

    def run_until(self, moment: datetime | str) -> None:
        """Move the clock on to a moment. It ticks now, at each event on the way, and there."""
        end = self._moment(moment)
        if end < self.now.replace(microsecond=0):
            raise ValueError(f"run_until: {end:%Y-%m-%d %H:%M:%S} UTC has passed already")
        self.tick()
        # A test's driver reports only what it was told before, which these polls are enough for.
        driver = self._context.settings.driver
        between = timedelta(seconds=driver.health_seconds)
        polls = [self.now + between * (1 + poll) for poll in range(driver.health_failures)]
        while self.now < end:
            moments = (self._next_event(), *polls, end)
            self.now = min(moment for moment in moments if moment and moment > self.now)
            self.tick()

    def step_clock(self, span: timedelta = timedelta(), /, **duration: float) -> None:
        """Set the clock ahead or back while no time passes, as a faulty time server would.

        From then on the ledger watches the clock as a real one, so `move_to` must not go back.
        """
        if self._steady_clock is None:
            steady = SteadyClock("sandbox", lambda: (self.now - self._stepped).timestamp())
            self._context.database.steady_clock = self._steady_clock = steady
            # The ledger must see the clock as it was.
            self._context.database.require_steady_clock()
        self._stepped += _span(span, duration)
        self.advance(span, **duration)

    def tick(self) -> None:
        """Poll health, refill and run every lease, as far as each is due."""
        tick_inline(self._context)

    def restart(self, settings: Mapping[str, Any] | None = None) -> None:
        """Lose all that is not in the database, as a new process would."""
        self._context.close()
        self._open(self._settings if settings is None else settings)

    def check(self) -> list[str]:
        """The breaches that `blazarlite check` would print."""
        return find_breaches(self._context)

    def close(self) -> None:
        self._serving.close()
        self._context.close()
        self._folder.cleanup()

    def _moment(self, moment: datetime | str) -> datetime:
        if not isinstance(moment, str | date):
            raise TypeError(f"{moment!r} is no moment; give a datetime, such as now + a timedelta")
        text = moment if isinstance(moment, str) else moment.isoformat()
        return datetime.fromtimestamp(parse_when(text).resolve(int(self.now.timestamp())), UTC)

    def _next_event(self) -> datetime | None:
        moment = next_event(self._context, int(self.now.timestamp()))
        return None if moment is None else datetime.fromtimestamp(moment, UTC)

    def _revision(self) -> int:
        with self._context.database.read() as tx:
            return int(tx.head.revision)

    def _open(self, settings: Mapping[str, Any]) -> None:
        parsed = replace(parse_settings(settings), database=self.database)
        self._settings = settings
        self._context = open_context(parsed, lambda: self.now.timestamp(), self._driver)
        self._context.database.steady_clock = self._steady_clock
        if self._is_throwaway:
            _skip_flushes(self._context.database.engine)
        self.app = create_app(self._context)


def _skip_flushes(engine: Engine) -> None:
    """Spare a test the wait for the disk at each commit."""
    engine.dispose()
    event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous=OFF"))


def _span(span: timedelta, duration: Mapping[str, float]) -> timedelta:
    if not isinstance(span, timedelta):
        raise TypeError(f"{span!r} has no unit; give a timedelta, or a keyword such as minutes=5")
    return span + timedelta(**duration)


class _FlaskClient(FlaskClient):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(sandbox.app, sandbox.app.response_class, use_cookies=False)
        self._sandbox = sandbox

    def open(self, *args: Any, **kwargs: Any) -> Any:
        self.application = self._sandbox.app
        return super().open(*args, **kwargs)


class _Clock(Clock):
    """Lets a sandbox's time pass in place of a pause."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def seconds(self) -> float:
        return self._sandbox.now.timestamp()

    def pause(self, usual: float, at_most: float) -> None:
        box, before = self._sandbox, self._sandbox._revision()
        box.tick()
        if box._revision() != before:
            return
        upcoming = box._next_event()
        seconds = min((upcoming - box.now).total_seconds() if upcoming else math.inf, at_most)
        if seconds == math.inf:
            raise LeaseLost("Nothing more is due in the sandbox, so the wait would never end.")
        box.advance(seconds=seconds)
        box.tick()


class QuietHandler(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        pass


@contextmanager
def listening(
    app: WSGIApplication, threaded: bool = False, tls: ssl.SSLContext | None = None
) -> Iterator[str]:
    """Serve an application on a free port of loopback, and give its address."""
    server = make_server(
        "127.0.0.1", 0, app, threaded, request_handler=QuietHandler, ssl_context=tls
    )
    thread = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()

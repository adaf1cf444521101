"""The running agent: it asks the server for orders, and reports what it has done and measured.

Polls, passes of the enforcer, surveys and NVML each have a thread, so none waits for another.
"""

import base64
import hashlib
import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from blazarlite.agent import activity, devices, jobs, nvml, plan, sshd, survey, system
from blazarlite.agent.enforcer import Enforcer, Outcome, Progress
from blazarlite.agent.orders import MALFORMED, Reply, read_reply
from blazarlite.agent.state import Settings
from blazarlite.client import ClientError, Json, Refused, Unauthorized, Unavailable, segment

log = logging.getLogger(__name__)

STATUS_FILE = system.RUN_DIR / "status.json"
SURVEY_SECONDS = 20
SAMPLE_SECONDS = 5
ACTIVITY_SECONDS = 60
OUTPUT_BYTES = 256 * 1024
OUTPUT_TRIES = 10
STUCK_SECONDS = 3 * system.PROGRAM_SECONDS
_STUCK = (
    "The agent's work is held up, perhaps by a file server or a directory service that is away."
)
_COPIED = (
    "Not called, as this disk was copied from {0} or moved to other hardware. Give the machine a"
    " name of its own, or run `blazarlite host detach {0}` if it is that host. Then install again."
)
LONGEST_PAUSE_SECONDS = 30
_RETRY_SECONDS = 5
_REFUSED_RETRY_SECONDS = 30


class Poller:
    """The agent's side of the conversation with the server."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._client = settings, settings.client()
        self._told: str | None = None
        self._sent: dict[str, int | None] = {}
        """The next byte that the server wants of each lease's output; None if it wants none."""
        self._output_failures: dict[str, int] = {}
        """How many syncs in a row each lease's output has failed before."""
        self._refused: tuple[str, float] = ("", 0)
        """The digest of a report that was refused, and when to try it again."""
        self._longest_retry: float = _RETRY_SECONDS
        self.refusal: str | None = None
        """Why the server lacks the latest report."""

    def sync(self, report: Json, grants: tuple[Progress, ...]) -> Reply:
        """Tell the server how things stand, and return its orders."""
        if self._told is None and self._settings.is_copied:
            raise ClientError(_COPIED.format(self._settings.name))
        self._sent = {grant.lease_id: self._sent.get(grant.lease_id, 0) for grant in grants}
        failures = {
            grant.lease_id: self._output_failures.get(grant.lease_id, 0) + 1
            for grant in grants
            if not self._send_output(grant)
        }
        # An end is reported after all of the command's output, unless that keeps failing.
        told = [
            replace(grant, version=None, exit_status=None)
            if 0 < failures.get(grant.lease_id, 0) <= OUTPUT_TRIES
            else grant
            for grant in grants
        ]
        fields = ("id", "version", "ends_at", "error", "exit_status")
        progress = [{name: getattr(grant, name) for name in fields} for grant in told]
        reply = self._ask_with(report, progress)
        self._output_failures = failures
        self._longest_retry = min(max(self._longest_retry, reply.ask_in), LONGEST_PAUSE_SECONDS)
        return reply

    def retry_pause(self, failures: int) -> float:
        """Say how long to wait after so many failed calls in a row.

        That grows to the longest pause that the server has asked for, or a large fleet's retries
        would keep a server that has fallen behind from ever catching up.
        """
        return min(2.0 ** min(failures - 1, 10), self._longest_retry)

    def _ask_with(self, report: Json, progress: list[Json]) -> Reply:
        """Ask for orders, with the report if it is new, and again without one that is refused."""
        digest = hashlib.sha256(json.dumps(report).encode()).hexdigest()[:32]
        body, now = {"digest": digest, "grants": progress}, time.monotonic()
        if digest == self._told or (digest == self._refused[0] and now < self._refused[1]):
            return self._ask(body)
        try:
            return self._ask(body | {"report": report})
        except (Unavailable, Unauthorized):
            raise
        except ClientError as error:
            self._refused = digest, now + _REFUSED_RETRY_SECONDS
            self.refusal = f"The machine's report is refused. {_explain(error)}"
            return self._ask(body)

    def _ask(self, body: Json) -> Reply:
        try:
            reply = read_reply(self._client.send("POST", "/agent/sync", body))
        except MALFORMED as error:
            raise ClientError(f"The server's orders cannot be read ({error!r}).") from None
        self._told = None if reply.wants_report else body["digest"]
        if self._told:
            self.refusal = None
        return reply

    def send_activity(self, host_id: str, measured: Json) -> None:
        self._client.send("POST", f"/os-hosts/{segment(host_id)}/activity", measured)

    def _send_output(self, grant: Progress) -> bool:
        """Send a command's new output, and say whether that went well."""
        # Enough for all that is kept, and so a bound on a command that never stops printing.
        for _ in range(jobs.KEPT_BYTES // OUTPUT_BYTES):
            wanted = self._sent[grant.lease_id]
            if wanted is None or grant.output is None:
                break
            try:
                offset, data = jobs.unsent(grant.output, wanted, OUTPUT_BYTES)
                if not data:
                    break
                text = base64.b64encode(data).decode()
                body = {"lease_id": grant.lease_id, "offset": offset, "data": text}
                answer = self._client.send("POST", "/agent/output", body)
                self._sent[grant.lease_id] = int(answer["offset"])
            except (ClientError, OSError, *MALFORMED) as error:
                is_refused = isinstance(error, Refused) and error.status in (400, 403, 404)
                if isinstance(error, ClientError) and not is_refused:
                    return False
                log.warning("No more output of lease %r is sent: %s", grant.lease_id, error)
                self._sent[grant.lease_id] = None
        return True


class Agent:
    def __init__(self, settings: Settings) -> None:
        self._observes = settings.observes
        self._poller = Poller(settings)
        self._enforcer = Enforcer(settings.observes)
        self._surveyor = survey.Surveyor(settings.observes)
        self._watcher = nvml.Watcher()
        self._meter = activity.Meter()
        self._has_orders, self._has_news = threading.Event(), threading.Event()
        self._reply: Reply | None = None
        self._clock_offset = self._enforcer.clock_offset
        self._outcome = Outcome()
        self._crash: str | None = None
        self._passed_at = time.monotonic()
        self._status: Json = {}
        self._sample_at, self._activity_at = 0.0, time.monotonic() + ACTIVITY_SECONDS

    def run(self) -> None:
        self._prepare_driver()
        # NVML can take half a minute to tell which GPU is which.
        if sshd.is_configured() and not self._observes:
            with suppress(OSError):
                devices.close_to_others()
        self._survey = self._surveyor.take()
        self._watcher.start()
        self._enforce()
        _tell_systemd_ready()
        _in_thread(self._keep_enforcing)
        _in_thread(self._keep_surveying)
        failures = 0
        while True:
            self._has_news.clear()
            try:
                pause, failures = self._poll(), 0
            except ClientError as error:
                failures += 1
                is_revoked = isinstance(error, Unauthorized)
                self._write_status(_explain(error), is_revoked)
                pause = _REFUSED_RETRY_SECONDS if is_revoked else self._poller.retry_pause(failures)
            self._has_news.wait(pause)

    def _poll(self) -> float:
        """Sync once, and return the seconds until the next time."""
        reply = self._poller.sync(self._report(), self._outcome.grants)
        self._clock_offset = plan.clock_offset(self._clock_offset, reply.now, time.time())
        before, self._reply = self._reply, reply
        if before is None or before.orders != reply.orders:
            self._has_orders.set()
        self._write_status(self._poller.refusal)
        self._measure(reply)
        return min(max(reply.ask_in, 0.05), LONGEST_PAUSE_SECONDS)

    def _report(self) -> Json:
        outcome = self._outcome
        stuck = _STUCK if time.monotonic() - self._passed_at > STUCK_SECONDS else None
        obstacles = [*outcome.obstacles, *filter(None, [self._crash, stuck])]
        reading = self._watcher.reading
        return survey.report(
            self._survey, reading, self._observes, obstacles, outcome.problems, outcome.occupied
        )

    def _measure(self, reply: Reply) -> None:
        now = time.monotonic()
        if now >= self._sample_at:
            self._sample_at = now + SAMPLE_SECONDS
            counters = activity.processor_times(self._outcome.uids)
            self._meter.sample(now, self._watcher.reading.gpus or (), counters)
        if now >= self._activity_at:
            self._activity_at = now + ACTIVITY_SECONDS
            try:
                if measured := self._meter.take(reply.gpu_numbers):
                    self._poller.send_activity(reply.host_id, measured)
            except ClientError as error:
                log.warning("A report of activity is lost: %s", _explain(error))

    def _write_status(self, error: str | None, is_revoked: bool = False) -> None:
        status = {
            "pid": os.getpid(),
            "error": error,
            "is_revoked": is_revoked,
            "report": self._report(),
            "errors": {grant.id: grant.error for grant in self._outcome.grants},
        }
        if status != self._status:
            if error != self._status.get("error"):
                log.warning("%s", error or "The server answers again.")
            with suppress(OSError):
                system.write(STATUS_FILE, json.dumps(status), 0o600)
                self._status = status

    def _enforce(self) -> None:
        reply, self._passed_at = self._reply, time.monotonic()
        offset = self._clock_offset if reply else None
        try:
            outcome = self._enforcer.run_pass(
                reply, offset, self._watcher.reading, blocked=bool(self._survey.obstacles)
            )
        except Exception as error:
            crash = f"The agent has met an error: {error!r}."
            if crash != self._crash:
                log.exception("A pass has failed.")
            self._crash = crash
            return
        before, self._outcome, self._crash = self._outcome, outcome, None
        if outcome != before:
            self._has_news.set()

    def _keep_enforcing(self) -> None:
        while True:
            self._has_orders.wait(self._enforcer.pause)
            self._has_orders.clear()
            self._enforce()

    def _keep_surveying(self) -> None:
        while True:
            time.sleep(SURVEY_SECONDS)
            if self._watcher.reading.gpus is None:
                self._prepare_driver()
            self._survey = self._surveyor.take()

    def _prepare_driver(self) -> None:
        try:
            if not self._observes:
                devices.prepare_driver()
        except (system.AgentError, OSError) as error:
            log.warning("NVIDIA's driver cannot be prepared: %s", error)


def _explain(error: ClientError) -> str:
    """Give the client's sentence without its advice, which is for the command line."""
    return system.plain(str(error).partition(" Start `blazarlite serve`")[0])


def _in_thread(loop: Callable[[], None]) -> None:
    threading.Thread(target=loop, daemon=True).start()


def end_with_any_thread(failure: threading.ExceptHookArgs) -> None:
    """End the agent when one of its threads dies, so that systemd starts a whole one."""
    log.error("A thread has failed.", exc_info=failure.exc_value)
    os._exit(1)


def _tell_systemd_ready() -> None:
    """Say that the rules are in place, which sshd waits for at boot."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto(b"READY=1", f"\0{address[1:]}" if address[0] == "@" else address)

"""Runs one program without a shell, so that it can neither outlive us nor hold us up."""

import os
import select
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from blazarlite.drivers.protocol import Cancelled

POLL_SECONDS = 0.1
OUTPUT_LIMIT = 8 * 2**20
ERRORS_LIMIT = 4096
READ_SIZE = 2**20  # the most that a pipe holds

# Leads the program's process group, and kills the group when its standard input closes. That
# happens however we die. The trap keeps it alive when the program signals its own group.
GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM TSTP TTIN TTOU; read _; kill -s KILL 0")


class ProgramStopped(Exception):
    """The program never ran, or did not get to its end. The message is a predicate."""


@dataclass(frozen=True)
class Outcome:
    status: int
    """Negative for a signal."""
    output: str | None
    """None if it was longer than `OUTPUT_LIMIT`."""
    errors: str
    """The end of standard error."""


def run_program(
    command: Sequence[str], given: bytes, timeout_seconds: float, cancelled: Cancelled
) -> Outcome:
    """Run `command` with `given` as its standard input, and wait for it but not its children."""
    if cancelled():
        raise ProgramStopped("was cancelled")
    deadline = time.monotonic() + timeout_seconds
    try:
        with _guarded(command) as process, selectors.PollSelector() as selector:
            pipes = _Pipes(process, given, selector)
            while process.poll() is None:
                if cancelled():
                    raise ProgramStopped("was cancelled")
                left = deadline - time.monotonic()
                if left <= 0:
                    raise ProgramStopped(f"timed out after {timeout_seconds:g} s")
                if selector.get_map():
                    pipes.exchange(min(POLL_SECONDS, left))
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(min(POLL_SECONDS, left))
            # One more read gets all that it wrote. A background child may never close the pipes.
            pipes.exchange(0)
            return pipes.outcome(process.returncode)
    except OSError as error:
        raise ProgramStopped(f"could not be run: {error.strerror}") from error


@contextmanager
def _guarded(command: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Start the program. Unless it ends by itself, its whole process group is killed."""
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with (
        subprocess.Popen(
            GUARD, stdin=pipe, stdout=nowhere, stderr=nowhere, process_group=0
        ) as guard,
        subprocess.Popen(
            command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, process_group=guard.pid
        ) as process,
    ):
        try:
            yield process
        except BaseException:
            # The guard is not reaped yet, so its id cannot have passed to another group.
            os.killpg(guard.pid, signal.SIGKILL)
            process.kill()  # in case it left the group
            raise
        guard.kill()


class _Pipes:
    """Feeds a process and keeps a bounded part of what it prints, without ever blocking."""

    def __init__(
        self, process: subprocess.Popen[bytes], given: bytes, selector: selectors.BaseSelector
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._stdin, self._stdout = process.stdin, process.stdout
        self._unsent = memoryview(given)
        self._output = bytearray()
        self._errors = b""
        self._selector = selector
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)

    def exchange(self, wait_seconds: float) -> None:
        for ready, _ in self._selector.select(wait_seconds):
            if ready.fileobj is self._stdin:
                self._send()
            elif not (chunk := os.read(ready.fd, READ_SIZE)):
                self._selector.unregister(ready.fileobj)
            elif ready.fileobj is not self._stdout:
                self._errors = (self._errors + chunk)[-ERRORS_LIMIT:]
            elif len(self._output) <= OUTPUT_LIMIT:
                self._output += chunk

    def _send(self) -> None:
        try:
            # A pipe that is ready takes this much without blocking.
            sent = os.write(self._stdin.fileno(), self._unsent[: select.PIPE_BUF])
        except BrokenPipeError:
            sent = len(self._unsent)
        self._unsent = self._unsent[sent:]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            self._stdin.close()

    def outcome(self, status: int) -> Outcome:
        complete = len(self._output) <= OUTPUT_LIMIT
        output = self._output.decode(errors="replace") if complete else None
        return Outcome(status, output, self._errors.decode(errors="replace"))

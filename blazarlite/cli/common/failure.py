"""How a command fails: one line, and an exit code that a script can act on."""

from enum import IntEnum

from blazarlite.errors import BlazarliteError


class ExitCode(IntEnum):
    OTHER = 1
    USAGE = 2
    NO_CAPACITY = 3
    TIMED_OUT = 4
    LEASE_LOST = 5
    INCOMPLETE = 6


class Failure(BlazarliteError):
    def __init__(self, message: str, code: ExitCode = ExitCode.OTHER) -> None:
        super().__init__(message)
        self.code = code

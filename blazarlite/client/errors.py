"""How a call to a server fails. Each `error_name` of the API is a class of that name."""

from typing import Any

from blazarlite.client import replies
from blazarlite.errors import BlazarliteError


class ClientError(BlazarliteError):
    """A call could not be made, or its reply cannot be used."""

    may_have_arrived = False
    """Whether the server may have got the request, and have acted on it."""


class BadArgument(ClientError):
    """An address, a token, a name or a value is malformed, so nothing was sent."""


class LeaseLost(ClientError):
    """A lease that was waited for has failed, is gone, is another's, or is past that status."""


class Unavailable(ClientError):
    """The server or its database is away, and may come back."""


class TimedOut(Unavailable):
    """No reply came in time, and the server may still act. Or a wait for a lease ran out."""


class Untrusted(Unavailable):
    """Whoever answers at the address has another certificate, so nothing was sent."""

    def __init__(self, message: str, fingerprint: str) -> None:
        super().__init__(message)
        self.fingerprint = fingerprint

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.fingerprint)


class ApiError(ClientError):
    """The server answered with one of the API's errors."""

    def __init__(self, status: int, document: dict[str, Any], sent: dict[str, Any] | None) -> None:
        super().__init__(str(document["error_message"]))
        self.status, self.document, self.sent = status, document, sent or {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.status, self.document, self.sent)

    @property
    def reply(self) -> replies.Error:
        """All that the server said."""
        return replies.Error(self.document)

    @property
    def explanation(self) -> replies.Explanation | None:
        """Why there is no room, and when there would be."""
        return self.reply.explanation

    @property
    def quota(self) -> replies.OverQuota | None:
        """The limit that the request would pass."""
        return self.reply.quota


class Refused(ApiError):
    """The server will not do it as things stand, and has changed nothing."""


class Postponed(ApiError, Unavailable):
    """The server cannot do it now, but may later."""


def error_of(status: int, document: dict[str, Any], sent: dict[str, Any] | None) -> ApiError:
    """Make the exception for an error's document. A name that is new to us gets a base class."""
    base = Postponed if status in (429, 502, 503, 504) else Refused
    named = globals().get(str(document.get("error_name")))
    kind = named if isinstance(named, type) and issubclass(named, base) else base
    return kind(status, document, sent)


class InvalidInput(Refused):
    """The message names the field, and what is wrong with it."""


class UnsupportedResourceType(InvalidInput):
    """A reservation is of a type that cannot be booked here."""


class Unauthorized(Refused):
    """The token is unknown, revoked or expired."""


class Forbidden(Refused):
    """The role does not allow it, or the lease is another project's."""


class QuotaExceeded(Forbidden):
    """See `quota`."""


class NotFound(Refused):
    """There is no such thing."""


class MethodNotAllowed(Refused):
    """The route does not take this method."""


class NotAcceptable(Refused):
    """Another microversion was asked for."""


class RequestTimeout(Refused):
    """The request was sent too slowly."""


class Conflict(Refused):
    """It does not go with the present state."""


class NotEnoughHostsAvailable(Conflict):
    """See `explanation`."""


class InvalidStatus(Conflict):
    """The status of the lease or the move does not allow it."""


class HostExists(Conflict):
    """A host has that name already."""


class HostInUse(Conflict):
    """Leases need the host."""


class HostNotEligible(Conflict):
    """The host cannot take the reservation."""


class PlanChanged(Conflict):
    """The effects would differ from those of the preview."""


class ZoneExists(Conflict):
    """A zone has that name already."""


class ZoneInUse(Conflict):
    """Leases are held in the zone."""


class IdempotencyKeyReused(Conflict):
    """The key was sent before, with another body."""


class PreconditionFailed(Refused):
    """It has changed since `if_match` was read."""


class RequestEntityTooLarge(Refused):
    """The body is too large."""


class URITooLong(Refused):
    """The path or the query is too long."""


class RequestHeaderFieldsTooLarge(Refused):
    """The headers are too large."""


class InternalError(Refused):
    """The server has a fault, and its log has the cause."""


class TooManyRequests(Postponed):
    """The project has too many requests under way."""


class ServiceUnavailable(Postponed):
    """The database is away or busy, or the ledger is paused."""


class SettingsDiffer(Postponed):
    """This server's settings are not the ledger's."""


class Unhealthy(Postponed):
    """The server's own check of its health has failed."""


class CloudUnavailable(Postponed):
    """The driver's cloud did not answer."""


class ProviderUnavailable(CloudUnavailable):
    """The OpenID provider did not answer."""


class ZoneUnavailable(Postponed):
    """A child zone did not answer, and may have acted if `reply.unsettled`."""

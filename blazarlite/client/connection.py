"""Finding a server, and sending it requests."""

import http.client
import json
import os
import re
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn
from urllib.error import URLError
from urllib.parse import quote, urlencode, urlsplit
from uuid import uuid4

from blazarlite.client import credentials
from blazarlite.client.errors import (
    ApiError,
    BadArgument,
    ClientError,
    TimedOut,
    Unavailable,
    Untrusted,
    error_of,
)
from blazarlite.client.records import Json
from blazarlite.client.trust import TrustHandler, UnknownCertificate, read_fingerprint

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 1234
METRICS = "/metrics"
"""The one route that is not under /v1."""
TIMEOUT_SECONDS = 120
_TRIES_WHEN_TOLD_TO_WAIT = 10
_REPEAT_SECONDS = 1
"""The first repeat is sent at once, and each further one waits this much longer."""


class _Reply(dict[str, Any]):
    """A JSON reply in which a missing key is a ClientError: another service may have sent it."""

    def __missing__(self, key: str) -> NoReturn:
        raise ClientError(f"The server did not answer as blazarlite does: {key!r} is missing.")


class _Answer(NamedTuple):
    status: int
    content: bytes
    headers: http.client.HTTPMessage


@dataclass
class _Retries:
    """Decides whether, and when, one request is sent again."""

    allowed: int
    """How often, while the server is away."""
    has_key: bool
    patience: float
    """The seconds left for pauses that the server asks for."""
    times_away: int = 0
    times_told_to_wait: int = 0

    def pause_after(self, error: Unavailable, answer: _Answer | None) -> float | None:
        """Return the seconds until the next try, or None to give up."""
        if answer and answer.status == 429:
            asked = answer.headers.get("Retry-After", "")
            if asked.isdecimal():
                return self._when_told_to_wait(float(asked))
            if isinstance(error, ApiError):
                return None
        # After a time-out only a write's outcome matters, and one more try should learn it.
        is_too_slow = isinstance(error, TimedOut) and (self.times_away or not self.has_key)
        if is_too_slow or isinstance(error, Untrusted) or self.times_away >= self.allowed:
            return None
        self.times_away += 1
        return (self.times_away - 1) * _REPEAT_SECONDS

    def _when_told_to_wait(self, seconds: float) -> float | None:
        # After a 429 nothing was done, so any request can be sent again.
        self.times_told_to_wait += 1
        self.patience -= seconds
        may_go_on = self.times_told_to_wait < _TRIES_WHEN_TOLD_TO_WAIT and self.patience > 0
        return seconds if may_go_on else None


@dataclass(frozen=True)
class Connection:
    """Exchanges JSON with one server, for the typed `Client`, the commands and the agent."""

    url: str
    token: str = field(repr=False)
    timeout: float = TIMEOUT_SECONDS
    is_token_saved: bool = False
    """The token is one that `serve` saved, and so is for that server alone."""
    on_unreachable: Callable[[str], None] = field(default=lambda zone: None, repr=False)
    """Is told of each child zone whose leases a reply shows as they were last seen."""
    on_warning: Callable[[str], None] = field(default=lambda text: None, repr=False)
    """Is told of the parts of a request that the server has ignored."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Are sent with every request, in UTF-8."""
    is_login: bool = False
    """The address, and any token, are those of `blazarlite login`."""
    pin: str | None = None
    """Which certificate the server must show; see `trust.py`."""
    repeats: int = 1
    """How often a request that is safe to repeat is sent again while the server is away."""

    def acting_for(self, project: str, user: str | None) -> "Connection":
        """Return a connection whose requests count as those of a member of that project."""
        named = {"X-Project-Id": project} | ({} if user is None else {"X-User-Id": user})
        acting = replace(self, headers=named)
        # The server heeds these headers only from an admin, and would else book for the caller.
        caller = replace(acting, on_warning=lambda text: None).get("/whoami")
        if (caller["project_id"], caller["user_id"]) != (project, user or caller["user_id"]):
            raise ClientError(
                "Booking for someone else needs an admin token from `blazarlite token create`."
                f" This one books only for {caller['user_id']} in {caller['project_id']}."
            )
        return acting

    def get(self, path: str) -> Json:
        return self.send("GET", path)

    def pages(
        self, path: str, plural: str, size: int, marker: str | None = None, limit: int | None = None
    ) -> Iterator[list[Json]]:
        """Yield a list a page at a time, up to `limit` items in all. No page is empty."""
        while True:
            asked = size if limit is None else min(size, limit)
            paging = query(limit=str(asked), marker=marker)
            if page := self.get(f"{path}{'&' if '?' in path else '?'}{paging}")[plural]:
                yield page
            limit = limit and limit - len(page)
            if len(page) < asked or limit == 0:
                return
            marker = page[-1]["id"]

    def book_once(
        self, path: str, body: Json, what: str, key: str | None = None, dry_run: bool = False
    ) -> Json:
        """Post with an idempotency key, by default a new one, and again if the reply is lost.

        `what` names the booking in the error, should no reply come at all.
        """
        headers = {"Idempotency-Key": key or str(uuid4())}
        with naming_doubt(what, dry_run):
            return self.send("POST", f"{path}?dry_run=true" if dry_run else path, body, headers)

    def send(
        self, method: str, path: str, body: Json | None = None, headers: Json | None = None
    ) -> Json:
        return self.send_with_version(method, path, body, headers)[0]

    def get_with_version(self, path: str) -> tuple[Json, str]:
        return self.send_with_version("GET", path)

    def send_with_version(
        self, method: str, path: str, body: Json | None = None, headers: Json | None = None
    ) -> tuple[Json, str]:
        """Return the reply, and the If-Match that asks for no change since."""
        status, content, got = self._answer(method, path, body, headers or {})
        document = {} if status == 204 else _document(content)
        if document is None:
            raise self._failure(status, None)
        for zone in sorted(document.get("unreachable", ()) if method == "GET" else ()):
            self.on_unreachable(zone)
        # A proxy may mark the ETag as weak, which never matches.
        return _Reply(document), got.get("ETag", "").removeprefix("W/")

    def text(self, path: str) -> str:
        """Fetch a reply that is not JSON, such as CSV, with its line ends as they came."""
        return self._answer("GET", path, None, {}).content.decode(errors="replace")

    def _answer(self, method: str, path: str, body: Json | None, headers: Json) -> _Answer:
        """Send a request until it succeeds, or `_Retries` gives up."""
        has_key = "Idempotency-Key" in headers
        is_safe_to_repeat = has_key or method == "GET"
        retries = _Retries(self.repeats if is_safe_to_repeat else 0, has_key, self.timeout)
        may_have_arrived = False
        while True:
            answer = None
            try:
                answer = self._exchange(method, path, body, headers)
                if answer.status >= 300:
                    raise self._failure(answer.status, _document(answer.content), body)
                return answer
            except Unavailable as error:
                may_have_arrived |= _may_have_arrived(error, answer)
                error.may_have_arrived = may_have_arrived
                if (pause := retries.pause_after(error, answer)) is None:
                    raise
            except ClientError as error:
                # Only a refusal of the request itself shows that no earlier try succeeded.
                is_refused = answer is not None and answer.status in (400, 403, 409)
                error.may_have_arrived = may_have_arrived and not is_refused
                raise
            time.sleep(pause)

    def _exchange(self, method: str, path: str, body: Json | None, headers: Json) -> _Answer:
        """Send a request once."""
        if self.is_token_saved and not credentials.is_served(self.url):
            raise self._unanswered("the server that saved its token is not running")
        own = {**self.headers, "X-Auth-Token": self.token, "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.url + (path if path == METRICS else f"/v1{path}"),
            None if body is None else json.dumps(body).encode(),
            {name: _header(name, text) for name, text in (own | headers).items()},
            method=method,
        )
        try:
            with self._opener.open(request, timeout=self.timeout) as reply:
                content = reply.read()
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            raise self._unanswered(getattr(error, "reason", error)) from error
        if 300 <= reply.status < 400:
            advice = "log in there" if self.is_login else "put its address in BLAZARLITE_URL"
            raise ClientError(
                f"{self.url} redirects to {reply.headers['Location']}, and the token is not sent"
                f" on. If you trust that server, {advice}."
            )
        if warning := re.fullmatch(r'299 - "(.*)"', reply.headers.get("Warning", "")):
            self.on_warning(warning[1])
        return _Answer(reply.status, content, reply.headers)

    @cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        # With no handlers for redirects and errors, every reply comes back as it is. A proxy
        # is used for HTTPS alone, where it cannot read the token.
        opener = urllib.request.OpenerDirector()
        if self.url.startswith("https:"):
            opener.add_handler(urllib.request.ProxyHandler())
            opener.add_handler(TrustHandler(self.pin))
        elif self.pin:
            raise BadArgument(f"{self.url} is plain HTTP, so no fingerprint can be checked.")
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.UnknownHandler())
        return opener

    def _unanswered(self, reason: object) -> Unavailable:
        if isinstance(reason, TimeoutError):
            return TimedOut(f"{self.url} did not answer within {self.timeout:g} s.")
        if isinstance(reason, UnknownCertificate):
            return self._untrusted(reason)
        cause = getattr(reason, "strerror", None) or reason
        advice = "" if self.is_login else " Start `blazarlite serve`, or set BLAZARLITE_URL."
        return Unavailable(f"Cannot reach {self.url}: {cause}.{advice}")

    def _untrusted(self, shown: UnknownCertificate) -> Untrusted:
        faults = ["is not the one that was pinned"] if self.pin else []
        if shown.complaint:
            faults.append(f"has no authority that this machine trusts ({shown.complaint})")
        return Untrusted(
            f"The certificate of {self.url} {' and '.join(faults)}, so nothing was sent."
            f" Its fingerprint is {shown.fingerprint}.",
            shown.fingerprint,
        )

    def _failure(self, status: int, error: Json | None, sent: Json | None = None) -> ClientError:
        if error and (message := error.get("error_message")):
            if status == 401 and self.is_login and self.token:
                error = error | {"error_message": f"{message} Run `blazarlite login` to renew it."}
            return error_of(status, error, sent)
        if status in (429, 502, 503, 504):
            return Unavailable(f"{self.url} is unavailable (HTTP {status}).")
        return ClientError(f"{self.url} did not answer as blazarlite does (HTTP {status}).")


def _may_have_arrived(error: Unavailable, answer: _Answer | None) -> bool:
    if answer:
        return answer.status != 429
    # urllib wraps only the faults of connecting and of sending. The others are the address's.
    return not isinstance(error.__cause__, URLError | UnicodeError | http.client.InvalidURL | None)


@contextmanager
def naming_doubt(what: str, dry_run: bool | None = False) -> Iterator[None]:
    """Have the error of a booking whose reply is lost say that `what` may be booked."""
    try:
        yield
    except (ClientError, KeyboardInterrupt) as error:
        if not dry_run and (isinstance(error, KeyboardInterrupt) or error.may_have_arrived):
            error.args = (f"{error} If the server got the request, {what} may be booked.".lstrip(),)
        raise


def _header(name: str, value: object) -> str:
    """Write a header's value in UTF-8, for urllib, which sends it as Latin-1."""
    if set(text := str(value)) & set("\r\n"):
        raise BadArgument(f"{name}: must be one line.")
    return text.encode(errors="surrogateescape").decode("latin-1")


def _document(content: bytes) -> Json | None:
    try:
        document = json.loads(content)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def segment(typed: str) -> str:
    """Quote a name or an id as one part of a path. An empty one would name another route."""
    if not typed.strip():
        raise BadArgument("A name or an id must not be empty.")
    return quote(typed, safe="", errors="replace")


def query(**filters: str | None) -> str:
    given = {key: value for key, value in filters.items() if value is not None}
    return urlencode(given, errors="surrogateescape")


def connect(url: str | None = None, token: str | None = None) -> Connection:
    """Connect to the server that is given or in the environment, or else the one last used here.

    That is the server last logged in to, or last started, whichever came later.
    """
    named = os.environ.get("BLAZARLITE_URL", "").strip()
    url = base_url(url, "url") if url else named
    # The environment's token is not for another server than the environment's.
    is_elsewhere = named and url != named and url != base_url(named)
    token = (token or ("" if is_elsewhere else os.environ.get("BLAZARLITE_TOKEN", ""))).strip()
    saved, logins = ([], []) if url and token else (credentials.saved(), credentials.logins())
    chosen = next((login.url for login in logins if login.in_use), None)
    latest = chosen or credentials.latest_url(saved)
    url = base_url(url) if url else latest or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
    is_token_saved = not token
    of_serve = next((entry.token for entry in saved if entry.url == url), "")
    login = next((login for login in logins if login.url == url and not token), None)
    if login and (login.in_use or not (of_serve and credentials.is_served(url))):
        return Connection(url, login.token, is_login=True, pin=pin_for(url))
    if not (token := token or of_serve):
        raise ClientError(
            f"No token is saved for {url}. Run `blazarlite login URL`, start `blazarlite serve`,"
            " or set BLAZARLITE_TOKEN to one from `blazarlite token create`."
        )
    if not (token.isascii() and token.isprintable()):
        raise BadArgument("BLAZARLITE_TOKEN holds characters that no token has.")
    return Connection(url, token, is_token_saved=is_token_saved, pin=pin_for(url))


def pin_for(url: str) -> str | None:
    """The fingerprint that BLAZARLITE_FINGERPRINT gives, or else the one saved for a server."""
    if not url.startswith("https:"):
        return None
    if given := os.environ.get("BLAZARLITE_FINGERPRINT", "").strip():
        return read_fingerprint(given, "BLAZARLITE_FINGERPRINT")
    # With an address and a token in the environment, the saved files need not be readable.
    with suppress(ClientError):
        return credentials.known_pin(url)
    return None


def base_url(given: str, source: str = "BLAZARLITE_URL") -> str:
    """Check a server's address, and return it without the path of the API or the pages."""
    try:
        parts = urlsplit(given)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or set(given) & set("@?# "):
        raise BadArgument(f"{source} must look like http://127.0.0.1:1234.")
    # OpenStack's endpoint for the same server ends in /v1.
    return parts._replace(path=re.sub(r"(/v1|/ui)?/*$", "", parts.path)).geturl()

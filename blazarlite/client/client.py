"""The client that programs use."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, TypedDict
from uuid import uuid4

from blazarlite.client import waiting
from blazarlite.client.calls import id_of
from blazarlite.client.connection import TIMEOUT_SECONDS, connect, naming_doubt
from blazarlite.client.errors import (
    BadArgument,
    ClientError,
    InvalidInput,
    LeaseLost,
    NotEnoughHostsAvailable,
    QuotaExceeded,
)
from blazarlite.client.replies import Lease, LeaseReply
from blazarlite.client.reservations import INSTANCES, WHOLE_HOSTS, Size, all_of
from blazarlite.client.routes import Routes
from blazarlite.client.trust import read_fingerprint

if TYPE_CHECKING:
    from typing import Unpack

_REPEATS = 4
_LONGEST_REQUEST_SECONDS = 86_400


class LeaseFields(TypedDict, total=False):
    """The keywords that `Client.book` passes on to `create_lease`."""

    before_end_date: datetime | str | None
    not_before: datetime | str | None
    not_after: datetime | str | None
    notice_minutes: int | None
    note: str | None
    users: Sequence[str] | None
    command: Sequence[str] | None
    idempotency_key: str | None
    dry_run: bool | None


class BookKeywords(LeaseFields, total=False):
    """All the keywords of `Client.book`, which `Client.lease` takes too."""

    start: datetime | str
    duration: timedelta | None
    end: datetime | str | None
    gpu: int | None
    vcpus: int | None
    memory_mb: int | None
    disk_gb: int | None
    amount: int | None
    hosts: int | None
    where: Mapping[str, str] | Sequence[Any] | None
    sooner: bool
    wait: bool
    preemptible: bool | Literal["if_needed"]


class Client(Routes):
    """A method for each route of a blazarlite server, and a few that book and wait.

    Without `url` and `token`, it finds them as the commands do. `fingerprint` is that of a
    certificate for which no authority vouches, and `timeout` is for each request. Any `timeout`
    is a timedelta or seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        fingerprint: str | None = None,
        timeout: timedelta | float = TIMEOUT_SECONDS,
        clock: waiting.Clock | None = None,
    ) -> None:
        # An unset variable must not fall back on another server, or on an admin's saved token.
        for name, given in (("url", url), ("token", token)):
            if not (given is None or (isinstance(given, str) and given.strip())):
                raise BadArgument(f"{name}: must be text that is not empty, or None.")
        if not 0 < (seconds := _seconds(timeout)) <= _LONGEST_REQUEST_SECONDS:
            raise BadArgument("timeout: must be more than 0, and at most a day.")
        found = connect(url, token)
        self.connection = replace(
            found,
            pin=read_fingerprint(fingerprint, "fingerprint") if fingerprint else found.pin,
            timeout=seconds,
            repeats=_REPEATS,
            on_warning=_warn,
            on_unreachable=lambda zone: _warn(
                f"Zone {zone!r} did not answer; its leases are as they were last seen."
            ),
        )
        self._clock = clock or waiting.Clock()

    def __repr__(self) -> str:
        return f"<Client of {self.connection.url}>"

    def acting_for(self, project: str, user: str | None = None) -> Client:
        """Make a client whose requests count as those of a member of that project. For admins."""
        acting = copy(self)
        acting.connection = self.connection.acting_for(project, user)
        return acting

    def book(
        self,
        name: str,
        *,
        start: datetime | str = "now",
        duration: timedelta | None = None,
        end: datetime | str | None = None,
        gpu: int | None = None,
        vcpus: int | None = None,
        memory_mb: int | None = None,
        disk_gb: int | None = None,
        amount: int | None = None,
        hosts: int | None = None,
        where: Mapping[str, str] | Sequence[Any] | None = None,
        sooner: bool = False,
        wait: bool = False,
        preemptible: bool | Literal["if_needed"] = False,
        **fields: Unpack[LeaseFields],
    ) -> LeaseReply:
        """Book `amount` slots of a size, or whole `hosts` of at least that size.

        `start` may be "earliest". `where` is a filter, or the values that properties must have.
        Any other keyword goes to `create_lease`, which can also book several reservations.
        """
        if (duration is None) == (end is None):
            raise BadArgument("Give either duration or end.")
        # Someone who writes 4 may well mean hours.
        if not isinstance(duration, timedelta | None):
            raise BadArgument("duration: must be a timedelta, such as timedelta(hours=4).")
        size = Size(vcpus, memory_mb, disk_gb, {} if gpu is None else {"gpu": gpu})
        with naming_doubt(f"lease {name!r}", fields.get("dry_run")):
            return self.create_lease(
                name=name,
                start_date=start,
                end_date=end,
                duration_seconds=duration,
                sooner=sooner,
                wait=wait,
                preemptible=preemptible,
                reservations=[_reservation(size, amount, hosts, where)],
                **fields,
            )

    def wait(
        self, lease: Lease | str, status: str = "ACTIVE", timeout: timedelta | float | None = None
    ) -> Lease:
        """Wait until a lease has a status, even across a restart of the server.

        Raises LeaseLost if it never will, and TimedOut.
        """
        if not isinstance(status, str) or status.upper() not in waiting.STATUSES:
            raise BadArgument(f"status: must be one of {', '.join(waiting.STATUSES)}.")
        lease_id = id_of(lease)
        found, etag = waiting.wait_for(
            self.connection,
            lambda _: lease_id,
            lease.name if isinstance(lease, Lease) else lease_id,
            status.upper(),
            math.inf if timeout is None else _seconds(timeout),
            clock=self._clock,
        )
        return Lease(found, etag)

    def give_back(self, lease: Lease | str) -> None:
        """End a lease now, or delete it if it has not begun."""
        known = lease if isinstance(lease, Lease) else self.get_lease(lease)
        waiting.give_back(self.connection, known.json)

    @contextmanager
    def lease(
        self,
        name: str,
        *,
        timeout: timedelta | float | None = None,
        **keywords: Unpack[BookKeywords],
    ) -> Iterator[Lease]:
        """Book as `book` does, wait until the lease is ACTIVE, and give it back on the way out.

        It sets no signal handler, so SIGTERM skips that unless the program makes it raise.
        """
        if keywords.get("dry_run"):
            raise BadArgument("dry_run: there would be no lease to wait for; use book.")
        timeout = None if timeout is None else _seconds(timeout)
        key = keywords.get("idempotency_key")
        require_own = waiting.owner_check(self.connection, key)
        keywords["idempotency_key"] = key or str(uuid4())

        def book() -> Lease:
            require_own((booked := self.book(name, **keywords)).json)
            return booked

        try:
            booked = book()
        except KeyboardInterrupt:
            self._unbook(name, book)
            # Not the one that says that it may be booked.
            raise KeyboardInterrupt from None
        try:
            yield self.wait(booked, timeout=timeout)
        except BaseException:
            # The block's own error matters more.
            with suppress(ClientError):
                self._give_back_or_warn(booked)
            raise
        self._give_back_or_warn(booked)

    def _unbook(self, name: str, book: Callable[[], Lease]) -> None:
        """Give back a booking whose reply was not read. Its key finds it, if it was made."""
        try:
            self.give_back(book())
        except (NotEnoughHostsAvailable, QuotaExceeded, InvalidInput, LeaseLost):
            # A key that had booked something of ours would have got that lease.
            return
        except ClientError as error:
            _warn(f"Lease {name!r} may be booked, and could not be given back: {error}")

    def _give_back_or_warn(self, lease: Lease) -> None:
        try:
            self.give_back(lease)
        except (ClientError, KeyboardInterrupt) as error:
            _warn(f"Lease {lease.id} could not be given back: {str(error) or 'interrupted.'}")
            raise


def _seconds(timeout: timedelta | float) -> float:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    if not isinstance(seconds, int | float) or math.isnan(seconds):
        raise BadArgument("timeout: must be a timedelta, or a number of seconds.")
    return seconds


def _reservation(
    size: Size,
    amount: int | None,
    hosts: int | None,
    where: Mapping[str, str] | Sequence[Any] | None,
) -> Any:
    if isinstance(where, Mapping):
        where = all_of(["==", f"${name}", value] for name, value in where.items())
    elif isinstance(where, str) and not where.lstrip().startswith("["):
        raise BadArgument('where: must be a filter, or a dict such as {"gpu_model": "A100"}.')
    matching = {"resource_properties": where} if where else {}
    if hosts is None:
        return {"resource_type": INSTANCES, "amount": amount} | size.slot_fields() | matching
    if amount is not None:
        raise BadArgument("Give amount for slots or hosts for whole hosts, and not both.")
    whole = {"resource_type": WHOLE_HOSTS, "min": hosts, "max": hosts}
    return whole | {"hypervisor_properties": all_of(size.host_terms())} | matching


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=2)

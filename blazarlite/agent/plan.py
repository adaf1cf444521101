"""Deciding, from the grants and the machine's processes, who may use what and what must stop.

Nothing here reads or changes the machine. Times are by the server's clock.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from signal import SIGKILL, SIGTERM, Signals

from blazarlite.agent.orders import Order, Reply
from blazarlite.agent.state import Account, Grant
from blazarlite.agent.system import plain

Grants = tuple[Grant, ...]

GRACE_SECONDS = 10
SESSION_GRACE_SECONDS = 3
GIVE_UP_SECONDS = 30
LAST_WARNING_SECONDS = 60


@dataclass(frozen=True)
class Process:
    pid: int
    started: float
    """Seconds after the boot. With the pid, it names one process for good."""
    uid: int
    name: str
    gpus: frozenset[str] = frozenset()
    slice_uid: int | None = None
    """Whose slice it is in."""
    job: str | None = None
    """The lease's command that it is part of."""
    is_session: bool = False
    """It only carries a login, as sshd and the shell do, and its end would hang up on the work."""

    @property
    def key(self) -> tuple[int, float]:
        return self.pid, self.started


@dataclass(frozen=True)
class Access:
    """What one account may do, over all its grants."""

    account: Account
    is_live: bool
    keys: Mapping[str, int]
    """When each stops working."""
    gpus: tuple[str, ...]
    vcpus: int | None
    memory_mb: int | None
    """None is no limit."""


def clock_offset(known: int, server_now: float, own_now: float) -> int:
    """Follow the server's clock, but not the jitter of its whole seconds."""
    seen = server_now + 0.5 - own_now
    return known if abs(seen - known) < 2 else round(seen)


def take_orders(grants: Grants, reply: Reply) -> Grants:
    """Bring the record up to date with a reply."""
    known = {grant.order.id: grant for grant in grants}
    listed = [_ordered(known.pop(order.id, None), order) for order in reply.orders]
    unlisted = [
        replace(grant, is_listed=False, order=_outlived(grant.order, reply))
        for grant in known.values()
        if not grant.is_stopped
    ]
    return (*listed, *unlisted)


def _ordered(grant: Grant | None, order: Order) -> Grant:
    if grant is None or grant.is_stopped:
        return Grant(order, done=order.version, is_stopped=True) if order.stop else Grant(order)
    old = grant.order
    if order.stop:
        # Its size and its users still count until the work has gone.
        order = replace(old, stop=True, version=order.version, ends_at=order.ends_at)
    elif replace(grant, order=order).returning:
        # So does its old size here, or the work that stays could be killed for want of memory.
        order = replace(order, version=old.version, vcpus=old.vcpus, memory_mb=old.memory_mb)
    return replace(grant, order=order, is_listed=True)


def _outlived(order: Order, reply: Reply) -> Order:
    return replace(order, stop=True) if order.ends_at <= reply.now and not reply.held else order


def gpus_in_use(grants: Grants) -> set[str]:
    return {gpu for grant in grants for gpu in grant.open_gpus}


def _claimed(grants: Grants) -> set[str]:
    return {gpu for grant in grants for gpu in grant.claimed}


def open_free_gpus(grants: Grants, present: Collection[str], holders: Iterable[Process]) -> Grants:
    """Give each grant those of its GPUs that no process holds and no other grant still has."""
    taken = {gpu for process in holders for gpu in process.gpus} | _claimed(grants)
    given = {
        gpu: grant.order.id
        for grant in reversed(grants)
        if grant.is_live and grant.is_listed
        for gpu in grant.order.gpus
        if gpu in present and gpu not in taken
    }
    return tuple(
        replace(
            grant,
            opened=(
                *(gpu for gpu in grant.opened if gpu not in given),
                *(gpu for gpu, grant_id in given.items() if grant_id == grant.order.id),
            ),
        )
        for grant in grants
    )


def recover_gpus(grants: Grants, admitted: Mapping[str, Collection[int]]) -> Grants:
    """Make up for a lost record: a GPU whose node admits a grant's holder was opened to it."""
    return tuple(
        replace(
            grant,
            opened=tuple(
                gpu
                for gpu in grant.order.gpus
                if any(account.uid in admitted.get(gpu, ()) for account in grant.holders)
            ),
        )
        for grant in grants
    )


def inherited_gpus(
    order: Order, accounts: Sequence[Account], holders: Sequence[Process], began: float
) -> tuple[str, ...]:
    """List an order's GPUs that its lease's work holds, and nothing else does.

    The lease `began` so many seconds after the boot. An existing account's older work is its own.
    """
    made = [account for account in accounts if account.is_made]
    own: set[str] = set()
    others: set[str] = set()
    for process in holders:
        is_own = _is_of(process, accounts if process.started >= began else made)
        (own if is_own else others).update(process.gpus)
    return tuple(gpu for gpu in order.gpus if gpu in own - others)


def access(grants: Grants, now: float) -> list[Access]:
    """Add up the grants of each account that any of them has admitted."""
    accounts = {account.name: account for grant in grants for account in grant.accounts}
    # An admin may have moved an account to another user, while the first one's lease goes on.
    accounts |= {known.name: known for grant in grants if grant.is_live for known in grant.holders}
    return [_access(account, grants, now) for account in accounts.values()]


def _access(account: Account, grants: Grants, now: float) -> Access:
    held = [grant for grant in grants if account in grant.holders]
    live = [grant for grant in held if grant.is_live]
    keys = {
        key: order.logins_until
        for order in sorted((grant.order for grant in live), key=lambda order: order.logins_until)
        if now < order.logins_until
        for user in order.users
        if user.id == account.user_id
        for key in user.ssh_keys
    }
    # Work that is left over stays within what it had, and adds nothing to another lease.
    sizes = [grant.order for grant in held or grants if account in grant.accounts]
    return Access(
        account,
        is_live=bool(live),
        keys=keys,
        gpus=tuple(gpu for grant in live for gpu in grant.open_gpus),
        vcpus=_total([0 if order.whole else order.vcpus for order in sizes]),
        memory_mb=_total([0 if order.whole else order.memory_mb for order in sizes]),
    )


def _total(amounts: Sequence[int]) -> int | None:
    return sum(amounts) if all(amounts) else None


def retiring(stopping: Grant, grants: Grants) -> list[Account]:
    """List the accounts of the agent's making for which this grant is the last."""
    staying = {account.uid for grant in grants if grant.is_live for account in grant.holders}
    return [known for known in stopping.accounts if known.is_made and known.uid not in staying]


def victims(stopping: Grant, grants: Grants, processes: Iterable[Process]) -> list[Process]:
    """List the processes that end with a grant, or with the GPUs that a live one gives back."""
    if stopping.is_live:
        in_use = gpus_in_use(grants)
        return [
            process
            for process in processes
            if _is_of(process, stopping.accounts)
            and not process.gpus.isdisjoint(stopping.returning)
            and process.gpus.isdisjoint(in_use)
        ]
    leaving = retiring(stopping, grants)
    job = stopping.order.job
    lease_goes_on = bool(_live_orders(job, grants))
    return [
        process
        for process in processes
        if _is_of(process, leaving)
        or (_is_of(process, stopping.accounts) and not process.gpus.isdisjoint(stopping.opened))
        or (process.job == job and not lease_goes_on)
    ]


def _is_of(process: Process, accounts: Iterable[Account]) -> bool:
    """A made account's slice has only its own work, even under other uids, as in a container."""
    return any(
        process.uid == account.uid or (account.is_made and process.slice_uid == account.uid)
        for account in accounts
    )


def goes_on_without(user_id: str | None, job: str, grants: Grants) -> bool:
    """Whether the lease of that command goes on here, and no longer has this user."""
    orders = _live_orders(job, grants)
    return bool(orders) and all(user.id != user_id for order in orders for user in order.users)


def _live_orders(job: str, grants: Grants) -> list[Order]:
    return [grant.order for grant in grants if grant.is_live and grant.order.job == job]


def signals(
    ending: Sequence[Process], asked: Collection[tuple[int, float]], elapsed: float
) -> list[tuple[Process, Signals]]:
    """Say what to send now to processes that must end, of which some were `asked` already.

    The work is asked once, so that what it starts to save its results is left in peace. The
    sessions go after it.
    """
    if elapsed >= GRACE_SECONDS + SESSION_GRACE_SECONDS:
        return [(process, SIGKILL) for process in ending]
    work = [process for process in ending if process.gpus or not process.is_session]
    if not work:
        return [(process, SIGTERM) for process in ending if process.key not in asked]
    if elapsed >= GRACE_SECONDS:
        return [(process, SIGKILL) for process in work]
    return [] if asked else [(process, SIGTERM) for process in work]


def strangers(grants: Grants, holders: Iterable[Process]) -> dict[str, Process]:
    """Find the oldest holder of each GPU that no grant claims."""
    claimed = _claimed(grants)
    youngest_first = sorted(holders, key=lambda process: -process.started)
    return {gpu: process for process in youngest_first for gpu in process.gpus - claimed}


def warning(grant: Grant, now: float) -> tuple[tuple[str, ...], str | None]:
    """Return the warnings that are due, and the text to show if any of them is new."""
    order = grant.order
    if not grant.is_live or now >= order.ends_at:
        return grant.warnings, None
    lease = _your_lease(order)
    texts = {}
    for stage, at in (("soon", order.warn_at), ("now", order.ends_at - LAST_WARNING_SECONDS)):
        if at is not None and at <= now:
            texts[f"{stage} {order.ends_at}"] = (
                f"{lease} ends in {_span(order.ends_at - now)}, and its work will be stopped."
                " Save it, or extend the lease."
            )
    if order.idle_ends_at is not None and now < order.idle_ends_at < order.ends_at:
        texts[f"idle {order.idle_ends_at}"] = (
            f"{lease} is idle, and ends in {_span(order.idle_ends_at - now)} unless its work"
            " resumes or you run `blazarlite lease keep` where you booked it."
        )
    new = [text for key, text in texts.items() if key not in grant.warnings]
    return tuple(texts), new[-1] if new else None


def farewell(grant: Grant) -> str:
    lease = _your_lease(grant.order)
    if grant.returning:
        return f"{lease} has given back {', '.join(grant.returning)}. Work there is being stopped."
    return f"{lease} is over on this machine. Its work is being stopped, and your files stay."


def _your_lease(order: Order) -> str:
    return f'Your lease "{plain(order.lease_name, 80)}"'


def _span(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{round(seconds / 60)} minutes"

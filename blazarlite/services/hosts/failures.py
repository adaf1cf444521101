"""An operator fails a host or one of its devices, or puts it back in service."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from blazarlite.context import Context
from blazarlite.errors import InvalidStatus, NotFound
from blazarlite.model.caller import Caller
from blazarlite.model.devices import DeviceFailedBy
from blazarlite.model.holding import diff
from blazarlite.model.host_fields import FailedBy
from blazarlite.model.limits import one_line
from blazarlite.planner.goals import Cause, Change
from blazarlite.scheduling.devices import device_faults, set_device_faults
from blazarlite.scheduling.healing import clear_failures, fail_hosts, with_healing
from blazarlite.scheduling.queue import queued_from
from blazarlite.scheduling.reading import holders_of
from blazarlite.services.hosts.queries import find_host
from blazarlite.store.models import Host
from blazarlite.store.transaction import Writing
from blazarlite.views import View
from blazarlite.views.affected import Outcome, affected_views, lease_outcome
from blazarlite.views.hosts import BY_AN_OPERATOR, device_kinds, host_view


class Device(NamedTuple):
    """A device as a request names it."""

    host_id: str
    resource: str
    number: str


def fail_host(
    context: Context, caller: Caller, host_id: str, reason: str | None, dry_run: bool
) -> View:
    """Fail a host and heal its reservations. A repeat reports those that are still short."""

    def fail(tx: Writing, host: Host) -> None:
        words = reason or host.failures.get(FailedBy.OPERATOR, BY_AN_OPERATOR)
        fail_hosts(tx, {host.id: words}, FailedBy.OPERATOR)

    return _set_health(context, caller, host_id, fail, dry_run)


def recover_host(context: Context, caller: Caller, host_id: str, dry_run: bool) -> View:
    """Put a host back in service, and give back what its failure took."""

    def recover(tx: Writing, host: Host) -> None:
        host.bad_polls = 0
        clear_failures(tx, [host], list(FailedBy))

    return _set_health(context, caller, host_id, recover, dry_run)


def fail_device(
    context: Context, caller: Caller, device: Device, reason: str | None, dry_run: bool
) -> View:
    """Fail a device, and find another for whoever holds it."""

    def fail(reasons: dict[int, str], number: int) -> None:
        reasons[number] = reason or reasons.get(number, BY_AN_OPERATOR)

    return _set_device_health(context, caller, device, fail, dry_run)


def recover_device(context: Context, caller: Caller, device: Device, dry_run: bool) -> View:
    """Take back an operator's failure of a device. One that its agent reports ends by itself."""
    return _set_device_health(
        context, caller, device, lambda reasons, number: reasons.pop(number, None), dry_run
    )


def _set_device_health(
    context: Context,
    caller: Caller,
    device: Device,
    edit: Callable[[dict[int, str], int], object],
    dry_run: bool,
) -> View:
    """Have `edit` change the operator's reasons, by number, for the device's host and resource."""
    resource, holders = device.resource.lower(), set[int]()

    def change(tx: Writing, host: Host) -> None:
        reasons = device_faults(host, resource, DeviceFailedBy.OPERATOR)
        edit(reasons, _number_of(context, host, resource, device.number))
        bindings = set_device_faults(tx, host, resource, DeviceFailedBy.OPERATOR, reasons)
        holders.update(binding.reservation_id for binding in bindings)

    return _set_health(context, caller, device.host_id, change, dry_run, holders)


def _number_of(context: Context, host: Host, resource: str, number: str) -> int:
    """Raises NotFound if the host has no such device, and InvalidStatus if it has no number."""
    count, name = host.size.get(resource, 0), one_line(resource, longest=64)
    if not count:
        raise NotFound(f"Host {host.name} has no {name}.")
    if resource not in device_kinds(host, context.numbered):
        if context.in_cloud:
            raise InvalidStatus(
                "The cloud chooses devices itself, so they have no numbers here. Take the device"
                " out of service in the cloud, or fail the host."
            )
        raise InvalidStatus(f"The units of {name} have no numbers; see driver.numbered.")
    if number not in map(str, range(count)):
        raise NotFound(
            f"Host {host.name} has no {name} {one_line(number, longest=64)};"
            f" its numbers go from 0 to {count - 1}."
        )
    return int(number)


def _set_health(
    context: Context,
    caller: Caller,
    host_id: str,
    change: Callable[[Writing, Host], None],
    dry_run: bool,
    holders: Collection[int] = (),
) -> View:
    """Make a change and heal. By then, `holders` has the reservations whose device it is about."""

    def concerned(tx: Writing) -> set[int]:
        hosts = [find_host(tx, host_id).id]
        return {*holders_of(tx, hosts), *queued_from(tx, hosts)}

    def reply(tx: Writing, changes: Sequence[Change]) -> View:
        outcomes = [(change, _outcome(tx, change, holders)) for change in changes]
        affected = affected_views(tx, outcomes)
        return {
            "host": host_view(find_host(tx, host_id), context.numbered),
            "moved": [
                change.after.uuid
                for change, outcome in outcomes
                if _has_gained(change) or outcome == Outcome.RENUMBERED
            ],
            "missing": [
                row["reservation_id"] for row in affected if row["outcome"] == Outcome.MISSING
            ],
            "affected": affected,
        }

    return with_healing(
        context, caller, dry_run, concerned, lambda tx: change(tx, find_host(tx, host_id)), reply
    )


def _has_gained(change: Change) -> bool:
    before, after, cause, *_ = change
    has_more = min(after.counts) > min(before.counts) or diff(before.slots, after.slots).added
    return cause not in (Cause.REARRANGING, Cause.DISPLACING) and bool(
        has_more or diff(before.slots_ahead, after.slots_ahead).added
    )


def _outcome(tx: Writing, change: Change, holders: Collection[int]) -> Outcome | None:
    before, after, cause, *_ = change
    if (outcome := lease_outcome(change)) or cause == Cause.DISPLACING:
        return outcome
    if cause == Cause.REARRANGING:
        return Outcome.REARRANGED
    if tx.reservations[after.id].missing_resources:
        return Outcome.MISSING
    if min(after.counts) < min(before.counts):
        return Outcome.REDUCED
    if _has_gained(change):
        return Outcome.MOVED
    is_renumbered = before.impaired or (after.id in holders and not after.kept)
    return Outcome.RENUMBERED if is_renumbered else None

"""Taking a host's report, and dividing it between the leases that are there at that moment."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from blazarlite.context import Context
from blazarlite.errors import InvalidInput, ServiceUnavailable
from blazarlite.model.activity import (
    IDLE_SHARE,
    PARTS,
    VCPUS,
    ActivityReport,
    Level,
    Measurement,
    gauge,
)
from blazarlite.model.devices import Faults
from blazarlite.model.limits import FOREVER
from blazarlite.scheduling.idling import count_idleness_anew
from blazarlite.scheduling.writing import write_transaction
from blazarlite.services.activity.holders import Holder, holders_on
from blazarlite.services.hosts.queries import find_host
from blazarlite.store.models import Host, Lease, LeaseStatus

MOST_BUFFERED = 100_000


def take_report(context: Context, host_id: str, report: ActivityReport) -> None:
    """Buffer a report. Only work on a lease that was warned as idle is written at once."""
    if len(context.measurements) >= MOST_BUFFERED:
        raise ServiceUnavailable("Earlier reports have yet to be stored; try again shortly.")
    with context.database.read() as tx:
        if step := tx.head.clock.step:
            raise step.refusal()
        host = find_host(tx, host_id)
        holders = holders_on(tx, host.id)
        _require_known(context, host, holders, report)
        processors, faults = host.size.get(VCPUS, 0), tx.fleet.hosts[host.id].failed_devices
        measurements = list(_divided(report, holders, processors, faults, tx.now))
    for measurement in measurements:
        context.measurements.add(measurement.key, measurement)
    busy = {measurement.lease_id for measurement in measurements if measurement.is_busy}
    # In this process's buffer, another's scheduler would not see it in time.
    if resumed := busy & {holder.lease.id for holder in holders if holder.lease.idle_ends_at}:
        with write_transaction(context) as writing:
            for lease_id in resumed:
                lease = writing.session.get_one(Lease, lease_id)
                count_idleness_anew(writing, lease, "Work has resumed.")


def _require_known(
    context: Context, host: Host, holders: Sequence[Holder], report: ActivityReport
) -> None:
    for name, devices in report.devices.items():
        if devices and name not in context.numbered:
            raise InvalidInput(f"devices.{name}: the units of that resource have no numbers here")
        # A host that has shrunk may still have the numbers that it had, and work on them.
        known = {number for holder in holders for number in holder.devices.get(name, ())}
        known.update(device["number"] for device in host.devices.get(name, ()))
        for index, device in enumerate(devices):
            if device.number >= host.size.get(name, 0) and device.number not in known:
                raise InvalidInput(
                    f"devices.{name}[{index}].number: {host.name} has no {name} {device.number}"
                )


def _divided(
    report: ActivityReport, holders: Sequence[Holder], processors: int, faults: Faults, now: int
) -> Iterator[Measurement]:
    devices = {
        (name, device.number): (device.utilization, device.memory_mb)
        for name, listed in report.devices.items()
        for device in listed
        if device.utilization is not None
    }
    # Work goes on on a failed device after another has taken its place, and may be any lease's.
    has_stray_work = any(
        share >= IDLE_SHARE
        and not any(number in holder.devices.get(name, ()) for holder in holders)
        for (name, number), (share, _) in devices.items()
        if number in faults.get(name, ())
    )
    vcpus = {user.id: user.vcpus for user in report.users}
    by_user = defaultdict(list)
    for holder in holders:
        for user_id in holder.user_ids:
            by_user[user_id].append(holder)
    for holder in holders:
        lease = holder.lease
        if lease.status not in (LeaseStatus.ACTIVE, LeaseStatus.TERMINATING):
            continue
        own = {
            (name, number): devices[name, number]
            for name, numbers in holder.devices.items()
            for number in numbers
            if (name, number) in devices
        }
        levels: dict[str, Level | None] = {
            gauge(name, number): Level(name, round(share * PARTS), 1, memory_mb)
            for (name, number), (share, memory_mb) in own.items()
        }
        used = {user_id: vcpus[user_id] for user_id in holder.user_ids if user_id in vcpus}
        levels |= _processor_levels(holder, used, by_user)
        # All that its users run counts, as nothing says under which of their leases it runs.
        load = sum(used.values()) / max(1, min(holder.vcpus, processors))
        shares = (load, *(share for share, _ in own.values()))
        is_busy = has_stray_work or max(shares) >= IDLE_SHARE
        at = min(now, lease.end_at, lease.deleted_at or FOREVER)
        if levels:
            owners = (lease.user_id, lease.past_owners)
            yield Measurement(
                lease.id, holder.host_id, at, holder.held_since, *owners, levels, is_busy
            )


def _processor_levels(
    holder: Holder, used: Mapping[str, float], by_user: Mapping[str, Sequence[Holder]]
) -> dict[str, Level | None]:
    """Divide each user's processors between their leases on the host, as those have booked them.

    Nothing is counted if a user has leases of two projects there: each would see the other's use.
    """
    projects = {other.lease.project_id for user_id in used for other in by_user[user_id]}
    levels: dict[str, Level | None] = {}
    for user_id, vcpus in used.items():
        booked = sum(other.vcpus for other in by_user[user_id])
        share = holder.vcpus / booked if booked else 1 / len(by_user[user_id])
        # The booked processors count once, however many share them.
        level = Level(VCPUS, round(vcpus * share * PARTS), 0 if levels else holder.vcpus)
        levels[gauge(VCPUS, user_id)] = level if len(projects) == 1 else None
    return levels

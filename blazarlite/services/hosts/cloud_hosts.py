"""The fleet under a driver whose cloud has the hosts."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sqlalchemy import select

from blazarlite.drivers import Cancelled, DriverError
from blazarlite.drivers.cloud import Cloud, FoundHost
from blazarlite.errors import CloudUnavailable, HostNotEligible, NotFound
from blazarlite.services.context import Context
from blazarlite.services.hosts.following import Following, report_problem
from blazarlite.services.ledger.misfits import heal_misfits
from blazarlite.services.ledger.transaction import changing
from blazarlite.services.limits import one_line
from blazarlite.store.models import Host, LedgerHead
from blazarlite.store.queries import among
from blazarlite.store.transaction import Reading, Writing

log = logging.getLogger(__name__)

AFTER_FAILURE_SECONDS = 30
_RETIRING_SECONDS = 7 * 24 * 3600
"""After this long, what becomes of a deleted host is no longer our business."""


class Listing:
    """What the cloud answered to a request's question, outside the ledger's lock."""

    def __init__(self, cloud: Cloud, names: Collection[str] | None = None) -> None:
        try:
            found = cloud.find_hosts(lambda: False, names) if names is None or names else []
        except DriverError as error:
            cause = one_line(str(error))
            raise CloudUnavailable(f"The cloud could not be asked for hosts: {cause}") from error
        self.hosts = {each.name: each for each in found}
        self._by_service = defaultdict(list)
        for each in self.hosts.values():
            self._by_service[each.details.get("service_name")].append(each)

    def named(self, name: str, where: str) -> FoundHost:
        matches = [self.hosts[name]] if name in self.hosts else self._by_service.get(name, [])
        if not matches:
            raise NotFound(f"{where}name: the cloud has no host named {name}.")
        if len(matches) > 1:
            raise HostNotEligible(
                f"{where}name: {name} is the service of {len(matches)} hosts; name one of them."
            )
        return matches[0]


def obstacle_of(found: FoundHost) -> str | None:
    return one_line(found.obstacle) if found.obstacle else report_problem(found)


def fleet_ids(tx: Reading) -> dict[str, int]:
    """By name."""
    return {host.name: host.id for host in tx.fleet.hosts.values() if not host.deleted}


def keep_fleet(
    context: Context, cloud: Cloud, cancelled: Cancelled, only: Collection[str] | None = None
) -> None:
    with context.database.read() as tx:
        present = set(fleet_ids(tx))
        deleted = select(Host.name).where(Host.deleted_at > tx.now - _RETIRING_SECONDS)
        retired = set(tx.session.scalars(deleted)) - present
    if only is not None:
        present, retired = present.intersection(only), retired.intersection(only)
    cloud.keep_hosts(sorted(present), sorted(retired), cancelled)


def keep_soon(tx: Writing, context: Context) -> None:
    """With an add or a delete, in case `keep_now` fails or is never reached."""
    soon = tx.now + AFTER_FAILURE_SECONDS
    if context.cloud and (tx.session.scalar(select(LedgerHead.next_repair_at)) or 0) > soon:
        tx.set_head(next_repair_at=soon)


def keep_now(context: Context, names: Collection[str]) -> None:
    """The change has committed, so a fault from here on is left to the periodic pass."""
    if not (cloud := context.cloud) or not names:
        return
    try:
        keep_fleet(context, cloud, lambda: False, only=names)
    except Exception as error:
        log.error(
            "the cloud was not told of a change of the fleet",
            extra={"error": str(error)},
            exc_info=not isinstance(error, DriverError),
        )


def refresh_hosts(context: Context, cloud: Cloud, cancelled: Cancelled) -> None:
    """Follow changes of size and properties in the cloud. A missing host is for health polls."""
    with context.database.read() as glance:
        ids = fleet_ids(glance)
    reports = _usable(cloud.find_hosts(cancelled, ids.keys()) if ids else [], ids)
    with context.database.read() as glance:
        following = Following(glance.fleet, context.settings)
        hosts = _present(glance, reports)
        if cloud.chooses_hosts:
            reports |= _without_new_shrinks(context, following, hosts, reports)
        behind = [host.id for host in hosts if following.is_behind(host, reports[host.id])]
    if not behind:
        return
    # All at once, or hosts that are relabelled together would seem to have parted.
    with changing(context) as tx:
        following, hosts = Following(tx.fleet, context.settings), _present(tx, behind)
        for host in hosts:
            following.follow(host, reports[host.id])
        tx.hosts_changed(hosts)
        heal_misfits(tx, context.settings, {host.id for host in hosts})
    log.info("hosts changed in the cloud", extra={"hosts": len(hosts)})


def _without_new_shrinks(
    context: Context, following: Following, hosts: Iterable[Host], reports: Mapping[int, FoundHost]
) -> dict[int, FoundHost]:
    """A node shows no GPUs while its kubelet or device plug-in restarts, and its pods run on.

    So a shrink, like bad health, counts only once it has been seen several times in a row.
    """
    shrunk = [host for host in hosts if following.has_shrunk(host, reports[host.id])]
    seen = {host.id: context.shrinks_seen.get(host.id, 0) + 1 for host in shrunk}
    context.shrinks_seen.clear()
    context.shrinks_seen.update(seen)
    return {
        host.id: replace(reports[host.id], size=dict(host.size))
        for host in shrunk
        if seen[host.id] < context.settings.driver.health_failures
    }


def _usable(found: Iterable[FoundHost], ids: Mapping[str, int]) -> dict[int, FoundHost]:
    reports = {}
    for each in (each for each in found if each.name in ids):
        if problem := report_problem(each):
            log.warning("host not followed", extra={"host": each.name, "error": problem})
        else:
            reports[ids[each.name]] = each
    return reports


def _present(tx: Reading, host_ids: Collection[int]) -> list[Host]:
    chosen = select(Host).where(among(Host.id, host_ids), Host.deleted_at.is_(None))
    return list(tx.session.scalars(chosen.order_by(Host.id)))

"""The driver's calls, each of which brings the cloud to the state that it is told."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from threading import Semaphore
from typing import Any

import openstack
from keystoneauth1.exceptions import ClientException
from openstack.exceptions import SDKException

from blazarlite.config import DriverSettings
from blazarlite.drivers.calls import REQUESTS_AT_ONCE, Call
from blazarlite.drivers.cloud import Cloud, FoundHost, Holding, Prepared
from blazarlite.drivers.openstack.drift import Survey
from blazarlite.drivers.openstack.flavors import NAME_PREFIX
from blazarlite.drivers.openstack.instances import Instances
from blazarlite.drivers.openstack.inventory import find_hosts, is_down
from blazarlite.drivers.openstack.site import Remembered, Site
from blazarlite.drivers.openstack.snapshots import collect_late_snapshots, take_snapshots
from blazarlite.drivers.openstack.whole_hosts import WholeHosts
from blazarlite.drivers.protocol import Cancelled, Change, DriverError
from blazarlite.errors import InvalidSettings

_PREPARATIONS_AT_ONCE = 2
"""So that a series of 500 leases, just booked, holds up no start."""
_HOSTS_PER_TIMEOUT = 50


class OpenStackDriver(Cloud):
    def __init__(self, settings: DriverSettings) -> None:
        self._settings, self._remembered = settings, Remembered()
        self._requests = Semaphore(REQUESTS_AT_ONCE)
        self._early_turns = Semaphore(_PREPARATIONS_AT_ONCE)
        try:
            # It reads clouds.yaml, and sends nothing yet: the cloud may be away at our start.
            self._connection = openstack.connect(
                cloud=settings.openstack.cloud or None,
                api_timeout=settings.openstack.request_seconds,
                app_name="blazarlite",
            )
        except (ClientException, SDKException) as error:
            raise InvalidSettings(f"driver.openstack.cloud: {error}") from error

    def find_hosts(
        self, cancelled: Cancelled, names: Collection[str] | None = None
    ) -> list[FoundHost]:
        site = self._reading(cancelled)
        return find_hosts(site.nova, site.placement, site.settings.gpu_class, names)

    def keep_hosts(
        self, hosts: Collection[str], retired: Collection[str], cancelled: Cancelled
    ) -> None:
        self._site(cancelled).keep_hosts(hosts, retired)

    def health(self, hosts: Sequence[str], cancelled: Cancelled) -> list[str]:
        site = self._site(cancelled)
        computes = site.nova.computes()
        services = {host: computes.get(site.compute_of(host) or "") for host in hosts}
        return [host for host, compute in services.items() if is_down(site.nova, compute)]

    def find_flavor(self, name_or_id: str, project_id: str | None) -> dict[str, Any] | None:
        nova = self._site(lambda: False).nova
        # As a path, these would name Nova's listing or another route.
        is_path = name_or_id in ("detail", ".", "..") or "/" in name_or_id
        flavor = None if is_path else nova.flavor(name_or_id)
        flavor = flavor or next(
            (each for each in nova.flavors() if each["name"] == name_or_id), None
        )
        if (
            not flavor
            or flavor["name"].startswith(NAME_PREFIX)
            or flavor["OS-FLV-DISABLED:disabled"]
        ):
            return None
        is_open = flavor["os-flavor-access:is_public"] or project_id is None
        if not (is_open or project_id in nova.projects_with(flavor["id"])):
            return None
        return {key: value for key, value in flavor.items() if key != "links"}

    def size_problem(self, size: Mapping[str, int]) -> str | None:
        if not (size.get("vcpus") and size.get("memory_mb")):
            return "Nova needs vcpus and memory_mb above 0"
        return None

    def on_prepare(self, change: Change, cancelled: Cancelled) -> Prepared:
        site, holding = self._site(cancelled), Holding.of(change)
        kind = _kind_of(site, holding)
        is_early = change.lease["status"] == "PENDING"
        with site.call.turn(self._early_turns) if is_early else nullcontext():
            aggregate = kind.prepare()
            kind.drop_strays(aggregate)
        return Prepared(aggregate["id"])

    def on_start(self, change: Change, cancelled: Cancelled) -> None:
        kind = _kind_of(self._site(cancelled, len(change.hosts)), Holding.of(change))
        kind.bind(kind.prepare())

    def on_before_end(self, change: Change, cancelled: Cancelled) -> None:
        if self._wants_snapshots(change):
            site, holding = self._site(cancelled), Holding.of(change)
            kind, hosts = _kind_of(site, holding), set(change.hosts) - set(change.failed)
            servers = sorted(server for host in hosts for server in kind.servers_on(host))
            take_snapshots(site, holding, servers, change.lease["end_date"])

    def on_end(self, change: Change, cancelled: Cancelled) -> None:
        site, holding = self._site(cancelled, len(change.host_details)), Holding.of(change)
        kind, goes_on = _kind_of(site, holding), change.reason == "change"
        for host in change.removed:
            kind.close(host)
        if goes_on and change.reservation["standby"] and holding.slots:
            # A standby may have taken over, which binds no new host.
            kind.bind(kind.prepare())
        aggregate = site.nova.aggregate(holding.id, holding.aggregate_id)
        for host in change.removed:
            if goes_on and host in change.failed and kind.servers_on(host):
                raise DriverError(
                    "its servers are kept for evacuation until it recovers or the lease ends"
                )
            kind.release(aggregate, host)

    def on_dismantle(self, change: Change, cancelled: Cancelled) -> None:
        site, holding = self._site(cancelled), Holding.of(change)
        _kind_of(site, holding).dismantle(site.nova.aggregate(holding.id, holding.aggregate_id))
        if self._wants_snapshots(change):
            collect_late_snapshots(site, holding)

    def find_drift(self, holdings: Sequence[Holding], cancelled: Cancelled) -> set[str]:
        return Survey(self._reading(cancelled)).drifted(holdings)

    def _wants_snapshots(self, change: Change) -> bool:
        action: str = change.reservation["before_end"]
        default = self._settings.openstack.before_end
        return (default if action == "default" else action) == "snapshot"

    def _reading(self, cancelled: Cancelled) -> Site:
        """For a walk over the cloud, which waits for nothing: each request has its own time-out."""
        return self._site(cancelled, hosts=math.inf)

    def _site(self, cancelled: Cancelled, hosts: float = 0) -> Site:
        """Each host takes several requests, and a retry starts again from the first."""
        seconds = self._settings.timeout_seconds * max(1, hosts / _HOSTS_PER_TIMEOUT)
        call = Call(self._requests, seconds, cancelled)
        return Site(call, self._connection, self._settings.openstack, self._remembered)


def _kind_of(site: Site, holding: Holding) -> Instances | WholeHosts:
    return WholeHosts(site, holding) if holding.whole else Instances(site, holding)

"""A whole-host reservation: its hosts leave the freepool for an aggregate of one project."""

from collections.abc import Sequence

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.openstack.api import Json
from blazarlite.drivers.openstack.instances import metadata_of
from blazarlite.drivers.openstack.nova import moved_to
from blazarlite.drivers.openstack.site import Site
from blazarlite.drivers.protocol import BrokenHosts

ZONE_PREFIX = "blazar_"


class WholeHosts:
    def __init__(self, site: Site, holding: Holding) -> None:
        self._site, self._nova, self._holding = site, site.nova, holding

    def prepare(self) -> Json:
        holding = self._holding
        return self._nova.ensure_aggregate(
            holding.id, holding.aggregate_id, metadata_of(holding), ZONE_PREFIX + holding.id
        )

    def drop_strays(self, aggregate: Json, strays: Sequence[str]) -> None:
        for host in strays:
            self._site.set_member(aggregate, host, False)

    def bind(self, aggregate: Json) -> None:
        site, holding, pool = self._site, self._holding, self._site.freepool()
        new = [host for host in holding.slots if site.compute_of(host) not in aggregate["hosts"]]
        if broken := [host for host in new if not site.compute_of(host) or self._is_in_use(host)]:
            raise BrokenHosts(broken)
        if new and "availability_zone" in aggregate["metadata"] and self._cannot_change_zone(new):
            self._nova.set_metadata(aggregate, {"availability_zone": None})
        for host in holding.slots:
            site.set_member(aggregate, host, True)
            site.set_member(pool, host, bool(holding.standby.get(host)))

    def close(self, host: str) -> None:
        self._site.set_member(self._site.freepool(), host, True)

    def servers_on(self, host: str) -> set[str]:
        """The project's alone, so that no release ever deletes another's."""
        root = self._site.placement.provider(host)
        consumers = self._site.placement.part(root, "allocations") if root else {}
        return {
            each["id"]
            for each in self._nova.existing(consumers)
            if each["tenant_id"] == self._holding.project_id and not moved_to(each, host)
        }

    def release(self, aggregate: Json | None, host: str) -> None:
        self._nova.delete_servers(lambda: self.servers_on(host))
        if aggregate:
            self._site.set_member(aggregate, host, False)

    def dismantle(self) -> None:
        """It has nothing but its aggregate."""

    def _is_in_use(self, host: str) -> bool:
        servers = self._nova.servers(host=self._site.compute_of(host))
        return any(each["tenant_id"] != self._holding.project_id for each in servers)

    def _cannot_change_zone(self, hosts: Sequence[str]) -> bool:
        """A host is in one zone at most, and keeps it while it has servers."""
        computes = {self._site.compute_of(host) for host in hosts}
        zones = [each for each in self._nova.aggregates() if each["availability_zone"]]
        is_zoned = any(computes.intersection(each["hosts"]) for each in zones)
        return is_zoned or any(map(self.servers_on, hosts))

"""A whole-host reservation: its hosts leave the freepool for an aggregate of one project.

That aggregate is an availability zone, which Nova never lets it shed. Hosts that cannot change
their zone go into a second aggregate, without one.
"""

from collections.abc import Sequence
from functools import cached_property

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.openstack.api import Json
from blazarlite.drivers.openstack.instances import metadata_of
from blazarlite.drivers.openstack.nova import moved_to
from blazarlite.drivers.openstack.site import UNZONED, Site, is_reservations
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

    def drop_strays(self, aggregate: Json) -> None:
        own = {*self._holding.slots, *self._holding.releasing}
        for each in self._with_unzoned(aggregate):
            for host in self._site.hosts_in(each) - own:
                self._site.set_member(each, host, False)

    def bind(self, aggregate: Json) -> None:
        site, holding, pool = self._site, self._holding, self._site.freepool()
        apart = site.hosts_in(self._unzoned) if self._unzoned else set()
        new = sorted(holding.slots.keys() - site.hosts_in(aggregate) - apart)
        if broken := [host for host in new if not self._is_available(host)]:
            raise BrokenHosts(broken)
        homes = dict.fromkeys(holding.slots, aggregate)
        if apart := (apart | self._keeping_their_zone(new)) & homes.keys():
            name = holding.id + UNZONED
            self._unzoned = self._nova.ensure_aggregate(name, None, metadata_of(holding))
            homes |= dict.fromkeys(apart, self._unzoned)
        for host, home in homes.items():
            site.set_member(home, host, True)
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
        if compute := self._site.compute_of(host):
            self._nova.finish_deletions(compute)
        for each in self._with_unzoned(aggregate):
            self._site.set_member(each, host, False)

    def dismantle(self, aggregate: Json | None) -> None:
        """A host is still there if Blazar failed to end the lease, having forgotten its hosts."""
        site = self._site
        if aggregate and aggregate["hosts"]:
            leased = filter(is_reservations, self._nova.aggregates())
            others = (site.hosts_in(each) for each in leased if each["id"] != aggregate["id"])
            for host in site.hosts_in(aggregate).difference(*others):
                # Without a child provider it is not of the fleet, and its servers are ordinary.
                if site.placement.child(host):
                    self.close(host)
                    self.release(aggregate, host)
        for each in self._with_unzoned(aggregate):
            self._nova.delete_aggregate(each)

    @cached_property
    def _unzoned(self) -> Json | None:
        return self._nova.aggregate(self._holding.id + UNZONED, None)

    def _with_unzoned(self, aggregate: Json | None) -> list[Json]:
        return [each for each in (aggregate, self._unzoned) if each]

    def _is_available(self, host: str) -> bool:
        if not (compute := self._site.compute_of(host)):
            return False
        servers = self._nova.finish_deletions(compute)
        return all(each["tenant_id"] == self._holding.project_id for each in servers)

    def _keeping_their_zone(self, hosts: Sequence[str]) -> set[str]:
        """A host is in one zone at most, and keeps it while it has servers."""
        zones = [each for each in self._nova.aggregates() if each["availability_zone"]]
        zoned = {compute for each in zones for compute in each["hosts"]}
        return {
            host for host in hosts if self._site.compute_of(host) in zoned or self.servers_on(host)
        }

"""An instance reservation: a private flavor that needs one unit of a resource class of its own."""

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.openstack.api import Json
from blazarlite.drivers.openstack.flavors import NAME_PREFIX, ensure_flavor
from blazarlite.drivers.openstack.nova import moved_to
from blazarlite.drivers.openstack.placement import CHILD_PREFIX, class_of
from blazarlite.drivers.openstack.site import OWNER_KEY, Site
from blazarlite.drivers.protocol import BrokenHosts, DriverError

_MAY_HAVE_NO_HOST = ["SHELVED_OFFLOADED", "ERROR", "BUILD"]


def metadata_of(holding: Holding) -> dict[str, str]:
    owner = dict.fromkeys(("filter_tenant_id", OWNER_KEY), holding.project_id)
    return owner if holding.whole else owner | {"reservation": holding.id}


class Instances:
    def __init__(self, site: Site, holding: Holding) -> None:
        self._site, self._nova, self._placement = site, site.nova, site.placement
        self._holding, self._class = holding, class_of(holding.id)

    def prepare(self) -> Json:
        holding = self._holding
        self._placement.send("PUT", f"/resource_classes/{self._class}")
        ensure_flavor(self._nova, holding, self._site.settings.gpu_class)
        return self._nova.ensure_aggregate(holding.id, holding.aggregate_id, metadata_of(holding))

    def drop_strays(self, aggregate: Json) -> None:
        own = {*self._holding.slots, *self._holding.releasing}
        offering = self._placement.providers(resources=f"{self._class}:1")
        with_slots = {name.removeprefix(CHILD_PREFIX) for name in offering}
        for host in (self._site.hosts_in(aggregate) | with_slots) - own:
            self.close(host)
            if not self.servers_on(host):
                self.release(aggregate, host)
        if not own:
            self._nova.set_projects_with(self._holding.id, set())

    def bind(self, aggregate: Json) -> None:
        """The flavor comes last, so that whoever sees it can boot it."""
        holding, pool = self._holding, self._site.freepool()
        children = {host: self._placement.ensure_child(host) for host in holding.slots}
        if unknown := [host for host, child in children.items() if not child]:
            raise BrokenHosts(unknown)
        for host, child in children.items():
            assert child
            self._site.set_member(pool, host, True)
            self._site.set_member(aggregate, host, True)
            slots = holding.slots[host]
            self._placement.set_slots(child, self._class, slots, holding.standby.get(host, 0))
            if len(self._placement.consumers(child, self._class)) > slots:
                self._delete_newest(host, but=slots)
        self._nova.set_projects_with(holding.id, {holding.project_id})

    def close(self, host: str) -> None:
        if child := self._placement.child(host):
            self._placement.withhold_slots(child, self._class)

    def servers_on(self, host: str) -> set[str]:
        """Placement also knows those that are soft-deleted or on their way there."""
        child = self._placement.child(host)
        consumers = self._placement.consumers(child, self._class) if child else set()
        return {
            each["id"]
            for each in self._nova.existing(consumers)
            if moved_to(each, host) not in self._holding.slots
        }

    def release(self, aggregate: Json | None, host: str) -> None:
        if child := self._placement.child(host):
            self._nova.delete_servers(lambda: self.servers_on(host))
            if self._nova.existing(self._placement.consumers(child, self._class)):
                raise DriverError("Nova counts evacuated servers there until its compute restarts")
            self._site.call.wait_until(
                lambda: not self._placement.consumers(child, self._class),
                f"waiting for Nova to give up its allocations on {host}",
            )
            self._placement.remove_slots(child, self._class)
        if aggregate:
            self._site.set_member(aggregate, host, False)

    def dismantle(self, aggregate: Json | None) -> None:
        holding = self._holding
        if aggregate:
            self._nova.delete_aggregate(aggregate)
        self._nova.set_projects_with(holding.id, set())
        self._nova.delete_servers(self._servers_of_the_flavor)
        path = f"/resource_classes/{self._class}"
        self._placement.send("DELETE", path, unless=[404, 409])
        if self._placement.get(path):
            # It has slots on a host that the ledger does not know of.
            for name, child in self._placement.providers().items():
                if name.startswith(CHILD_PREFIX) and self._class in self._placement.part(
                    child, "inventories"
                ):
                    self.close(name.removeprefix(CHILD_PREFIX))
                    self.release(None, name.removeprefix(CHILD_PREFIX))
            self._placement.send("DELETE", path, unless=[404])
        if holding.server_group_id:
            self._nova.send("DELETE", f"/os-server-groups/{holding.server_group_id}", unless=[404])
        self._nova.send("DELETE", f"/flavors/{holding.id}", unless=[404])

    def _servers_of_the_flavor(self) -> set[str]:
        """Nova's own filter misses those that were booted before the flavor was remade.

        Placement knows them while they have a host, and the rest still bear the flavor's name.
        """
        holding, name = self._holding, NAME_PREFIX + self._holding.id
        hostless = self._nova.servers(project_id=holding.project_id, status=_MAY_HAVE_NO_HOST)
        earlier = [each for each in hostless if each["flavor"]["original_name"] == name]
        return {each["id"] for each in (*self._nova.servers(flavor=holding.id), *earlier)}

    def _delete_newest(self, host: str, but: int) -> None:
        servers = self._nova.existing(self.servers_on(host))
        by_age = sorted(servers, key=lambda server: server["created"])
        extra = {server["id"] for server in by_age[but:]}
        self._nova.delete_servers(lambda: [each["id"] for each in self._nova.existing(extra)])

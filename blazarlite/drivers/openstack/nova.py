"""Nova's aggregates, flavors and servers."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote

from blazarlite.drivers.openstack.api import Json, Service
from blazarlite.drivers.protocol import DriverError

_WITH_SIZES = "2.53"
"""Later, listing hypervisors asks each compute for its uptime, and so hangs with any of them."""


def moved_to(server: Json, host: str) -> str | None:
    """An evacuated server keeps its allocation on its old host until that compute restarts."""
    now_on: str | None = server.get("OS-EXT-SRV-ATTR:hypervisor_hostname")
    return now_on if now_on != host else None


class Nova(Service):
    NAME, PROXY, MICROVERSION = "Nova", "compute", "2.61"

    def hypervisors(self) -> list[Json]:
        return list(self.listed("/os-hypervisors/detail", "hypervisors", _WITH_SIZES))

    def computes(self) -> dict[str, Json]:
        found = self.listed("/os-services", "services", binary="nova-compute")
        return {each["host"]: each for each in found}

    def aggregates(self) -> list[Json]:
        return list(self.listed("/os-aggregates", "aggregates"))

    def aggregate(self, name: str, likely_id: int | None) -> Json | None:
        """Without its id, Nova has to list them all."""
        known = likely_id and self.get(f"/os-aggregates/{likely_id}").get("aggregate")
        candidates = [known] if known and known["name"] == name else self.aggregates()
        return next((each for each in candidates if each["name"] == name), None)

    def ensure_aggregate(
        self, name: str, likely_id: int | None, metadata: Mapping[str, str], zone: str | None = None
    ) -> Json:
        """`zone` is for a new one only."""
        aggregate = self.aggregate(name, likely_id)
        if not aggregate:
            body = {"name": name} | ({"availability_zone": zone} if zone else {})
            made = self.send("POST", "/os-aggregates", {"aggregate": body}, unless=[409])
            if not made:
                return self.ensure_aggregate(name, None, metadata, zone)
            aggregate = {"hosts": [], "metadata": {}} | made["aggregate"]
        if not metadata.items() <= aggregate["metadata"].items():
            self._act_on(aggregate, {"set_metadata": {"metadata": dict(metadata)}})
        return aggregate

    def delete_aggregate(self, aggregate: Json) -> None:
        for compute in list(aggregate["hosts"]):
            self.set_member(aggregate, compute, False)
        self.send("DELETE", f"/os-aggregates/{aggregate['id']}", unless=[404])

    def set_member(self, aggregate: Json, compute: str, is_member: bool) -> None:
        if (compute in aggregate["hosts"]) != is_member:
            # Those statuses mean that someone else has done it meanwhile.
            action, status = ("add_host", 409) if is_member else ("remove_host", 404)
            self._act_on(aggregate, {action: {"host": compute}}, unless=[status])
            if (compute in aggregate["hosts"]) != is_member:
                raise DriverError(f"Nova refused {action} for {compute}")

    def _act_on(self, aggregate: Json, action: Json, unless: Collection[int] = ()) -> None:
        path = f"/os-aggregates/{aggregate['id']}"
        reply = self.send("POST", f"{path}/action", action, unless=unless)
        aggregate.update((reply or self.send("GET", path))["aggregate"])

    def flavors(self) -> list[Json]:
        return list(self.listed("/flavors/detail", "flavors", is_public="None"))

    def flavor(self, flavor_id: str) -> Json | None:
        return self.get(f"/flavors/{quote(flavor_id, safe='')}").get("flavor")

    def projects_with(self, flavor_id: str) -> set[str]:
        reply = self.get(f"/flavors/{quote(flavor_id, safe='')}/os-flavor-access")
        return {each["tenant_id"] for each in reply.get("flavor_access", ())}

    def set_projects_with(self, flavor_id: str, wanted: set[str]) -> None:
        for project_id in self.projects_with(flavor_id) ^ wanted:
            action, status = ("add", 409) if project_id in wanted else ("remove", 404)
            body = {f"{action}TenantAccess": {"tenant": project_id}}
            self.send("POST", f"/flavors/{flavor_id}/action", body, unless=[status])

    def servers(self, **query: Any) -> list[Json]:
        return list(self.listed("/servers/detail", "servers", all_tenants=1, **query))

    def finish_deletions(self, compute: str) -> list[Json]:
        """Returns the servers that stay. Until a deleted one has gone, it pins its host's zone."""
        servers = self.servers(host=compute)
        deleted = {each["id"] for each in servers if each["status"] == "DELETED"}
        self.delete_servers(lambda: [each["id"] for each in self.existing(deleted)])
        return [each for each in servers if each["id"] not in deleted]

    def existing(self, consumer_ids: Iterable[str]) -> list[Json]:
        """Placement's consumer may also be a migration, which ends by itself or with its server."""
        replies = (self.get(f"/servers/{each}") for each in consumer_ids)
        return [reply["server"] for reply in replies if reply]

    def delete_servers(self, find: Callable[[], Collection[str]]) -> None:
        """Until `find` gives no more ids. By force, as a soft delete would keep the capacity."""
        asked: set[str] = set()

        def are_gone() -> bool:
            left = set(find())
            for server_id in left - asked:
                path = f"/servers/{server_id}/action"
                self.send("POST", path, {"forceDelete": None}, unless=[404])
            asked.update(left)
            # Placement, which `find` may ask, forgets a server before Nova does.
            return not (left or self.existing(asked))

        self.call.wait_until(are_gone, "waiting for Nova to delete servers")

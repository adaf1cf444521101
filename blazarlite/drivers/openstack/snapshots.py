"""`before_end: snapshot`: an image of each server, owned by the lease's project."""

from collections.abc import Iterable

from blazarlite.drivers.cloud import Holding
from blazarlite.drivers.openstack.api import Json, Service
from blazarlite.drivers.openstack.site import Site
from blazarlite.drivers.protocol import DriverError

_MARK = "blazarlite_snapshot"
_OWED_TO = "blazarlite_owed_to"
"""The reservation of an image that the service's project still owns."""
_CAN_BE_SAVED = ("ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")


class Glance(Service):
    NAME, PROXY = "Glance", "image"

    def marked(self, mark: str) -> Json | None:
        images = self.send("GET", "/images", params={_MARK: mark})["images"]
        return next((each for each in images if each["status"] not in ("killed", "deleted")), None)

    def owed(self, holding: Holding, status: str) -> list[Json]:
        """One page of them."""
        query = {_OWED_TO: holding.id, "status": status}
        return list(self.send("GET", "/images", params=query)["images"])

    def hand_over_saved(self, holding: Holding) -> None:
        """Glance writes an image back whole, so a change during its upload can undo the upload."""
        changes = [
            {"op": "replace", "path": "/owner", "value": holding.project_id},
            {"op": "remove", "path": f"/{_OWED_TO}"},
        ]
        headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
        while images := self.owed(holding, "active"):
            for image in images:
                self.send("PATCH", f"/images/{image['id']}", changes, headers=headers)


def take_snapshots(site: Site, holding: Holding, server_ids: Iterable[str], end_date: str) -> None:
    """One for each end that the lease has had. It returns once all are saved."""
    glance, marks = Glance(site.call, site.nova.connection), []
    for server_id in server_ids:
        server = site.nova.get(f"/servers/{server_id}").get("server")
        mark = f"{server_id} {end_date}"
        if not glance.marked(mark):
            if not server or server["status"] not in _CAN_BE_SAVED:
                continue
            name = f"{server['name'][:200]} before {end_date[:16].replace('T', ' ')} UTC"
            body = {"createImage": {"name": name, "metadata": {_MARK: mark, _OWED_TO: holding.id}}}
            site.nova.send("POST", f"/servers/{server_id}/action", body)
        marks.append(mark)

    def are_saved() -> bool:
        images = [image for image in map(glance.marked, marks) if image]
        glance.hand_over_saved(holding)
        if len(images) < len(marks):
            raise DriverError("Nova gave up on a snapshot")
        return all(image["status"] == "active" for image in images)

    site.call.wait_until(are_saved, "waiting for snapshots")


def collect_late_snapshots(site: Site, holding: Holding) -> None:
    """An upload may outlast the call that began it, and its server."""
    glance = Glance(site.call, site.nova.connection)
    uploading = glance.owed(holding, "saving")
    glance.hand_over_saved(holding)
    if uploading:
        raise DriverError("a snapshot is still being uploaded")

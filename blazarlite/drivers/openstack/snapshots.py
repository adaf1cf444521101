"""`before_end: snapshot`: an image of each server, owned by the lease's project."""

from collections.abc import Iterable

from blazarlite.drivers.openstack.api import Json, Service
from blazarlite.drivers.openstack.site import Site
from blazarlite.drivers.protocol import DriverError

_MARK = "blazarlite_snapshot"
_CAN_BE_SAVED = ("ACTIVE", "SHUTOFF", "PAUSED", "SUSPENDED")


class Glance(Service):
    NAME, PROXY = "Glance", "image"

    def marked(self, mark: str) -> Json | None:
        images = self.send("GET", "/images", params={_MARK: mark})["images"]
        return next((each for each in images if each["status"] not in ("killed", "deleted")), None)

    def hand_over(self, image: Json, project_id: str) -> None:
        if image["owner"] != project_id:
            self.send(
                "PATCH",
                f"/images/{image['id']}",
                [{"op": "replace", "path": "/owner", "value": project_id}],
                headers={"Content-Type": "application/openstack-images-v2.1-json-patch"},
            )


def take_snapshots(site: Site, server_ids: Iterable[str], project_id: str, end_date: str) -> None:
    """One for each end that the lease has had. It returns once all are saved."""
    glance, marks = Glance(site.call, site.nova.connection), []
    for server_id in server_ids:
        server = site.nova.get(f"/servers/{server_id}").get("server")
        mark = f"{server_id} {end_date}"
        if not glance.marked(mark):
            if not server or server["status"] not in _CAN_BE_SAVED:
                continue
            name = f"{server['name'][:200]} before {end_date[:16].replace('T', ' ')} UTC"
            body = {"createImage": {"name": name, "metadata": {_MARK: mark}}}
            site.nova.send("POST", f"/servers/{server_id}/action", body)
        marks.append(mark)

    def are_saved() -> bool:
        images = [image for image in map(glance.marked, marks) if image]
        for image in images:
            glance.hand_over(image, project_id)
        if len(images) < len(marks):
            raise DriverError("Nova gave up on a snapshot")
        return all(image["status"] == "active" for image in images)

    site.call.wait_until(are_saved, "waiting for snapshots")

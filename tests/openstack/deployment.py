"""A real `blazarlite serve` that drives the test cloud, on the real clock."""

from contextlib import contextmanager

from tests.deployments import Deployed
from tests.openstack.cloud_layout import USERS
from tests.servers import Server

SETTINGS = {
    "driver": {
        "name": "openstack",
        "health_seconds": 1,
        "health_failures": 2,
        "repair_seconds": 5,
        "openstack": {"cloud": "service"},
    },
    "keystone": {"cloud": "service", "admin_projects": ["admin@Default"]},
}
FLEET = ["compute-1", "compute-2", "compute-3"]
"""compute-4 is left for ordinary servers."""


def slots(amount=1, **fields):
    size = {"vcpus": 1, "memory_mb": 1024, "disk_gb": 10}
    return {"resource_type": "virtual:instance", "amount": amount, **size, **fields}


class Deployment(Deployed):
    def __init__(self, cloud, folder):
        self.cloud = cloud
        self.nova, self.placement = cloud.connect("admin").compute, cloud.connect("admin").placement
        super().__init__(Server(folder, settings=SETTINGS, port=cloud.reservation_port), cloud.wait)
        self.server.environment["OS_CLIENT_CONFIG_FILE"] = str(cloud.clouds_yaml)

    def token(self, who):
        return self.cloud.connect(who).auth_token

    def aggregates(self):
        return {each["name"]: each for each in self.nova.get("/os-aggregates").json()["aggregates"]}

    def children(self):
        providers = self.placement.get("/resource_providers").json()["resource_providers"]
        return {p["name"][7:]: p["uuid"] for p in providers if p["name"].startswith("blazar_")}

    def inventories(self):
        """Units of any reservation's class, by hypervisor."""
        found = {}
        for name, uuid in self.children().items():
            reply = self.placement.get(f"/resource_providers/{uuid}/inventories").json()
            if units := sum(
                each["total"] - each["reserved"] for each in reply["inventories"].values()
            ):
                found[name] = units
        return found

    def servers(self):
        return {each.id for each in self.nova.servers(details=False, all_projects=True)}

    def leftovers(self):
        """All that reservations have in the cloud."""
        flavors = self.nova.get("/flavors?is_public=None").json()["flavors"]
        classes = self.placement.get("/resource_classes", microversion="1.2").json()[
            "resource_classes"
        ]
        found = {
            "servers": self.servers(),
            "flavors": [
                each["name"] for each in flavors if each["name"].startswith("reservation:")
            ],
            "aggregates": self.aggregates().keys() - {"freepool"},
            "classes": [each["name"] for each in classes if "RESERVATION" in each["name"]],
            "inventories": self.inventories(),
        }
        return {kind: things for kind, things in found.items() if things}

    def project(self, who):
        return self.cloud.connect("admin").identity.find_project(USERS[who].project).id

    def clear(self):
        for lease in self.call("admin", "GET", "/leases")["leases"]:
            self.call("admin", "DELETE", f"/leases/{lease['id']}", expect=204)
        for server in self.nova.servers(all_projects=True):
            if not server.flavor.original_name.startswith("reservation:"):
                self.nova.delete_server(server.id)
        self.wait("the cloud to be as it was", lambda: not self.leftovers())


@contextmanager
def deployed(cloud, folder):
    deployment = Deployment(cloud, folder)
    with deployment.server:
        for name in FLEET:
            deployment.call("admin", "POST", "/os-hosts", {"name": name}, 201)
        yield deployment
        for host in deployment.call("admin", "GET", "/os-hosts")["hosts"]:
            deployment.call("admin", "DELETE", f"/os-hosts/{host['id']}", expect=204)
            cloud.reread_providers(host["service_name"])
        assert (deployment.children(), deployment.aggregates()["freepool"]["hosts"]) == ({}, [])

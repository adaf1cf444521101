"""A real `blazarlite serve` that drives the test cloud, on the real clock."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import create_engine, text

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
PATIENCE_SECONDS = 90


def slots(amount=1, **fields):
    size = {"vcpus": 1, "memory_mb": 1024, "disk_gb": 10}
    return {"resource_type": "virtual:instance", "amount": amount, **size, **fields}


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).isoformat()


def reserved(lease, index=0):
    """The reservation's id, which is also its flavor's."""
    return lease["reservations"][index]["id"]


def hosts_of(lease, index=0):
    return {host["name"]: host["slots"] for host in lease["reservations"][index]["hosts"]}


class Deployment:
    def __init__(self, cloud, folder):
        self.cloud = cloud
        self.nova, self.placement = cloud.connect("admin").compute, cloud.connect("admin").placement
        self.server = Server(folder, settings=SETTINGS, port=cloud.reservation_port)
        self.server.environment["OS_CLIENT_CONFIG_FILE"] = str(cloud.clouds_yaml)

    def call(self, who, method, path, body=None, expect=200):
        """With a token of Keystone's."""
        token = self.cloud.connect(who).auth_token
        status, reply = self.server.request(method, f"/v1{path}", body, token=token)
        assert status == expect, reply
        return reply

    def book(self, *reservations, start="now", who="member", **fields):
        body = {"name": "train", "start_date": start, "duration_seconds": 7200, **fields}
        reply = self.call(who, "POST", "/leases", body | {"reservations": reservations}, 201)
        return reply["lease"]

    def start(self, *reservations, **fields):
        return self.wait_for(self.book(*reservations, **fields), "ACTIVE")

    def show(self, lease):
        return self.call("admin", "GET", f"/leases/{lease['id']}")["lease"]

    def update(self, lease, **fields):
        return self.call("admin", "PUT", f"/leases/{lease['id']}", fields)["lease"]

    def end(self, lease):
        return self.wait_for(self.update(lease, end_date="now"), "TERMINATED")

    def host(self, name):
        hosts = self.call("admin", "GET", "/os-hosts")["hosts"]
        return next(
            host for host in hosts if name in (host["service_name"], host["hypervisor_hostname"])
        )

    def wait(self, what, condition):
        try:
            return self.cloud.wait(what, condition, PATIENCE_SECONDS)
        except TimeoutError as error:
            lines = self.server.log.read_text().splitlines()
            error.add_note("\n".join([line for line in lines if '"request"' not in line][-15:]))
            raise

    def wait_until(self, lease, condition):
        return self.wait(
            f"lease {lease['name']}", lambda: condition(shown := self.show(lease)) and shown
        )

    def wait_for(self, lease, status):
        return self.wait_until(lease, lambda shown: shown["status"] == status)

    def wait_for_passes(self, count):
        """Until so many passes of the repair have begun."""
        engine, seen = create_engine(self.server.database), set()

        def have_begun():
            with engine.connect() as connection:
                seen.add(connection.scalar(text("SELECT next_repair_at FROM ledger")))
            return len(seen) > count

        self.wait("passes of the repair", have_begun)
        engine.dispose()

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
        assert (deployment.children(), deployment.aggregates()["freepool"]["hosts"]) == ({}, [])

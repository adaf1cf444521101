"""The import, from MariaDB with the schema that Blazar's own migrations make."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from blazarlite.errors import ServiceUnavailable
from blazarlite.services.blazar_import.connection import snapshot
from tests.blazar_source import Blazar, a_site_moves, carry, hosts, slots, small_schema
from tests.support import held, show, status

pytestmark = pytest.mark.openstack

BEFORE_PRIVATE_PROPERTIES = "f4084140f608"
PLACEMENT = {"headers": {"OpenStack-API-Version": "placement 1.29"}, "raise_exc": True}


@pytest.fixture
def migrated(cloud, tmp_path):
    with cloud.database() as url:

        def migrate(revision="head"):
            config = tmp_path / "blazar.conf"
            config.write_text(f"[database]\nconnection = {url}\n")
            cloud.run("blazar-db-manage", "--config-file", config, "upgrade", revision)
            return Blazar(url)

        yield migrate


def test_a_site_moves(box, driver, migrated):
    blazar = migrated()
    a_site_moves(box, driver, blazar)

    with snapshot(blazar.url) as connection:
        blazar.host(99)
        assert blazar.url
        assert connection.exec_driver_sql("SELECT COUNT(*) FROM computehosts").scalar() == 4
    with pytest.raises(ServiceUnavailable, match="READ ONLY"), snapshot(blazar.url) as connection:
        connection.exec_driver_sql("DELETE FROM computehost_trait")


def test_an_older_schema_and_mysqls_letter_case(box, admin, migrated):
    blazar = migrated(BEFORE_PRIVATE_PROPERTIES)
    blazar.host(1, {"rack": "r1"})
    asked = ["and", ["==", "$RACK", "r1"], ["==", "$hypervisor_type", "qemu"]]
    lease = blazar.lease("10:00", "11:00", hosts(1, resource_properties=json.dumps(asked)))
    assert carry(box, blazar)["complete"]
    kept = json.loads(show(admin, lease)["reservations"][0]["resource_properties"])
    assert kept == ["and", ["==", "$rack", "r1"], ["in", "$hypervisor_type", ["QEMU"]]]
    assert held(admin, lease) == {"h1": 1}


@pytest.fixture
def started_by_blazar(cloud):
    """What Blazar has in Nova and Placement for an active reservation of one instance."""
    admin, uuid = cloud.connect("admin"), str(uuid4())
    nova, placement = admin.compute, admin.placement
    compute, name = list(cloud.computes.items())[-1]
    project_id = cloud.connect("member").current_project_id
    resource_class = f"CUSTOM_RESERVATION_{uuid.upper().replace('-', '_')}"

    pool = nova.create_aggregate(name=f"freepool-{uuid}")
    aggregate = nova.create_aggregate(name=uuid)
    owner = dict.fromkeys(("filter_tenant_id", "blazar:owner"), project_id)
    nova.set_aggregate_metadata(aggregate, {"reservation": uuid, **owner})
    for each in (pool, aggregate):
        nova.add_host_to_aggregate(each, compute)
    nova.create_flavor(
        id=uuid, name=f"reservation:{uuid}", vcpus=1, ram=1024, disk=10, is_public=False
    )
    specs = {"aggregate_instance_extra_specs:reservation": uuid, f"resources:{resource_class}": "1"}
    nova.create_flavor_extra_specs(uuid, specs)
    nova.flavor_add_tenant_access(uuid, project_id)
    placement.put(f"/resource_classes/{resource_class}", **PLACEMENT)
    [root] = placement.resource_providers(name=name)
    child = next(placement.resource_providers(name=f"blazar_{name}"), None)
    child = child or placement.create_resource_provider(
        name=f"blazar_{name}", parent_provider_id=root.id
    )
    inventory = {"resource_provider_generation": child.generation}
    inventory["inventories"] = {resource_class: {"total": 1, "max_unit": 1}}
    placement.put(f"/resource_providers/{child.id}/inventories", json=inventory, **PLACEMENT)

    yield uuid, aggregate.id, pool.name, resource_class

    for server in nova.servers(all_projects=True):
        if server.flavor.original_name == f"reservation:{uuid}":
            cloud.delete_server(server)
    for each in (each for each in nova.aggregates() if each.id in (pool.id, aggregate.id)):
        for host in each.hosts:
            nova.remove_host_from_aggregate(each, host)
        nova.delete_aggregate(each)
    nova.delete_flavor(uuid)
    placement.delete_resource_provider(child.id)
    placement.delete_resource_class(resource_class)
    cloud.reread_providers(compute)


def test_a_running_server_survives_the_move(cloud, sandbox, migrated, started_by_blazar):
    uuid, aggregate_id, freepool, resource_class = started_by_blazar
    nova, placement = cloud.connect("admin").compute, cloud.connect("admin").placement
    compute, name = list(cloud.computes.items())[-1]
    server = cloud.boot("member", uuid)
    assert server.status == "ACTIVE"

    now = datetime.now(UTC)
    start, end = (f"{now + timedelta(hours=hours):%F %T}" for hours in (-1, 1))
    blazar = migrated()
    blazar.host(4, hypervisor_hostname=name, service_name=compute, vcpus=4)
    reservation = slots(4, id=uuid, disk_gb=10, aggregate_id=aggregate_id)
    lease = blazar.lease(start, end, reservation, status="ACTIVE", project_id=server.project_id)
    driver = {"name": "openstack", "openstack": {"cloud": "service", "freepool": freepool}}
    box = sandbox(now=now, settings={"driver": driver})
    assert carry(box, blazar)["complete"]

    for _ in range(2):
        box.tick()
        box.advance(minutes=6)
    shown = show(box.client(), lease)
    assert (shown["status"], shown["status_reason"], shown["degraded"]) == ("ACTIVE", None, False)
    assert shown["reservations"][0]["aggregate_id"] == aggregate_id
    assert nova.get_server(server.id).status == "ACTIVE"
    assert cloud.boot("member", uuid).status == "ERROR"
    cloud.delete_server(server)
    successor = cloud.boot("member", uuid)
    assert successor.status == "ACTIVE"

    box.advance(hours=1)
    box.tick()
    assert status(box.client(), lease) == "TERMINATED"
    assert nova.get(f"/servers/{successor.id}").status_code == 404
    assert nova.get(f"/flavors/{uuid}").status_code == 404
    assert uuid not in [each.name for each in nova.aggregates()]
    assert resource_class not in [each.name for each in placement.resource_classes()]


@pytest.fixture
def leased_whole_by_blazar(cloud):
    """Blazar's aggregate for an active whole-host reservation, and a server in its zone."""
    admin, uuid = cloud.connect("admin"), str(uuid4())
    nova, placement = admin.compute, admin.placement
    compute, name = list(cloud.computes.items())[-1]
    pool = nova.create_aggregate(name=f"freepool-{uuid}")
    aggregate = nova.create_aggregate(name=uuid, availability_zone=f"blazar_{uuid}")
    owner = {"blazar:owner": cloud.connect("member").current_project_id}
    nova.set_aggregate_metadata(aggregate, owner)
    nova.add_host_to_aggregate(aggregate, compute)
    server = cloud.boot("member", availability_zone=f"blazar_{uuid}")

    yield aggregate, pool, server

    cloud.delete_server(server)
    for each in (each for each in nova.aggregates() if each.id in (pool.id, aggregate.id)):
        for host in each.hosts:
            nova.remove_host_from_aggregate(each, host)
        nova.delete_aggregate(each)
    for child in placement.resource_providers(name=f"blazar_{name}"):
        placement.delete_resource_provider(child.id)
    cloud.reread_providers(compute)


@pytest.mark.parametrize("state", ["ACTIVE", "TERMINATING"])
def test_a_whole_host_is_taken_over_and_given_back(
    cloud, sandbox, tmp_path, leased_whole_by_blazar, state
):
    aggregate, pool, server = leased_whole_by_blazar
    assert server.status == "ACTIVE", server.fault
    nova, now = cloud.connect("admin").compute, datetime.now(UTC)
    compute, name = list(cloud.computes.items())[-1]
    start, end = (f"{now + timedelta(hours=hours):%F %T}" for hours in (-1, 1))
    blazar = Blazar(small_schema(tmp_path / "blazar.db"))
    blazar.host(4, hypervisor_hostname=name, service_name=compute, vcpus=4)
    # Blazar deletes a reservation's allocations before it turns to the servers.
    kept = [4] if state == "ACTIVE" else []
    reservation = hosts(*kept, id=aggregate.name, count_range="1-1", aggregate_id=aggregate.id)
    lease = blazar.lease(start, end, reservation, status=state, project_id=server.project_id)
    driver = {"name": "openstack", "openstack": {"cloud": "service", "freepool": pool.name}}
    box = sandbox(now=now, settings={"driver": driver})
    assert carry(box, blazar)["complete"]

    box.tick()
    if state == "ACTIVE":
        assert nova.get_server(server.id).status == "ACTIVE"
        assert nova.get_aggregate(aggregate.id).metadata["filter_tenant_id"] == server.project_id
        assert nova.get_aggregate(pool.id).hosts == []
        box.advance(hours=1)
        box.tick()
    shown = show(box.client(), lease)
    assert (shown["status"], shown["status_reason"]) == ("TERMINATED", None)
    assert nova.get(f"/servers/{server.id}").status_code == 404
    assert aggregate.name not in [each.name for each in nova.aggregates()]
    assert nova.get_aggregate(pool.id).hosts == [compute]

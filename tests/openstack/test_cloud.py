import pytest

pytestmark = pytest.mark.openstack


def test_a_member_boots_and_deletes_a_server(cloud):
    server = cloud.boot("member")
    assert server.status == "ACTIVE", server.fault
    compute = cloud.connect("member").compute
    assert server.id in [each.id for each in compute.servers()]

    cloud.delete_server(server)
    assert server.id not in [each.id for each in compute.servers()]

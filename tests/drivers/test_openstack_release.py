"""Releasing a host from which a server was evacuated, whose allocation Nova leaves behind."""

from threading import Semaphore
from types import SimpleNamespace

import pytest

from blazarlite.drivers import DriverError
from blazarlite.drivers.calls import Call
from blazarlite.drivers.openstack.instances import Instances
from blazarlite.drivers.openstack.nova import Nova
from blazarlite.drivers.openstack.whole_hosts import WholeHosts


class OldHost(Nova):
    """Nova's servers, and Placement's allocations on the host `old`."""

    def __init__(self):
        super().__init__(Call(Semaphore(), 1, lambda: False), None)
        self.hosts = {"left-behind": "old", "evacuated": "new"}

    def send(self, method, path, *_, **__):
        server_id = path.split("/")[2]
        if method == "POST":
            del self.hosts[server_id]
        if server_id not in self.hosts:
            return {}
        where = {"OS-EXT-SRV-ATTR:hypervisor_hostname": self.hosts[server_id]}
        return {"server": {"id": server_id, "tenant_id": "lab", "status": "ACTIVE", **where}}

    def servers(self, host):
        return self.existing(each for each in self.hosts if self.hosts[each] == host)

    def aggregates(self):
        return []

    def release(self, kind, slots):
        placement = SimpleNamespace(
            provider=str,
            child=str,
            part=lambda *_: set(self.hosts),
            consumers=lambda *_: set(self.hosts),
            remove_slots=lambda *_: None,
        )
        site = SimpleNamespace(nova=self, placement=placement, call=self.call, compute_of=str)
        kind(site, SimpleNamespace(id="r1", project_id="lab", slots=slots)).release(None, "old")


def test_a_whole_hosts_release_spares_it():
    nova = OldHost()
    nova.release(WholeHosts, {"new": 1})
    assert nova.hosts == {"evacuated": "new"}


def test_an_instance_is_spared_until_the_lease_ends():
    nova = OldHost()
    with pytest.raises(DriverError, match="evacuated servers"):
        nova.release(Instances, {"new": 1})
    assert nova.hosts == {"evacuated": "new"}
    nova.release(Instances, {})
    assert nova.hosts == {}

"""Adding, changing and deleting hosts that a cloud owns."""

import pytest

from tests.clouds import MemoryCloud, enlist, next_pass
from tests.support import Killed, everything, host_url, ok, refused, set_host, show_host


@pytest.fixture
def driver():
    cloud = MemoryCloud()
    details = {"service_name": "c1", "hypervisor_type": "QEMU", "hypervisor_version": 8002}
    cloud.put("c1.example", details, {"traits": "AVX,SSD"}, gpu=2)
    cloud.put("c2.example", {"service_name": "c2"})
    cloud.put("busy", obstacle="has servers; move them away first")
    return cloud


def add(admin, name, **fields):
    return admin.post("/v1/os-hosts", json={"name": name, **fields})


def bulk(admin, *entries):
    return admin.post("/v1/os-hosts/bulk", json={"hosts": list(entries)})


def fleet(admin):
    return [each["hypervisor_hostname"] for each in ok(admin.get("/v1/os-hosts"))["hosts"]]


@pytest.mark.parametrize("name", ["c1.example", "c1"])
def test_a_name_is_enough(admin, driver, name):
    host = ok(add(admin, name, rack="r1", cpu_allocation_ratio=2, vcpus=8), 201)["host"]
    expected = {"hypervisor_hostname": "c1.example", "service_name": "c1", "vcpus": 8}
    expected |= {"local_gb": 100, "resources": {"gpu": 2}, "hypervisor_version": 8002}
    expected |= {"traits": "AVX,SSD", "rack": "r1", "cpu_allocation_ratio": 2}
    assert expected.items() <= host.items()
    assert show_host(admin, host) == host
    assert (driver.asked, driver.kept) == ([[name]], {"c1.example"})
    driver.put("c1.example", {"service_name": "c1"}, obstacle="has servers")
    for again in ("c1", "c1.example"):
        refused(add(admin, again), 409, "c1.example", name="HostExists")


def test_what_cannot_be_added_says_why(admin, driver):
    driver.put("node-a", {"service_name": "ironic"})
    driver.put("node-b", {"service_name": "ironic"})
    refused(add(admin, "c9"), 404, "no host named c9")
    refused(add(admin, "busy"), 409, "busy has servers", name="HostNotEligible")
    refused(add(admin, "ironic"), 409, "2 hosts", name="HostNotEligible")
    refused(add(admin, "c1", vcpus=64), 400, "vcpus: comes from the cloud, which has 8")
    driver.is_away = True
    answer = add(admin, "c1")
    refused(answer, 503, "Nova cannot be reached", name="CloudUnavailable")
    assert answer.headers["Retry-After"] == "5"
    assert (fleet(admin), driver.kept) == ([], set())


def test_the_cloud_is_asked_outside_the_lock(admin, driver):
    def overtake():
        driver.on_find = lambda: None
        ok(add(admin, "c1.example"), 201)

    driver.on_find = overtake
    refused(add(admin, "c1"), 409, name="HostExists")


def test_bulk_takes_names_and_is_all_or_nothing(admin, driver):
    first = {"name": "c1"}
    refused(bulk(admin, first, {"name": "c9"}), 404, "hosts[1].name")
    refused(bulk(admin, first, {"name": "busy"}), 409, "hosts[1].name")
    refused(bulk(admin, first, {"name": "c1.example"}), 400, "hosts[1].name", "twice")
    assert (fleet(admin), driver.kept) == ([], set())
    assert ok(bulk(admin, first)) == {"created": 1, "updated": 0}
    assert ok(bulk(admin, first | {"rack": "r2"}, {"name": "c2"})) == {"created": 1, "updated": 1}
    assert driver.kept == {"c1.example", "c2.example"}
    driver.is_away = True
    listed = ok(admin.get("/v1/os-hosts"))["hosts"]
    assert ok(bulk(admin, *listed)) == {"created": 0, "updated": 2}
    assert listed[0]["rack"] == "r2"


def test_what_the_cloud_owns_can_be_sent_back_but_not_changed(admin, driver):
    host = ok(add(admin, "c1"), 201)["host"]
    driver.is_away = True
    changes = {"name": "x", "vcpus": 9, "local_gb": 0, "resources": None, "resources.fpga": 1}
    for key, value in (changes | {"traits": None, "service_name": "x"}).items():
        answer = admin.put(host_url(host), json={key: value, "rack": "r1"})
        refused(answer, 400, f"{key.partition('.')[0]}: comes from the cloud")
    assert set_host(admin, host, **host) == host
    assert set_host(admin, host, **host | {"rack": "r1", "enabled": False})["rack"] == "r1"


def test_a_deleted_host_is_handed_back_at_once(admin, driver):
    host = enlist(admin, driver)
    enlist(admin, driver, "h2")
    ok(admin.delete(host_url(host)), 204)
    assert driver.kept == {"h2"}


def test_a_change_stands_if_the_cloud_is_not_told_and_is_made_up_for_soon(box, admin, driver):
    old = enlist(admin, driver)
    box.tick()
    driver.on_find = lambda: setattr(driver, "is_away", True)
    ok(add(admin, "c1"), 201)
    ok(admin.delete(host_url(old)), 204)
    assert (fleet(admin), driver.kept) == (["c1.example"], {"h1"})
    driver.is_away, driver.on_find = False, lambda: None
    box.advance(seconds=30)
    box.tick()
    assert driver.kept == {"c1.example"}


def test_a_kill_after_the_commit_is_made_up_for_soon(box, admin, driver):
    def die(*_):
        raise Killed

    box.tick()
    driver.keep_hosts = die
    with pytest.raises(Killed):
        add(admin, "c1")
    del driver.keep_hosts
    box.restart()
    box.advance(seconds=30)
    box.tick()
    assert driver.kept == {"c1.example"}


def test_discovery(admin, member, driver):
    def discover(query="", **body):
        return ok(admin.post(f"/v1/os-hosts/discover{query}", json=body or None))

    skipped = [{"name": "busy", "reason": "has servers; move them away first"}]
    whole_cloud = {"added": ["c1.example", "c2.example"], "skipped": skipped, "present": 0}
    assert discover("?dry_run=true") == discover(dry_run=True) == whole_cloud
    assert (fleet(admin), driver.kept) == ([], set())
    assert discover(pattern="c[2-9]") == {"added": ["c2.example"], "skipped": [], "present": 0}
    assert discover() == {"added": ["c1.example"], "skipped": skipped, "present": 1}
    assert driver.kept == set(fleet(admin)) == {"c1.example", "c2.example"}
    refused(member.post("/v1/os-hosts/discover"), 403)
    driver.is_away = True
    refused(admin.post("/v1/os-hosts/discover"), 503, name="CloudUnavailable")


def test_the_local_driver_discovers_nothing(sandbox):
    refused(sandbox().client().post("/v1/os-hosts/discover"), 400, "no cloud")


def test_odd_hosts_stop_no_others_and_can_be_sent_back(box, admin, driver):
    driver.hosts.clear()
    driver.put("bad\x1b[2Jname")
    driver.put("n" * 300)
    driver.put("huge", vcpus=2**70)
    driver.put("empty", vcpus=0)
    details = {"cpu_info": "x" * 20_000, "hypervisor_type": "a\x00b", "hypervisor_version": -1}
    properties = {"id": "9", "resources.gpu": "1", "a\nb": "x", "note": "up\ud800\ndown"}
    properties |= {f"p{number:03}": "" for number in range(600)}
    resources = {"gpu": 5000, "hosts": 1, "no name": 1, "less": -1, "FPGA": 1}
    driver.put("odd", details | {"status": "x"}, properties, **resources)
    driver.put("rich", **{f"kind{number:02}": 1 for number in range(70)})
    driver.put("sound")
    report = ok(admin.post("/v1/os-hosts/discover"))
    assert report["added"] == ["odd", "rich", "sound"]
    assert [each["name"] for each in report["skipped"]] == [
        "bad [2Jname",
        "empty",
        "huge",
        "n" * 255,
    ]
    odd, rich, _ = ok(admin.get("/v1/os-hosts"))["hosts"]
    assert (odd["id"], odd["status"], odd["note"]) == ("1", "enabled", "up down")
    assert (odd["hypervisor_type"], odd["hypervisor_version"]) == ("a b", None)
    assert (odd["resources"], len(rich["resources"])) == ({"fpga": 1, "gpu": 4096}, 62)
    assert ("p498" in odd, "p499" in odd, len(odd["cpu_info"])) == (True, False, 16_384)
    assert set_host(admin, odd, **odd) == odd
    before = everything(admin)
    next_pass(box)
    assert everything(admin) == before


def test_no_field_of_a_host_can_be_shadowed_by_a_property(box, admin, driver):
    host = enlist(admin, driver)
    driver.label("h1", **dict.fromkeys(host, "shadow"))
    next_pass(box)
    assert show_host(admin, host) == host

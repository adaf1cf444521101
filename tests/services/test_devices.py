"""Which of a host's GPUs are whose."""

import pytest

from tests.support import (
    add_host,
    add_hosts,
    amend,
    book,
    fail,
    host_url,
    instance,
    on,
    refused,
    run_to,
    show,
)


def gpus(count, **fields):
    return instance(resources={"gpu": count}, **fields)


def devices(client, lease):
    hosts = show(client, lease)["reservations"][0]["hosts"]
    return {host["name"]: host.get("devices") for host in hosts}


def test_devices_are_numbered_once_bound_and_reused_after_release(box, admin, driver):
    add_host(admin, resources={"gpu": 6})
    first = book(admin, "10:00", "11:00", gpus(2))
    second = book(admin, "10:30", "13:00", gpus(1, amount=2))
    third = book(admin, "11:00", "13:00", gpus(4))
    assert not devices(admin, first)["h1"]
    run_to(box, "10:00", "10:30")
    assert devices(admin, first) == {"h1": {"gpu": [0, 1]}}
    run_to(box, "11:00")
    assert devices(admin, second) == {"h1": {"gpu": [2, 3]}}
    assert devices(admin, third) == {"h1": {"gpu": [0, 1, 4, 5]}}
    assert driver.changes("on_end")[0].host_details[0]["devices"] == {"gpu": [0, 1]}
    bind = driver.changes("on_start")[-1]
    assert bind.reservation["hosts"][0]["devices"] == {"gpu": [0, 1, 4, 5]}
    assert bind.others[0]["hosts"][0]["devices"] == {"gpu": [2, 3]}


def test_growing_keeps_the_devices_in_use_and_tells_the_driver(box, admin, driver):
    add_host(admin, resources={"gpu": 4})
    book(admin, "now", "10:00", gpus(2))
    lease = book(admin, "09:30", "12:00", gpus(1))
    run_to(box, "09:00", "09:30", "10:00")
    amend(admin, lease, amount=2)
    box.tick()
    (details,) = driver.changes("on_start")[-1].host_details
    assert (details["slots"], sorted(details["devices"]["gpu"])) == (2, [0, 2])
    assert devices(admin, lease) == {"h1": details["devices"]}


def test_devices_stay_taken_until_their_release_succeeds(box, admin, driver):
    add_host(admin, resources={"gpu": 2})
    book(admin, "now", "10:00", gpus(1))
    lease = book(admin, "10:00", "12:00", gpus(1))
    driver.fail("on_end")
    run_to(box, "09:00", "10:00")
    assert devices(admin, lease) == {"h1": {"gpu": [1]}}


def test_a_healed_slot_takes_free_devices_on_its_new_host(box, admin):
    host, _ = add_hosts(admin, 2, resources={"gpu": 4})
    lease = book(admin, "now", "12:00", gpus(2))
    book(admin, "now", "12:00", gpus(1, **on("h2")))
    box.tick()
    fail(admin, host)
    box.tick()
    assert devices(admin, lease) == {"h2": {"gpu": [1, 2]}}


@pytest.mark.settings(driver={"numbered": ["fpga"]})
def test_a_whole_host_has_all_units_of_the_numbered_resources(box, admin):
    add_host(admin, resources={"gpu": 2, "fpga": 3})
    lease = book(admin, "now", "12:00")
    box.tick()
    assert devices(admin, lease) == {"h1": {"fpga": [0, 1, 2]}}


def test_a_host_cannot_shrink_away_a_device_that_is_in_use(box, admin):
    host = add_host(admin, resources={"gpu": 4})
    book(admin, "now", "10:00", gpus(3))
    lease = book(admin, "09:30", "12:00", gpus(1))
    run_to(box, "09:00", "09:30", "10:00")
    assert devices(admin, lease) == {"h1": {"gpu": [3]}}
    refused(admin.put(host_url(host), json={"resources": {"gpu": 2}}), 409)

import json
from pathlib import Path

import pytest
import time_machine

from tests.support import events

BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(autouse=True)
def fleet(cli, box):
    box.move_to("2027-03-01 09:00")
    cli("host add n1 --vcpus 16 --memory 64G --disk 1T --gpu 4 --resource fpga=2 --extra rack=r1")
    cli("host add n2 --vcpus 32 --memory 64G --extra rack=r2")


def window(lease):
    return lease["start_date"][5:16], lease["end_date"][5:16]


def hosts(lease, position=0):
    return {host["name"]: host["slots"] for host in lease["reservations"][position]["hosts"]}


def test_a_lease_from_booking_to_deletion(cli, box):
    lease = cli("lease create train --for 2h --vcpus 8 --memory 32G --gpu 2 --json").json
    assert window(lease) == ("03-01T09:00", "03-01T11:00")
    box.tick()
    shown = cli("lease wait train").out
    assert "1 slot of vcpus=8 memory=32G gpu=2" in shown
    assert "on n1 (1 slot; gpu 0,1)" in shown

    assert window(cli("lease extend train --for 1h30m --json").json)[1] == "03-01T12:30"
    assert (
        window(cli("lease extend train --until 2027-03-01T13:00 --json").json)[1] == "03-01T13:00"
    )
    assert "already" in cli("lease extend train --until 2027-03-01T10:00").failure(2)
    assert hosts(cli("lease update train --amount 2 --json").json) == {"n1": 2}

    box.advance(minutes=5)
    assert window(cli("lease end train --json").json)[1] == "03-01T09:05"
    box.tick()
    assert cli("lease wait train --status terminated").code == 0
    assert "will not be ACTIVE" in cli("lease wait train").failure(5)
    assert cli("lease delete train").code == 0
    assert "No lease" in cli(f"lease show {lease['id']}").failure(5)


def test_times_are_local_and_echo_their_zone(cli, set_zone):
    set_zone(BERLIN)
    shown = cli("lease create a --for 1d --vcpus 1 --start", "2027-03-27 12:00").out
    assert "2027-03-27 12:00:00 CET" in shown
    assert "2027-03-28 13:00:00 CEST" in shown
    assert window(cli("lease show a --json").json) == ("03-27T11:00", "03-28T11:00")
    moved = cli("lease update a --start 2027-04-01T08:00-05:00 --for 2h --json").json
    assert window(moved) == ("04-01T13:00", "04-01T15:00")


@pytest.mark.parametrize("start", ["2027-03-28T02:30", "2027-10-31T02:30"])
def test_a_time_that_the_clocks_skip_or_repeat_needs_an_offset(cli, set_zone, start):
    set_zone(BERLIN)
    assert "add an offset" in cli(f"lease create a --for 1h --vcpus 1 --start {start}").failure(2)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--vcpus 1 --amount 2 --affinity apart", {"n1": 1, "n2": 1}),
        ("--vcpus 10 --amount 2 --affinity together", {"n2": 2}),
        ("--disk 500G --resource fpga=1 --amount 2", {"n1": 2}),
        ("--vcpus 1 --where rack=r2", {"n2": 1}),
        ("--vcpus 1 --where rack!=r1 --where vcpus>=9", {"n2": 1}),
        ('--vcpus 1 --where vcpus>9 --filter ["in","$rack",["r2"]]', {"n2": 1}),
        ("--hosts 1:3", {"n1": 1, "n2": 1}),
        ("--hosts 1:3 --vcpus 17", {"n2": 1}),
        ("--hosts 1:3 --gpu 1", {"n1": 1}),
        ("--hosts 1 --where rack=r2", {"n2": 1}),
    ],
)
def test_options_choose_the_hosts(cli, options, expected):
    assert hosts(cli(f"lease create a --for 1h {options} --json").json) == expected


def test_commas_in_where_mean_either_unless_a_host_has_that_value(cli):
    def chosen(where):
        book = "lease create a --for 1h --hosts 1:4 --dry-run --json --where"
        return sorted(hosts(cli(book, where).json))

    cli("host add n3 --vcpus 1 --memory 1G --extra rack=r3")
    assert chosen("rack=r1, r3") == chosen("name=n1,n3,") == ["n1", "n3"]
    assert chosen("rack!=r1,r3") == ["n2"]
    cli("host add n4 --vcpus 1 --memory 1G --extra rack=r1,r3")
    assert (chosen("rack=r1,r3"), chosen("rack!=r1,r3")) == (["n4"], ["n1", "n2", "n3"])
    both = cli("lease create a --for 1h --hosts 1 --where rack=r1 --where rack=r2")
    assert "rack=r1,r2" in both.failure(2)


@pytest.mark.settings(api={"members_see_hosts": False})
def test_commas_in_where_need_no_sight_of_the_hosts(cli, box, monkeypatch):
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(role="member"))
    assert cli("lease create a --for 1h --hosts 2 --where rack=r1,r2").code == 0


def test_lists_show_the_owner_the_size_and_the_gpus_of_what_may_be_seen(cli, box, monkeypatch):
    cli("lease create a --for 1h --gpu 1 --project speech --user grace")
    cli("lease create b --for 1h --gpu 1 --vcpus 2 --amount 2 --project vision --user ada")
    box.tick()

    def words(command):
        return " ".join(cli(command).out.split())

    assert "vision ada 2 x vcpus=2 gpu=1 n1 (gpu 1,2)" in words("lease list")
    assert "1 a speech grace gpu=1 gpu 0" in words("host show n1")
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(role="member", project="vision"))
    shown = words("host show n1")
    assert "2 b vision ada vcpus=2 gpu=1 gpu 1,2" in shown
    assert "UTC 1 - - - - - -" in shown


def test_an_offer_that_finds_nothing_says_why(cli, box, monkeypatch):
    assert "no matching host is large enough" in cli("offer --for 1h --vcpus 99").failure(3)
    cli("lease create a --for 2h --vcpus 16 --gpu 1")
    soon = "offer --for 1h --not-after 2027-03-01T10:30"
    cli("lease create b --start 2027-03-01T09:10 --for 2h --vcpus 20")
    assert "earliest start 2027-03-01 11:10" in cli(f"{soon} --vcpus 20").failure(3)
    assert len(cli("lease list --json").json) == 2
    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(role="reader"))
    assert "A token that may book" in cli(f"{soon} --vcpus 20").failure(3)


def test_an_offer_says_when_moving_others_would_make_room(cli):
    cli("lease create a --start 2027-03-02 --for 2h --vcpus 1")
    wish = "--for 1h --hosts 1 --where rack=r2 --not-before 2027-03-02 --not-after 2027-03-02T02:00"
    assert "if other bookings are moved" in cli(f"offer {wish}").failure(3)
    assert cli(f"lease create b --earliest {wish}").code == 0


def test_what_a_file_has_in_vain_is_named(cli):
    lease = {"reservations": [{"resource_type": "physical:host"}], "events": [{"event_type": "x"}]}
    Path("a.json").write_text(json.dumps(lease))
    assert "Ignored: events" in cli("lease create a --for 1h --file a.json").err
    Path("a.json").write_text(json.dumps(lease | {"not_befor": "now"}))
    assert "events, not_befor" in cli("offer --for 1h --file a.json").err


def test_a_refusal_adds_its_advice_in_local_time(cli, set_zone):
    set_zone(BERLIN)
    assert cli("lease create a --for 1h --gpu 5").failure(3).endswith("No later start fits either.")
    cli("lease create a --for 1h --gpu 4")
    cli("lease create b --start 2027-03-01T11:30 --for 1h --gpu 4")
    refusal = cli("lease create c --for 1h --gpu 1").failure(3)
    assert refusal.startswith("Error: Not enough hosts available: reservations[0] needs")
    assert "In local time: earliest start 2027-03-01 12:30:00 CET." in refusal
    assert cli("lease extend a --for 1h").failure(3).endswith("latest end 2027-03-01 11:30:00 CET.")


def test_offers_are_shown_and_booked(cli):
    cli("lease create busy --for 1h --gpu 4")
    assert cli("offer --for 2h --gpu 1 --limit 2").out.splitlines()[1:] == [
        "2027-03-01 10:00:00 UTC  2027-03-01 12:00:00 UTC",
        "2027-03-01 12:00:00 UTC  2027-03-01 14:00:00 UTC",
    ]
    [offer] = cli(
        "offer --for 2h --gpu 1 --not-before 2027-03-02 --not-after 2027-03-02T03:00 --json"
    ).json
    lease = cli("lease create a --json --offer", offer["token"]).json
    assert (window(lease), hosts(lease)) == (("03-02T00:00", "03-02T02:00"), {"n1": 1})
    assert "No window fits" in cli("offer --for 2h --gpu 5").failure(3)


def test_earliest_queues_within_its_range(cli):
    book = "lease create a --earliest --for 1h --gpu 4 --json"
    assert [window(cli(book).json)[0] for _ in range(2)] == ["03-01T09:00", "03-01T10:00"]
    assert window(cli(f"{book} --not-before 2027-03-02").json)[0] == "03-02T00:00"
    assert "earliest start 2027-03-01 11:00" in cli(f"{book} --not-after 2027-03-01T11:30").failure(
        3
    )


@pytest.mark.parametrize(
    "command",
    [
        "lease create a --for 1h --gpu 1",
        "offer --book a --for 1h --gpu 1",
        "series create a --for 1h --gpu 1 --rrule FREQ=DAILY;COUNT=1 --timezone UTC",
    ],
)
def test_only_an_admin_books_for_someone_else(cli, box, monkeypatch, command):
    booked = cli(f"{command} --project équipe --user 李 --json").json
    assert (booked["project_id"], booked["user_id"]) == ("équipe", "李")
    assert "needs --project" in cli(f"{command} --user ada").failure(2)
    assert "control characters" in cli(f"{command} --project", "a\nb").failure(2)

    monkeypatch.setenv("BLAZARLITE_TOKEN", box.token(role="member", project="lab", user="ada"))
    for someone in ("--project équipe", "--project lab --user grace"):
        assert "books only for ada in lab" in cli(f"{command} {someone}").failure(1)
    assert cli("lease list --json").json == []
    assert cli(f"{command} --project lab --user ada --json").json["user_id"] == "ada"


def test_a_moved_lease_keeps_its_length_and_its_warning(cli):
    cli("lease create a --start 2027-03-15 --for 3d --gpu 1 --before-end 2027-03-17")
    assert window(cli("lease move a --start 2027-04-01 --dry-run --json").json)[1] == "04-04T00:00"
    moved = cli("lease move a --start 2027-03-08T12:00 --json").json
    assert window(moved) == ("03-08T12:00", "03-11T12:00")
    assert events(moved, "time")[1].startswith("2027-03-10T12:00")
    assert window(cli("lease move a --start now --json").json) == ("03-01T09:00", "03-04T09:00")


def test_a_new_start_alone_says_how_the_length_changed(cli):
    cli("lease create a --start 2027-03-15 --for 3d --gpu 1")
    assert "`lease move`" in cli("lease update a --start 2027-03-22").failure(2)
    said = cli("lease update a --start 2027-03-08").err
    assert "now lasts 10 days, not 3 days" in said and "`lease move`" in said
    assert cli("lease update a --start 2027-03-09 --for 2d").err == ""


def test_a_dry_run_stores_nothing(cli):
    lease = cli("lease create a --for 1h --gpu 1 --json").json
    assert cli("lease create b --for 1h --gpu 1 --dry-run").out.startswith("Dry run")
    assert hosts(cli("lease update a --amount 3 --dry-run --json").json) == {"n1": 3}
    assert window(cli("lease extend a --for 1h --dry-run --json").json)[1] == "03-01T11:00"
    assert cli("lease list --json").json == [lease]


def test_placement_rules_are_set_shown_and_removed(cli, box):
    cli("host set n2 --address oam=192.0.2.2")
    cli(
        "lease create a --start 2027-03-02 --for 1h --vcpus 1 --standby 1 --spread-by rack --pinned"
        ' --role db --tag x --tag y --tag-affinity x=-9 --prefer -5:["has","$rack","r1"]'
        " --prefer rack=r2 --pack-by memory_mb"
    )
    rules = ["spread_by", "pack_by", "prefer", "tags", "tag_affinity", "role", "standby", "pinned"]
    cleared = cli(
        "lease update a --dry-run --json --spread-by= --pack-by= --prefer= --tag= --tag-affinity="
        " --role= --standby 0 --no-pinned"
    ).json["reservations"][0]
    assert [rule for rule in rules if cleared[rule]] == []
    box.move_to("2027-03-02 00:00")
    box.tick()
    assert cli("lease show a").out.splitlines()[-5:] == [
        "  role db, standby 1, spread by rack, packed by memory_mb, tags x y, tag affinity x=-9,"
        " pinned",
        '  prefers ["has", "$rack", "r1"] with weight -5',
        '  prefers ["==", "$rack", "r2"] with weight 1',
        "  on n1 (1 slot; standby)",
        "  on n2 (1 slot; oam=192.0.2.2)",
    ]


def test_a_create_whose_reply_is_lost_books_once(cli, box, listen, monkeypatch):
    statuses = ["502 Bad Gateway"]

    def proxy(environ, start_response):
        lost = statuses and statuses.pop()
        return box.app(environ, lambda status, headers: start_response(lost or status, headers))

    monkeypatch.setenv("BLAZARLITE_URL", listen(proxy))
    booked = cli("lease create a --for 1h --vcpus 1 --json").json
    again = [cli("lease create b --for 1h --vcpus 1 --idempotency-key k --json") for _ in range(2)]
    assert not statuses
    assert cli("lease list --json").json == [booked, again[0].json] == [booked, again[1].json]


def test_a_file_books_several_reservations_and_update_changes_one(cli, box):
    reservations = [
        {"resource_type": "physical:host", "min": 1, "max": 1},
        {"resource_type": "virtual:instance", "vcpus": 1, "resources": {"fpga": 1}},
    ]
    body = {"name": "pair", "start_date": "2027-03-02 09:00", "end_date": "2027-03-03 09:00"}
    Path("pair.json").write_text(json.dumps(body | {"reservations": reservations}))
    lease = cli("lease create --file pair.json --for 1h --json").json
    assert window(lease) == ("03-02T09:00", "03-02T10:00")
    assert (hosts(lease, 0), hosts(lease, 1)) == ({"n2": 1}, {"n1": 1})

    assert "--reservation" in cli("lease update pair --gpu 1").failure(2)
    assert "whole hosts" in cli("lease update pair --reservation 0 --amount 2").failure(2)
    changed = cli("lease update pair --reservation 1 --gpu 1 --name duo --json").json
    assert changed["reservations"][1]["resources"] == {"fpga": 1, "gpu": 1}
    first = changed["reservations"][0]["id"]
    assert f"reservations[0]: 1 whole host\n  id {first}\n" in cli("lease show duo").out
    with time_machine.travel(box.now):
        assert "has not started" in cli("lease end duo").failure(1)

    Path("list.json").write_text(json.dumps(reservations))
    assert len(cli("lease create now --file list.json --for 1h --json").json["reservations"]) == 2


def test_the_one_unfinished_lease_wins_over_its_ended_namesakes(cli, box):
    cli("lease create nightly --for 1h --vcpus 1")
    box.advance(hours=2)
    box.tick()
    second = cli("lease create nightly --for 1h --vcpus 1 --json").json["id"]
    assert cli("lease show nightly --json").json["id"] == second
    assert len(cli("lease list --status terminated --json").json) == 1

    third = cli("lease create nightly --for 1h --vcpus 1 --json").json["id"]
    refusal = cli("lease delete nightly").failure(1)
    assert second in refusal and third in refusal
    assert len(cli("lease list --json").json) == 3


def test_a_name_stays_text_in_the_query_and_on_the_screen(cli):
    name = "[bold]a&status=x#/../:smile: 学\u202e"
    cli("lease create --for 1h --vcpus 1", name)
    assert cli("lease show --json", name).json["name"] == name
    assert "[bold]a&status=x#/../:smile: 学\\u202e" in cli("lease list").out


def test_wait_times_out(cli):
    cli("lease create later --start 2027-03-02 --for 1h --vcpus 1")
    assert "It is PENDING" in cli("lease wait later --timeout 0.2").failure(4)


@pytest.fixture
def interfere(box, listen, monkeypatch):
    """Before each request, runs the next step. One that returns a status answers in its place."""

    def install(*steps):
        remaining = iter(steps)

        def app(environ, start_response):
            if isinstance(status := next(remaining, lambda: None)(), str):
                start_response(status, [])
                return [b"<html>"]
            return box.app(environ, start_response)

        monkeypatch.setenv("BLAZARLITE_URL", listen(app))

    return install


def test_wait_rides_out_a_proxys_errors(cli, box, interfere):
    cli("lease create a --for 1h --vcpus 1")
    interfere(lambda: "502 Bad Gateway", lambda: None, lambda: "503 Away", box.tick)
    assert cli("lease wait a --timeout 20 --json").json["status"] == "ACTIVE"


def test_wait_notices_a_deletion(cli, admin, interfere):
    lease = cli("lease create a --for 1h --vcpus 1 --json").json
    interfere(lambda: None, lambda: admin.delete(f"/v1/leases/{lease['id']}"))
    assert "was deleted" in cli("lease wait a --timeout 20").failure(5)


@pytest.mark.settings(flavors=[{"name": "small", "vcpus": 2}, {"name": "large", "vcpus": 8}])
def test_a_lease_by_flavor(cli):
    made = cli("lease create train --start 2027-03-01T10:00 --for 2h --flavor small --amount 2")
    assert "2 slots of small (vcpus=2)" in made.out
    assert "2 slots of large (vcpus=8)" in cli("lease update train --flavor large").out
    assert "not both" in cli("lease create x --for 1h --flavor small --vcpus 1").failure(2)
    assert "whole hosts" in cli("lease create x --for 1h --flavor small --hosts 1").failure(2)
    cli("lease create sized --start 2027-03-01T10:00 --for 1h --vcpus 1")
    assert "booked by size" in cli("lease update sized --flavor small").failure(2)

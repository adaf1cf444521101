"""A lease's command: who sets it, where and how often it runs, and its output."""

from base64 import b64decode, b64encode

import pytest

from blazarlite.dates import parse_when
from blazarlite.services.pruning import prune
from blazarlite.store import output as stored_output
from blazarlite.store.models import Membership
from blazarlite.testing import Sandbox
from tests.agents import SimulatedAgent, enroll, join, run_with
from tests.backups import back_up, restore
from tests.sharing import book_series, transfer, try_transfer
from tests.support import (
    add_host,
    at,
    book,
    fail,
    held,
    host_url,
    instance,
    lease_body,
    lease_url,
    no_room,
    ok,
    refused,
    show,
    try_book,
    try_update,
    update,
)

WORDS = ["python3", "-c", "print('a b')\n", ""]
AS_OWNER = {"X-Project-Id": "vision-lab", "X-User-Id": "user-1"}


@pytest.fixture
def agent(admin):
    return join(admin)


@pytest.fixture
def mate(box):
    return box.client("member", "vision-lab", "user-3")


def book_command(client, *reservations, **fields):
    return book(client, "10:00", "12:00", *reservations or [instance()], command=WORDS, **fields)


def started(box, member, *agents, **fields):
    lease = book_command(member, **fields)
    run_with(box, *agents, to=at("10:00"))
    return lease


def commands(agent):
    return [order["command"] for order in agent.orders()]


def exit_with(agent, status):
    for grant in agent.grants.values():
        grant["exit_status"] = status
    agent.call()


def try_print(agent, lease, data, offset=0):
    body = {"lease_id": lease["id"], "offset": offset, "data": b64encode(data).decode()}
    return agent.send("/v1/agent/output", body)


def output(client, lease, offset=0):
    found = ok(client.get(f"{lease_url(lease)}/output?offset={offset}"))["output"]
    return found["offset"], b64decode(found["data"])


def test_it_runs_once_active_on_the_first_host_and_its_exit_ends_the_lease(box, admin, member):
    first, second = join(admin, "h1"), join(admin, "h2")
    lease = book_command(member, instance(amount=2, affinity=False), instance())
    assert (lease["command"], lease["exit_status"]) == (WORDS, None)
    assert ok(member.get("/v1/leases"))["leases"] == [lease]
    run_with(box, first, to=at("10:00"))
    assert show(member, lease)["status"] == "STARTING" and not any(commands(first))

    run_with(box, second, first)
    assert [words for words in commands(first) if words] == [WORDS]
    assert not any(commands(second))
    exit_with(second, 9)
    refused(try_print(second, lease, b"forged"), 403, "not given")
    assert show(member, lease)["exit_status"] is None

    box.move_to(at("10:30"))
    exit_with(first, 3)
    run_with(box, first, second)
    ended = show(member, lease)
    assert (ended["status"], ended["exit_status"]) == ("TERMINATED", 3)
    assert ended["end_date"].startswith("2027-03-01T10:30")
    last = ok(member.get(f"{lease_url(lease)}/history"))["history"][-1]
    assert last["reason"] == ended["status_reason"] == "Its command exited with status 3."


def test_only_the_owner_in_person_sets_it_and_only_before_the_start(
    box, admin, member, mate, agent
):
    lease = book(member, "10:00", "12:00", instance(), users=["user-3"])
    url, change = lease_url(lease), {"command": WORDS}
    for client, headers in ((mate, {}), (admin, {}), (admin, AS_OWNER)):
        refused(client.put(url, json=change, headers=headers), 403, "owner, user-1")
    body = lease_body("10:00", "12:00", instance(), command=WORDS)
    refused(admin.post("/v1/leases", json=body, headers=AS_OWNER), 403, "no admin acting")
    entry = {"project_id": "vision-lab", "user_id": "user-1", "lease": body}
    [result] = ok(admin.post("/v1/lease-imports", json={"entries": [entry]}))["results"]
    assert result["error"]["error_name"] == "Forbidden"

    assert update(member, lease, **change)["reservations"][0]["needs_agent"] is True
    assert update(mate, lease, **show(mate, lease))["command"] == WORDS
    refused(try_update(mate, lease, command=None), 403)
    assert update(member, lease, command=None)["command"] is None
    run_with(box, agent, to=at("10:00"))
    refused(try_update(member, lease, **change), 409, "once the lease has started")


def test_a_bad_command_is_refused(member, agent):
    for command, cause in (
        ("python train.py", "list of strings"),
        (["a", 1], "list of strings"),
        (["", "a"], "name of a program"),
        (["a", "\0"], "NUL"),
        (["a", "\ud800"], "Unicode"),
        (["a"] * 1001, "1,000 words"),
        (["a", "é" * 8192], "16,384 bytes"),
    ):
        refused(try_book(member, "10:00", "11:00", command=command), 400, "command", cause)


def test_an_offer_a_series_and_an_import_take_it(member, agent):
    wish = {"duration_seconds": 60, "reservations": [instance()]}
    token = ok(member.post("/v1/offers", json=wish))["offers"][0]["token"]
    ok(member.post("/v1/leases", json={"name": "a", "offer": token, "command": WORDS}), 201)
    book_series(member, instance(), command=WORDS)
    entry = {"lease": lease_body("20:00", "21:00", instance(), command=WORDS)}
    ok(member.post("/v1/lease-imports", json={"entries": [entry]}))
    leases = ok(member.get("/v1/leases"))["leases"]
    assert len(leases) > 3
    assert all(row["command"] == WORDS and row["reservations"][0]["needs_agent"] for row in leases)


def test_it_is_placed_on_an_enforcing_agent_and_says_when_there_is_none(box, admin, member):
    add_host(admin, "plain")
    join(admin, "watched", observes=True, enforcing=False)
    no_room(try_book(member, "10:00", "12:00", instance(), command=WORDS), "enforcing host agent")
    agents = {name: join(admin, name) for name in ("h1", "h2")}
    lease = book_command(member)
    for name, agent in agents.items():
        assert held(member, lease) == {name: 1}
        ok(admin.delete(f"{host_url(agent.host)}/agent"), 204)
    assert "waits for a host with an enforcing agent" in show(member, lease)["status_reason"]
    assert show(member, lease)["degraded"]
    run_with(box, to=at("10:00"))
    run_with(box, to=at("12:00"))
    assert "before its command could be started" in show(member, lease)["status_reason"]


def test_a_heal_does_not_run_it_again(box, admin, member, agent):
    spare = join(admin, "h2")
    lease = started(box, member, agent, spare)
    assert commands(agent) == [WORDS]
    fail(admin, agent.host)
    run_with(box, spare)
    assert held(member, lease) == {"h2": 1} and commands(spare) == [None]
    assert "started on h1, which the lease has lost" in show(member, lease)["status_reason"]
    exit_with(agent, 143)
    run_with(box, agent, spare)
    assert (show(member, lease)["status"], show(member, lease)["exit_status"]) == ("ACTIVE", 143)


@pytest.mark.parametrize(
    ("is_given_up", "exit_status", "outcome"),
    [(False, 0, "TERMINATED"), (False, 137, "ACTIVE"), (True, 0, "ACTIVE")],
)
def test_an_exit_on_a_kept_host_ends_the_lease_only_if_it_is_the_commands_own(
    box, admin, member, agent, is_given_up, exit_status, outcome
):
    spare = join(admin, "h2")
    lease = started(box, member, agent, spare)
    for _ in range(3):
        box.advance(seconds=61)
        run_with(box, spare)
    assert [host["name"] for host in show(member, lease)["reservations"][0]["kept_hosts"]] == ["h1"]
    if is_given_up:
        ok(member.post(f"{lease_url(lease)}/kept/{agent.host['id']}/give-up"))
        box.tick()
    assert agent.orders()[0]["stop"] == is_given_up
    exit_with(agent, exit_status)
    run_with(box, agent, spare)
    assert show(member, lease)["status"] == outcome


def test_an_agent_that_is_installed_anew_does_not_run_it_again(box, admin, member, agent):
    lease = started(box, member, agent)
    box.restart()
    assert commands(agent) == [WORDS]
    ok(agent.send("/v1/agent", method="DELETE"), 204)
    assert "whose agent is gone" in show(member, lease)["status_reason"]
    successor = SimulatedAgent(admin)
    ok(successor.try_join(enroll(admin)["secret"]), 201)
    run_with(box, successor)
    assert commands(successor) == [None]
    assert "since been replaced" in show(member, lease)["status_reason"]


def test_a_restore_starts_no_command_that_may_have_run(sandbox, database_url, tmp_path):
    with Sandbox(now=at("09:00"), database=database_url) as box:
        member = box.client("member", "vision-lab", "user-1")
        agent = join(box.client("admin", "admin", "admin"))
        lease = book_command(member)
        book(member, "13:00", "14:00", instance(), command=["later"])
        backup = back_up(database_url, tmp_path / "backup")
    restore(backup, database_url)
    box = sandbox(at("10:30"))
    member = agent._client = box.client("member", "vision-lab", "user-1")
    run_with(box, agent)
    assert commands(agent) == [None]
    assert "may have run since the backup" in show(member, lease)["status_reason"]

    # The agent that does run it goes on reporting.
    ok(try_print(agent, lease, b"end", offset=500))
    exit_with(agent, 0)
    assert (show(member, lease)["exit_status"], output(member, lease)) == (0, (500, b"end"))
    run_with(box, agent, to=at("13:00"))
    assert [words for words in commands(agent) if words] == [["later"]]


def test_a_restore_starts_no_command_that_may_have_run_sooner(sandbox, database_url, tmp_path):
    with Sandbox(now=at("09:00"), database=database_url) as box:
        member = box.client("member", "vision-lab", "user-1")
        agent = join(box.client("admin", "admin", "admin"))
        book(member, "now", "13:00")
        wish = {"name": "a", "start_date": "earliest", "duration_seconds": 3600, "sooner": True}
        body = wish | {"reservations": [instance()], "command": WORDS}
        lease = ok(member.post("/v1/leases", json=body), 201)["lease"]
        backup = back_up(database_url, tmp_path / "backup")
    restore(backup, database_url)
    box = sandbox(at("10:30"))
    member = agent._client = box.client("member", "vision-lab", "user-1")
    assert "may have run since the backup" in (show(member, lease)["status_reason"] or "")


def test_only_the_owner_reads_the_output_and_a_transfer_takes_both_away(
    box, admin, member, mate, stranger, agent
):
    lease = started(box, member, agent, users=["user-3"])
    url = f"{lease_url(lease)}/output"
    ok(try_print(agent, lease, b"secret"))
    for client, headers in ((mate, {}), (admin, {}), (admin, AS_OWNER), (stranger, {})):
        refused(client.get(url, headers=headers), 403)
    ok(try_transfer(member, lease, "user-3", "?dry_run=true"))
    assert output(member, lease) == (0, b"secret")

    assert transfer(member, lease, "user-3")["command"] is None
    assert ok(try_print(agent, lease, b"more", offset=6)) == {"offset": 10}
    exit_with(agent, 143)
    refused(mate.get(url), 404, "no command")
    refused(member.get(url), 403)
    assert (show(mate, lease)["status"], commands(agent)) == ("ACTIVE", [None])


@pytest.mark.parametrize("change", [{"disabled": True}, {"projects": {"vision-lab": "reader"}}])
def test_it_is_withdrawn_with_its_owners_access(box, admin, member, agent, change):
    lease = book_command(member)
    ok(admin.put("/v1/users/user-1", json=change))
    ok(
        admin.put(
            "/v1/users/user-1", json={"disabled": False, "projects": {"vision-lab": "member"}}
        )
    )
    run_with(box, agent, to=at("10:00"))
    assert commands(agent) == [None]
    assert "withdrawn" in show(admin, lease)["status_reason"]
    changed = ok(admin.get(f"{lease_url(lease)}/history"))["history"][1]
    assert changed["changes"] == [{"field": "command", "old": WORDS, "new": None}]


def test_the_stop_of_a_command_whose_owners_role_has_lapsed_ends_no_lease(box, member, mate, agent):
    lease = started(box, member, agent, users=["user-3"])
    with box._context.database.write() as tx:
        membership = tx.session.get_one(Membership, ("user-1", "vision-lab"))
        membership.role, membership.provided_role = None, "member"
        membership.provided_until = tx.now
    assert [user["id"] for user in agent.orders()[0]["users"]] == ["user-3"]
    exit_with(agent, 143)
    run_with(box, agent)
    after = show(mate, lease)
    assert (after["status"], after["command"]) == ("ACTIVE", None)
    assert "withdrawn" in after["status_reason"]


def test_output_survives_repeats_and_gaps_and_only_its_last_mebibyte_is_kept(box, member, agent):
    lease = started(box, member, agent)
    for data, offset, wanted in ((b"ab", 0, 2), (b"ab", 0, 2), (b"b\xff\0", 1, 4), (b"", 4, 4)):
        assert ok(try_print(agent, lease, data, offset)) == {"offset": wanted}
    assert output(member, lease) == (0, b"ab\xff\0")
    assert output(member, lease, 3) == output(member, lease, -1) == (3, b"\0")
    refused(member.get(f"{lease_url(lease)}/output?offset=5"), 400, "past the 4 bytes")
    refused(try_print(agent, lease, bytes(2**18 + 1), 4), 400, "at most")

    printed = bytes(range(251)) * 5000
    for start in range(0, len(printed), 250_000):
        ok(try_print(agent, lease, printed[start : start + 250_000], 100 + start))
        assert output(member, lease)[0] >= 100
    end = 100 + len(printed)
    assert output(member, lease) == (end - 2**20, printed[-(2**20) :])
    assert output(member, lease, end - 70_000) == (end - 70_000, printed[-70_000:])
    assert chunk_count(box) == 17

    run_with(box, agent, to=at("12:00"))
    assert "left no exit status" in show(member, lease)["status_reason"]
    box.move_to(at("14:00"))
    assert prune(box._context, parse_when(at("13:00")), lambda _: None).leases == 1
    assert chunk_count(box) == 0


def chunk_count(box):
    with box._context.database.read() as tx:
        return tx.session.query(stored_output.OutputChunk).count()


def test_a_full_store_drops_the_oldest_output_of_the_project_with_most(
    box, member, stranger, agent, monkeypatch
):
    monkeypatch.setattr(stored_output, "MOST_CHUNKS", 3)
    quiet = book_command(stranger)
    loud = started(box, member, agent)
    ok(try_print(agent, quiet, b"kept"))
    ok(try_print(agent, loud, bytes(2**18)))
    assert output(stranger, quiet) == (0, b"kept")
    assert output(member, loud) == (2**17, bytes(2**17))

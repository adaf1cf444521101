import time_machine

from tests.support import add_host, add_hosts, book, held, run_for, run_to, shown


def test_maintenance_from_a_refusal_to_calling_it_off(cli, admin):
    add_host(admin, "h1", rack="r1"), add_host(admin, "h2", rack="r2")
    book(admin, "now", "14:00")
    line = "maintenance create --start 2027-03-01T12:00 --for 1h --reason firmware"

    in_the_way = cli(f"{line} h1")
    assert (in_the_way.code, "in the way: active" in in_the_way.out) == (1, True)
    assert "--force" in in_the_way.err
    assert "changes hosts" in cli(f"{line} --where rack=r1 --force --dry-run").out
    assert "No maintenance" in cli("maintenance list").out
    assert "Closed 1 host (h1) from 2027-03-01 12:00:00 UTC" in cli(f"{line} h1 --force").out
    assert "h1 (whole; until 2027-03-01 12:00:00 UTC)" in cli("lease show train").out
    assert "firmware" in cli("maintenance list").out
    [window] = cli("maintenance list --json").json
    assert "empty" in cli("maintenance delete", "").failure(2)
    assert "gets back what" in cli(f"maintenance delete {window['id']} --dry-run").out
    called_off = cli(f"maintenance delete {window['id']} --json").json
    assert [row["outcome"] for row in called_off.pop("affected")] == ["restored"]
    assert called_off == window
    assert cli("maintenance list --json").json == []
    assert "--where" in cli(line).failure(2)


def test_a_dry_run_names_the_plan_that_confirms_it(cli, admin):
    add_hosts(admin, 1)
    line = "maintenance create h1 --start 2027-03-01T12:00 --for 1h --force"
    shown = cli(f"{line} --dry-run").out.split()[-1].rstrip(".")
    book(admin, "10:00", "14:00")
    changed = cli(f"{line} --plan {shown}")
    assert (changed.code, "is left short (1 to 0 slots)" in changed.out) == (1, True)
    assert "Closed 1 host" in cli(f"{line} --plan {changed.err.split()[-1].rstrip('.')}").out


def test_failing_a_host_has_a_dry_run(cli, admin):
    add_hosts(admin, 2)
    lease = book(admin, "10:00", "14:00")
    preview = cli("host fail h1 --dry-run").out
    assert "h1 would be failed" in preview and "moves to other hosts" in preview
    assert held(admin, lease) == {"h1": 1}


def test_a_move_by_names(cli, admin):
    add_host(admin, "h1"), add_host(admin, "h2")
    lease = book(admin, "now", "14:00")
    assert "Would move 1 slot from h1 to h2" in cli("move create train --from h1 --dry-run").out
    assert "no reservation '1'" in cli("move create train --from h1 --reservation 1").failure(2)
    made = cli("move create train --from h1 --to h2 --reservation 0 --json").json
    assert "h2 (whole; 1 moving in)" in cli("lease show train").out
    assert made["id"] in cli("move list").out
    assert "is confirmed" in cli(f"move confirm {made['id']}").out
    assert held(admin, lease) == {"h2": 1}
    assert "has been confirmed" in cli(f"move revert {made['id']}").failure(1)
    book(admin, "now", "14:00", name="other")
    assert "Not enough hosts" in cli("move create train --from h2").failure(3)


def test_choosing_between_a_kept_host_and_its_replacement(cli, box, admin, driver):
    add_hosts(admin, 2)
    lease = book(admin, "now", "14:00")
    assert "nor on any other host" in cli("lease give-up train h1").failure(1)
    box.tick()
    driver.down = {"h1"}
    run_for(box, 3, minutes=1)
    assert "work kept on h1 (whole): failed" in cli("lease show train").out
    assert "h1 is still failed" in cli("lease go-back train h1").failure(1)
    driver.down = set()
    run_for(box, 1, minutes=1)
    assert "only on h1" in cli("lease go-back train h2").failure(1)
    assert "kept" not in cli("lease give-up train h1 --dry-run").out
    assert "on h1 (whole)" in cli("lease go-back train h1").out
    assert held(admin, lease) == {"h1": 1}
    assert "work is kept on h1" in cli("lease history train").out


def test_a_held_lease_is_extended_from_now(cli, box, admin):
    add_host(admin)
    book(admin, "now", "10:00")
    box.tick()
    with time_machine.travel(box.now, tick=False):
        assert cli(f"db hold --database {box.database}").code == 0
    run_to(box, "12:00")
    with time_machine.travel(box.now, tick=False):
        assert cli("lease extend train --for 1h --json").json["end_date"] == shown("13:00")


def test_a_window_whose_reply_is_lost_is_made_once(cli, box, admin, listen, monkeypatch):
    add_hosts(admin, 1)
    statuses = ["502 Bad Gateway"]

    def proxy(environ, start_response):
        lost = environ["REQUEST_METHOD"] == "POST" and statuses and statuses.pop()
        return box.app(environ, lambda status, headers: start_response(lost or status, headers))

    monkeypatch.setenv("BLAZARLITE_URL", listen(proxy))
    made = cli("maintenance create h1 --for 1h --json").json["maintenance"]
    assert (statuses, cli("maintenance list --json").json) == ([], [made])

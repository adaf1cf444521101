from tests.support import add_host, book, held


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
    assert cli(f"maintenance delete {window['id']} --json").json == window
    assert cli("maintenance list --json").json == []
    assert "--where" in cli(line).failure(2)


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

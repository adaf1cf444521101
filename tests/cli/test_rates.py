from pathlib import Path

from tests.pricing import add_gpus, gpus, set_rates
from tests.support import at, book


def test_rates_are_set_one_by_one_or_from_a_file(cli, admin):
    assert "No rates" in cli("rate list").out
    add_gpus(admin, "h1", "H100")
    for line in ("gpu 1", "gpu 3 --where gpu_model=H100", "gpu 4 --where gpu_model=H100"):
        assert cli(f"rate set {line}").code == 0
    cli("rate set memory 0.000005")
    _, first, second, third, factor = cli("rate preemptible 0.5").out.splitlines()
    assert first.split()[:3] == ["1", "gpu", "4"] and "H100" in first
    assert (second.split(), third.split()[2]) == (["2", "gpu", "1", "any"], "0.000005")
    assert "0.5 times" in factor
    Path("rates.json").write_text(cli("rate list --json").out)
    assert [row["per_hour"] for row in cli("rate delete 1 --json").json["rates"]] == [1, 0.000005]
    assert "no rate 3" in cli("rate delete 3").failure(1)
    assert cli("rate load rates.json").code == 0
    assert cli("rate list --json").out == Path("rates.json").read_text()
    assert "no host has the resource gpus" in cli("rate set gpus 1").failure(1)
    assert "per_hour" in cli("rate set gpu nan").failure(1)


def test_an_accent_matches_however_the_files_store_it(cli):
    apart, joined = "Zu\u0308rich", "Z\u00fcrich"
    hosts = f'[{{"name": "n1", "vcpus": 4, "memory_mb": 4096, "site": "{apart}"}}]'
    rate = f'{{"resource": "vcpus", "where": ["==", "$site", "{apart}"], "per_hour": 2}}'
    Path("hosts.json").write_text(hosts, "utf-8")
    Path("rates.json").write_text(f'{{"rates": [{rate}]}}', "utf-16")
    assert cli("host import hosts.json").code == cli("rate load rates.json").code == 0
    assert "2.00 credits" in cli(f"offer --for 1h --vcpus 1 --where site={joined}").out


def test_a_slip_in_a_file_of_rates_is_named(run):
    for text, cause in (('{"rates": [],\n}', "trailing comma"), ("// March\n{}", "no comment")):
        Path("rates.json").write_text(text)
        assert cause in run("rate load rates.json").failure(1)


def test_the_cost_is_shown_before_booking_and_against_the_budget(cli, admin, member):
    add_gpus(admin, "h1", "H100")
    assert "Cost" not in cli("offer --for 2h --gpu 1").out
    set_rates(admin, H100=4)
    assert "8.00 credits" in cli("offer --for 2h --gpu 1").out
    assert "16.00 credits" in cli("lease create x --for 2h --gpu 2 --dry-run").out
    book(member, "10:00", "11:30", gpus())
    row = cli("quota set vision-lab --credits 100").out.splitlines()[-1]
    assert row.split() == ["project", "credits", "100", "a", "month", "6.00"]
    assert "no limits" in cli("quota set vision-lab --unset credits").out


def test_a_statement_adds_up_by_project_user_and_lease(cli, box, admin, member, set_zone):
    add_gpus(admin, "h1", "H100", 8)
    set_rates(admin, H100=4)
    book(member, "10:00", "11:00", gpus(), name="one")
    book(member, at("23:00", 30), at("02:00", 31), gpus(), name="late")
    book(box.client("member", "vision-lab", "ada"), "10:00", "10:30", gpus(), name="half")
    set_zone("Asia/Tokyo")
    total, _, *rows = cli("statement").out.splitlines()
    assert total == "10.00 credits in 2027-03 (UTC)"
    assert [" ".join(row.split()[:2]) for row in rows] == [
        *("vision-lab 10.00", "ada 2.00", "half 2.00"),
        *("user-1 8.00", "one 4.00", "late 4.00"),
    ]
    assert [row["credits"] for row in cli("statement --month 2027-04 --json").json] == [8]
    assert cli("statement --month 2027-12").out == "Nothing is booked in 2027-12.\n"
    assert cli("statement --csv").out == cli("usage --by-lease --csv").out
    assert cli("usage").out.split()[-1] == "10.00"

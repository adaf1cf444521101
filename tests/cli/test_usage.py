from io import BytesIO, TextIOWrapper
from pathlib import Path

from tests.support import add_host, book, fail, instance


def test_usage_as_a_table_csv_and_json(cli, admin, member, set_zone):
    assert cli("usage").out.startswith("Nothing is booked from 2027-03-01 00:00:00 UTC to 2027-04")
    add_host(admin)
    book(member, "10:00", "12:00", instance(vcpus=2, memory_mb=2048))
    heading, row = cli("usage --by-user").out.splitlines()[1:]
    assert heading.split()[:5] == ["Project", "User", "vCPU", "Memory", "GB"]
    assert row.split() == ["vision-lab", "user-1", "4.00", "4.00", "0.00", "0.00", "0.00"]
    assert cli("usage --csv").out == admin.get("/v1/usage?format=csv").text
    assert cli("usage --json --project speech-lab").json == []
    set_zone("Asia/Tokyo")
    [row] = cli("usage --json --start 2027-03-01T19:30 --end 2027-03-01T20:00").json
    assert row["hours"]["vcpus"] == 1
    assert "after start_date" in cli("usage --csv --start 2027-03-02 --end 2027-03-01").failure(1)
    assert "not both" in cli("usage --csv --json").failure(2)


def test_the_file_for_excel_has_a_byte_order_mark(cli, box, admin):
    add_host(admin)
    book(box.client("member", "équipe"), "10:00", "12:00")
    assert cli("usage --excel usage.csv").code == 0
    written = Path("usage.csv").read_bytes()
    assert written == cli("usage --csv").out.encode("utf-8-sig")
    cli("usage --excel usage.csv --start 2027-03-02 --end 2027-03-01").failure(1)
    assert Path("usage.csv").read_bytes() == written
    assert ".csv" in cli("usage --excel usage.xlsx").failure(2)


def test_csv_is_utf_8_whatever_the_terminal_takes(cli, box, admin, monkeypatch):
    add_host(admin)
    book(box.client("member", "東京"), "10:00", "12:00")
    monkeypatch.setattr("sys.stdout", out := TextIOWrapper(BytesIO(), "latin-1"))
    assert cli("usage --csv").code == 0
    assert "東京" in out.buffer.getvalue().decode()


def test_usage_and_the_budget_both_name_missing_slots(cli, admin, member):
    host = add_host(admin)
    cli("quota set vision-lab --budget vcpus=100")
    book(member, "10:00", "12:00", instance(vcpus=2))
    assert "missing" not in cli("usage").out + cli("quota show vision-lab").out
    fail(admin, host)
    *_, note, _, row = cli("usage").out.splitlines()
    assert "missing slots" in note and row.split()[:2] == ["vision-lab", "4.00"]
    assert "4 (4 for missing slots, not in usage)" in cli("quota show vision-lab").out

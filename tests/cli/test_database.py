from pathlib import Path

import pytest
from sqlalchemy import create_engine, text

from blazarlite.testing import Sandbox


def test_a_token_works_until_it_is_revoked(run, box, admin, monkeypatch):
    monkeypatch.setenv("BLAZARLITE_DATABASE", box.database)
    [secret] = run("token create --project vision-lab --user user-1 --role reader").out.splitlines()
    headers = {"X-Auth-Token": secret}
    assert box.app.test_client().get("/v1/leases", headers=headers).status_code == 200

    listing = run("token list").out
    assert "vision-lab" in listing and secret not in listing
    [token] = [each for each in run("token list --json").json if each["role"] == "reader"]
    assert run(f"token revoke {token['id']}").code == 0
    assert box.app.test_client().get("/v1/leases", headers=headers).status_code == 401
    assert run("token revoke nonsense").failure(1)


def test_an_option_wins_over_the_variable_which_wins_over_the_file(run, monkeypatch):
    Path("settings.toml").write_text('database = "sqlite:///file.db"')
    monkeypatch.setenv("BLAZARLITE_CONFIG", "settings.toml")
    assert "Created" in run("db upgrade").out
    assert "up to date" in run("db upgrade").out
    monkeypatch.setenv("BLAZARLITE_DATABASE", "sqlite:///variable.db")
    run("db upgrade")
    run("db upgrade --database sqlite:///option.db")
    run("--config=settings.toml --database sqlite:///first.db db upgrade")
    assert {path.stem for path in Path().glob("*.db")} == {"file", "variable", "option", "first"}


def test_check_names_a_breach_and_a_backup_keeps_the_ledger_as_it_was(run):
    with Sandbox(database="sqlite:///blazarlite.db") as box:
        admin = box.client()
        admin.post("/v1/os-hosts", json={"name": "n1", "vcpus": 8, "memory_mb": 1024})
        lease = {"name": "a", "start_date": "2099-01-01 00:00", "duration_seconds": 60}
        slot = {"resource_type": "virtual:instance", "vcpus": 8}
        assert admin.post("/v1/leases", json=lease | {"reservations": [slot]}).status_code == 201
        assert run("db backup copy.db").code == 0
    assert "exists already" in run("db backup copy.db").failure(1)

    engine = create_engine("sqlite:///blazarlite.db")
    with engine.begin() as connection:
        connection.execute(text("UPDATE allocations SET slots = 2"))
    engine.dispose()
    broken = run("check")
    assert broken.code == 1
    assert "n1" in broken.out
    assert run("check --database sqlite:///copy.db").out == "The ledger is clean.\n"


def test_check_says_so_when_it_has_made_the_database(run):
    made = run("check --database sqlite:///new.db")
    assert (made.code, "no database at" in made.out, "clean" in made.out) == (0, True, False)
    assert run("check --database sqlite:///new.db").out == "The ledger is clean.\n"


@pytest.mark.parametrize("command", ["db backup copy.db", "token revoke 1"])
def test_a_missing_database_is_not_created(run, command):
    assert "There is no" in run(command).failure(1)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("command", ["check", "db upgrade", "token list"])
@pytest.mark.parametrize(
    "option",
    [
        "--database nonsense",
        "--database sqlite:///absent/a.db",
        "--database sqlite:///notes.txt",
        "--config absent.toml",
        "--config notes.txt",
    ],
)
def test_a_bad_database_or_settings_file_is_one_line(run, command, option):
    notes = "neither a database nor settings\n" * 100
    Path("notes.txt").write_text(notes)
    assert run(f"{command} {option}").failure(1)
    assert Path("notes.txt").read_text() == notes

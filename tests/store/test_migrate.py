"""Creating and upgrading the schema, and copying a SQLite file."""

import shutil
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import event, inspect, text

from blazarlite.cli.main import main
from blazarlite.errors import BlazarliteError, InvalidSettings
from blazarlite.store.backup import backup
from blazarlite.store.database import Database
from blazarlite.store.migrate import revisions, upgrade
from blazarlite.store.models import Base
from blazarlite.testing import Sandbox
from tests.support import add_host, book, instance, ok
from tests.tables import contents, execute

SCRIPTS = Path(__file__).parents[2] / "migrations"

RELEASED = {
    "0001_ledger.py": "e6ade00b02d7a2bbe0d407ca71646de9f7cf59a6580df6cd272c4713ba3d2181",
    "0002_safety.py": "6a2c30173d9109d1aa434b3d082166f0616ad047c46252325d4f4c59383e1efe",
    "0003_pipeline.py": "d64dd5089b8533288a84eae94335335f2c017827f7fc4b42aacb39b7785a3bb4",
    "0004_people.py": "a3d06e6f15bfd793f017a8c10a9b6c3f51954764f09bbac3cba0e4cae2120b5e",
    "0005_agents.py": "ebf5a638baf8f9a849376d6d4689e90381a0e6df7f6f69f9990b19dfa2bb4de1",
    "0006_demand.py": "30ce98cbef0d3176e86bc1e5df437d845aae6dcb73aa46469cebfb11f9a2b57b",
    "0007_queue_indexes.py": "582534999d53fd67a632568b778ce91a32a876a349ae5374cfa62d8c1dea7e90",
}

# On SQLite this rebuilds a table that others refer to.
REBUILD = """
    with op.batch_alter_table("leases") as leases:
        leases.add_column(sa.Column("colour", sa.Text))
        leases.create_check_constraint("has_a_name", "name != ''")
    op.execute("UPDATE leases SET name = 'upgraded'")
"""


def fill(url):
    with Sandbox(database=url) as box:
        add_host(box.client())
        book(box.client(), "10:00", "11:00")


@pytest.fixture
def database(database_url):
    with closing(Database(database_url)) as opened:
        yield opened


@pytest.fixture
def sqlite(tmp_path):
    """A SQLite database with a lease, whichever kind is under test."""
    url = f"sqlite:///{tmp_path / 'live.db'}"
    fill(url)
    with closing(Database(url)) as opened:
        yield opened


@pytest.fixture
def next_release(tmp_path):
    """Makes the scripts of a release with a further migration for each body."""

    def make(*bodies):
        scripts = shutil.copytree(SCRIPTS, tmp_path / "100% new")
        previous = ScriptDirectory(scripts).get_current_head()
        for number, body in enumerate(bodies, 9001):
            (scripts / "versions" / f"{number}.py").write_text(
                "import sqlalchemy as sa\nfrom alembic import op\n"
                f"revision, down_revision = '{number}', '{previous}'\ndef upgrade():\n{body}"
            )
            previous = number
        return scripts

    return make


def test_the_migrations_make_what_the_models_describe(database):
    assert "Created" in upgrade(database)
    assert upgrade(database) is None
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_migration_is_never_edited(name):
    """Databases that have run it would not get the edit; add a revision instead."""
    script = (SCRIPTS / "versions" / name).read_text()
    assert sha256(script.encode()).hexdigest() == RELEASED[name]


def test_the_names_of_the_scripts_give_their_revisions_in_order():
    newest_first = [script.revision for script in ScriptDirectory(SCRIPTS).walk_revisions()]
    assert revisions() == newest_first[::-1]


def test_keys_and_the_conditions_of_indexes_match_the_models(database, new_database, tmp_path):
    """Alembic compares neither."""

    def describe(engine):
        inspector = inspect(engine)
        return {
            name: (
                inspector.get_pk_constraint(name),
                {
                    index["name"]: str(index.get("dialect_options", {}).get(f"{engine.name}_where"))
                    for index in inspector.get_indexes(name)
                },
            )
            for name in Base.metadata.tables
        }

    upgrade(database)
    (tmp_path / "models").mkdir()
    with new_database(tmp_path / "models") as url, closing(Database(url)) as modelled:
        Base.metadata.create_all(modelled.engine)
        assert describe(database.engine) == describe(modelled.engine)


@pytest.mark.parametrize("statements", [1, 2, 3])
def test_another_process_may_create_the_schema_at_any_moment(cluster, statements):
    seen = []

    def overtake(*_):
        seen.append(None)
        if len(seen) == statements:
            upgrade(other)

    with cluster.database() as url, closing(Database(url)) as ours, closing(Database(url)) as other:
        event.listen(ours.engine, "after_cursor_execute", overtake)
        assert upgrade(ours) is None


def test_an_upgrade_keeps_every_row(database, database_url, next_release):
    fill(database_url)
    before = contents(database_url)
    assert "to 9001" in upgrade(database, next_release(REBUILD))
    assert contents(database_url) == before | {
        "alembic_version": [{"version_num": "9001"}],
        "leases": [before["leases"][0] | {"name": "upgraded", "colour": None}],
    }


def test_an_upgrade_copies_a_sqlite_file_first_and_leaves_foreign_keys_on(sqlite, next_release):
    before = contents(f"sqlite:///{sqlite.path}")
    copy = f"{sqlite.path}.before-9001"
    assert copy in upgrade(sqlite, next_release(REBUILD))
    assert contents(f"sqlite:///{copy}") == before
    with sqlite.read() as tx:
        assert tx.session.scalar(text("PRAGMA foreign_keys")) == 1


def test_without_its_copy_there_is_no_upgrade(sqlite, next_release):
    before = contents(f"sqlite:///{sqlite.path}")
    Path(f"{sqlite.path}.before-9001.partial").mkdir()
    with pytest.raises(BlazarliteError, match="Cannot copy"):
        upgrade(sqlite, next_release(REBUILD))
    assert contents(f"sqlite:///{sqlite.path}") == before


@pytest.mark.parametrize(
    "statement", ["DELETE FROM hosts", "UPDATE hosts SET name = NULL", "DROP TABLE absent"]
)
def test_an_upgrade_that_fails_changes_nothing(database, database_url, next_release, statement):
    fill(database_url)
    before = contents(database_url)
    with pytest.raises(BlazarliteError):
        upgrade(database, next_release(REBUILD, f"    op.execute({statement!r})"))
    assert contents(database_url) == before
    assert upgrade(database) is None


@pytest.mark.parametrize("kind", ["newer release", "another program's tables"])
def test_a_database_that_is_not_ours_is_refused_untouched(
    database, database_url, next_release, kind, capsys
):
    if kind == "newer release":
        upgrade(database, next_release(REBUILD))
    else:
        execute(database_url, "CREATE TABLE leases (id INTEGER)")
    database.close()

    def state():
        files = sorted(database.path.parent.iterdir()) if database.path else []
        return {file: file.read_bytes() for file in files if file.is_file()}, contents(database_url)

    before = state()
    for command in ("db upgrade", "check", "token create --project p --user u"):
        assert main([*command.split(), "--database", database_url]) == 1
        assert kind in capsys.readouterr().err
    assert state() == before


def test_a_postgresql_database_that_cannot_serve_is_explained(cluster):
    latin = "ENCODING LATIN1 TEMPLATE template0"
    cluster.execute("CREATE ROLE visitor LOGIN")
    for url, cause in (
        (cluster.url(cluster.create_database(latin)), "UTF8"),
        (cluster.url(cluster.create_database(), "visitor"), "permission denied"),
    ):
        with closing(Database(url)) as database, pytest.raises(InvalidSettings, match=cause):
            upgrade(database)


def test_a_backup_under_writes_is_one_instant_of_the_ledger(tmp_path):
    booked, progress, done = [], threading.Semaphore(0), threading.Event()

    def keep_booking():
        while not done.is_set() and len(booked) < 2000:
            booked.append(book(admin, "10:00", "11:00", instance(), instance())["id"])
            progress.release()

    with Sandbox() as box, ThreadPoolExecutor() as pool:
        admin = box.client()
        add_host(admin, vcpus=4000)
        writing, copies = pool.submit(keep_booking), {}
        try:
            for number in range(5):
                while len(booked) <= max(copies.values(), default=0):
                    assert progress.acquire(timeout=60)
                copy = tmp_path / f"{number}.db"
                copies[copy] = len(booked)
                assert main(["db", "backup", str(copy), "--database", box.database]) == 0
        finally:
            done.set()
        writing.result()

    assert sorted(tmp_path.iterdir()) == list(copies)
    for copy, acknowledged in copies.items():
        assert stat.S_IMODE(copy.stat().st_mode) == 0o600
        with closing(sqlite3.connect(copy)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        with Sandbox(database=f"sqlite:///{copy}") as restored:
            kept = [each["id"] for each in ok(restored.client().get("/v1/leases"))["leases"]]
            assert kept == booked[: max(len(kept), acknowledged)]
            assert restored.check() == []


def test_a_backup_that_fails_leaves_nothing_and_overwrites_nothing(sqlite, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 100)
    before = set(tmp_path.iterdir())
    for source, target, cause in (
        (sqlite, notes, "exists already"),
        (sqlite, tmp_path / "absent" / "copy.db", "No such file"),
        (Database(f"sqlite:///{notes}"), tmp_path / "copy.db", "not a database"),
        (Database("postgresql:///unused"), tmp_path / "copy.db", "pg_dump"),
    ):
        with pytest.raises(BlazarliteError, match=cause):
            backup(source, target)
    assert set(tmp_path.iterdir()) == before
    assert notes.read_text() == "not a database\n" * 100

"""The checks of maintenance and moves can fail too."""

import pytest
from sqlalchemy import create_engine, text

from blazarlite.testing import Sandbox
from tests.operating import close, move
from tests.support import add_hosts, book, instance

DAMAGE = {
    "UPDATE allocations SET end_at = end_at - 60 WHERE kind = 'maintenance'": "does not hold host",
    "UPDATE maintenance SET deleted_at = 1": "has no maintenance",
    "UPDATE allocations SET host_id = 1 WHERE kind = 'maintenance'": "shared while held whole",
    "UPDATE moves SET status = 'reverted'": "has none open",
    "UPDATE allocations SET slots = 1 WHERE kind = 'move'": "does not hold as many",
    "UPDATE allocations SET kind = 'slot' WHERE kind = 'move'": "above its maximum",
    "UPDATE allocations SET pinned = false WHERE kind = 'move'": "pinned False",
}


@pytest.mark.parametrize(("statement", "breach"), DAMAGE.items())
def test_damage_is_named(database_url, statement, breach):
    with Sandbox(database=database_url) as box:
        admin = box.client()
        h1, h2, h3 = add_hosts(admin, 3)
        move(admin, book(admin, "10:00", "14:00", instance(amount=2)), h1, h2)
        close(admin, "11:00", "12:00", h3)
        assert box.check() == []
        engine = create_engine(database_url)
        with engine.begin() as connection:
            connection.execute(text(statement))
        engine.dispose()
        assert breach in "\n".join(box.check())

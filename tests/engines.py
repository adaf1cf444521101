"""Spares a short test two costs of its new database: compiling all SQL, and flushing to disk.

Only the test's own process is affected. Servers and commands that it starts are as shipped.
"""

from contextlib import contextmanager

import pytest
from sqlalchemy import event
from sqlalchemy.engine.default import DefaultDialect


@contextmanager
def made_quick():
    from blazarlite.store.engine import open_engine

    compiled = {}

    def open_quick_engine(address):
        engine = open_engine(address)
        engine.update_execution_options(compiled_cache=compiled)
        if engine.name == "sqlite":
            event.listen(engine, "connect", lambda new, _: new.execute("PRAGMA synchronous=OFF"))
        return engine

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("blazarlite.store.database.open_engine", open_quick_engine)
        # A compiled statement is filed under its dialect, of which each engine has its own.
        patch.setattr(DefaultDialect, "__eq__", lambda one, other: type(one) is type(other))
        patch.setattr(DefaultDialect, "__hash__", lambda one: hash(type(one)))
        yield

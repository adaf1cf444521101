"""What the tables share."""

import json
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Dialect,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    bindparam,
    text,
)
from sqlalchemy.orm import DeclarativeBase, InstrumentedAttribute, Mapped, mapped_column

from blazarlite.model.spec import Spec, read_spec, write_spec

# Only a column declared INTEGER counts itself up in SQLite, where it has 64 bits too.
Int64 = BigInteger().with_variant(Integer(), "sqlite")


class SpecColumn(TypeDecorator[Spec]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Spec | None, dialect: Dialect) -> str | None:
        return None if value is None else write_spec(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Spec | None:
        return None if value is None else read_spec(value)


_decoded = lru_cache(maxsize=256)(json.loads)


class SharedJson(TypeDecorator[Any]):
    """JSON that is decoded once for all rows with the same text, so never change a value."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return value and _decoded(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {int: Int64, str: Text, Spec: SpecColumn}  # noqa: RUF012

    def __init__(self, **values: Any) -> None:
        """Set the plain defaults at once, as a rehearsal shows rows that it never inserts."""
        vars(self).update(_plain_defaults(type(self)))
        for name, value in values.items():
            setattr(self, name, value)


@cache
def _plain_defaults(model: type[Base]) -> dict[str, Any]:
    defaults = {column.key: column.default for column in model.__table__.columns}
    return {
        name: default.arg for name, default in defaults.items() if default and default.is_scalar
    }


def where(condition: str) -> dict[str, Any]:
    """The options of a partial index."""
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


def where_set(flag: str) -> dict[str, Any]:
    """The options of an index of the rows that have a flag. SQLite needs the queries' spelling."""
    return {"sqlite_where": text(f"{flag} = 1"), "postgresql_where": text(flag)}


def among(column: InstrumentedAttribute[Any], ids: Iterable[int]) -> ColumnElement[bool]:
    """Build `IN` with the numbers written out, as both databases cap a statement's parameters."""
    return column.in_(bindparam(None, sorted(ids), expanding=True, literal_execute=True))


class Retried:
    """The back-off of a driver call that has failed."""

    attempts: Mapped[int] = mapped_column(default=0)
    failing_since: Mapped[int | None]
    retry_at: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]

    def forget_failures(self) -> None:
        self.attempts, self.failing_since, self.retry_at, self.error = 0, None, 0, None

    def has_failed_for(self, seconds: int, now: int) -> bool:
        return self.failing_since is not None and now - self.failing_since >= seconds

"""What all tables share."""

from typing import Any

from sqlalchemy import BigInteger, Integer, MetaData, Text, text
from sqlalchemy.orm import DeclarativeBase

from blazarlite.store.spec import Spec, SpecColumn

# Only a column declared INTEGER counts itself up in SQLite, where it has 64 bits too.
Int64 = BigInteger().with_variant(Integer(), "sqlite")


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


def where(condition: str) -> dict[str, Any]:
    """The options of a partial index."""
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}

"""Leases that repeat."""

from sqlalchemy.orm import Mapped, mapped_column

from blazarlite.store.models.base import Base


class LeaseSeries(Base):
    __tablename__ = "series"

    id: Mapped[str] = mapped_column(primary_key=True)

"""Leases that repeat."""

from typing import Any

from sqlalchemy import JSON, Index
from sqlalchemy.orm import Mapped, mapped_column

from blazarlite.store.models.base import Base, where


class LeaseSeries(Base):
    """How some leases came to be booked. It holds nothing itself, and they change on their own."""

    __tablename__ = "series"
    __table_args__ = (
        Index(
            "ix_series_idempotency_key",
            "idempotency_key",
            "project_id",
            unique=True,
            **where("idempotency_key IS NOT NULL"),
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int] = mapped_column(unique=True)
    """The ledger's when it was booked, which puts the list in order."""
    name: Mapped[str]
    project_id: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[str]
    rrule: Mapped[str]
    timezone: Mapped[str]
    on_conflict: Mapped[str]
    skipped: Mapped[list[dict[str, Any]]] = mapped_column(JSON)
    """Each has a `number`, `start_at`, `end_at`, `error_name` and `reason`."""
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    created_at: Mapped[int]
    deleted_at: Mapped[int | None]

"""Who may call the API."""

from sqlalchemy.orm import Mapped, mapped_column

from blazarlite.store.models.base import Base


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    """The ledger's when it was made, which orders the tokens of one second."""
    digest: Mapped[str] = mapped_column(unique=True)
    project_id: Mapped[str]
    user_id: Mapped[str]
    role: Mapped[str]
    created_at: Mapped[int]
    expires_at: Mapped[int | None]
    email: Mapped[str | None]

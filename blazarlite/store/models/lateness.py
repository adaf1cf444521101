"""How late leases' events have been."""

from sqlalchemy.orm import Mapped, mapped_column

from blazarlite.store.models.base import Base


class LatenessBucket(Base):
    """One bar of a histogram. It is kept here, as any server's scheduler may run a lease."""

    __tablename__ = "lateness"

    event: Mapped[str] = mapped_column(primary_key=True)
    up_to: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    """Seconds, inclusive; the bar begins above the next lower one."""
    count: Mapped[int]
    seconds: Mapped[int]
    """Summed over its events."""

"""What has been imported from Blazar."""

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from blazarlite.store.models.base import Base


class ImportRecord(Base):
    """A thing is imported once, whatever becomes of it afterwards."""

    __tablename__ = "import_records"

    kind: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """A lease's id, or the name that Blazar has for a host or a property."""
    host_id: Mapped[int | None] = mapped_column(ForeignKey("hosts.id"))
    digests: Mapped[dict[str, str]] = mapped_column(JSON)
    """Of each part as Blazar had it, which tells Blazar's later changes from ours."""

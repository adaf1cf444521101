"""The columns of whatever a driver is asked to do again after a failure."""

from sqlalchemy.orm import Mapped, mapped_column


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

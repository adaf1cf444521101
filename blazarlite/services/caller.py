"""Who is asking, and what their role allows."""

from dataclasses import dataclass
from enum import StrEnum

from blazarlite.errors import Forbidden


class Role(StrEnum):
    ADMIN = "admin"
    MEMBER = "member"
    READER = "reader"


@dataclass(frozen=True)
class Caller:
    project_id: str
    user_id: str
    role: Role

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def sees(self, project_id: str) -> bool:
        return self.is_admin or project_id == self.project_id

    def hidden(self, private_keys: frozenset[str]) -> frozenset[str]:
        """The properties that do not exist for this caller."""
        return frozenset() if self.is_admin else private_keys

    def require_admin(self) -> None:
        if not self.is_admin:
            raise Forbidden("This needs the admin role.")

    def require_writer(self) -> None:
        if self.role == Role.READER:
            raise Forbidden("The reader role changes nothing; this needs the member role.")

"""What every use case is given."""

from dataclasses import dataclass

from blazarlite.config import Settings
from blazarlite.drivers import Driver
from blazarlite.store.database import Database


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database
    driver: Driver

    def close(self) -> None:
        self.database.close()

"""What the agent must not forget: whom it works for, and what it has granted."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from blazarlite.agent import hardware, system
from blazarlite.agent.orders import MALFORMED, Order, Version, read_order
from blazarlite.client import Connection, Json

SETTINGS_FILE = system.STATE_DIR / "settings.json"
STATE_FILE = system.STATE_DIR / "state.json"
REQUEST_SECONDS = 15


@dataclass(frozen=True)
class Settings:
    url: str
    pin: str | None
    credential: str = field(repr=False)
    observes: bool
    name: str
    marks: Sequence[str] = ()
    """Those of the hardware that joined."""

    @property
    def is_copied(self) -> bool:
        """Whether they came here on another machine's disk, and so are that machine's."""
        return hardware.is_other_machine(self.marks)

    def client(self) -> Connection:
        return Connection(self.url, self.credential, timeout=REQUEST_SECONDS, pin=self.pin)


@dataclass(frozen=True)
class Account:
    user_id: str
    name: str
    uid: int
    is_made: bool
    """The agent made it, so it is for leases alone."""


@dataclass(frozen=True)
class Grant:
    order: Order
    """The newest."""
    done: Version = None
    """The version of the last order that was carried out."""
    is_listed: bool = True
    """The server's last reply had it."""
    is_stopped: bool = False
    accounts: tuple[Account, ...] = ()
    """All that it has ever admitted, as those who lost access may still have work here."""
    opened: tuple[str, ...] = ()
    """The GPUs that were free when it got them, and have gone to nobody else since."""
    warnings: tuple[str, ...] = ()
    """Those that have been given."""

    @property
    def is_live(self) -> bool:
        return not self.order.stop

    @property
    def is_stopping(self) -> bool:
        return self.order.stop and not self.is_stopped

    @property
    def open_gpus(self) -> tuple[str, ...]:
        return tuple(gpu for gpu in self.order.gpus if self.is_live and gpu in self.opened)

    @property
    def returning(self) -> tuple[str, ...]:
        """The GPUs that it gives back while it goes on, until its work on them has gone."""
        given_up = set(self.order.given_back).difference(self.order.gpus)
        return tuple(gpu for gpu in self.opened if self.is_live and gpu in given_up)

    @property
    def claimed(self) -> tuple[str, ...]:
        """The GPUs that no other grant can get yet, and whose holders are no strangers."""
        order = self.order
        named = {*order.gpus, *order.given_back, *order.failed_gpus}
        return tuple(gpu for gpu in self.opened if self.is_stopping or gpu in named)

    @property
    def holders(self) -> tuple[Account, ...]:
        """The accounts of the users that the order names."""
        named = {(user.id, user.account) for user in self.order.users}
        return tuple(known for known in self.accounts if (known.user_id, known.name) in named)


@dataclass(frozen=True)
class State:
    grants: tuple[Grant, ...] = ()
    clock_offset: int = 0
    """Seconds by which the server's clock is ahead of this machine's."""


def load_settings() -> Settings | None:
    try:
        return Settings(**system.read_json(SETTINGS_FILE))
    except TypeError:
        return None


def save_settings(settings: Settings) -> None:
    system.write(SETTINGS_FILE, json.dumps(asdict(settings)), 0o600)


def load_state() -> State | None:
    """Return None if the file is missing or damaged."""
    document = system.read_json(STATE_FILE)
    try:
        return State(tuple(map(_read_grant, document["grants"])), int(document["clock_offset"]))
    except MALFORMED:
        return None


def save_state(state: State) -> None:
    system.write(STATE_FILE, json.dumps(asdict(state)), 0o600)


def _read_grant(fields: Json) -> Grant:
    return Grant(
        order=read_order(fields["order"]),
        done=fields["done"],
        is_listed=fields["is_listed"],
        is_stopped=fields["is_stopped"],
        accounts=tuple(Account(**account) for account in fields["accounts"]),
        opened=tuple(fields["opened"]),
        warnings=tuple(fields["warnings"]),
    )

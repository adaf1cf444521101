"""Telling a machine from its clones, by what a copy of its disk does not carry."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from blazarlite.agent import system

SYS = Path("/sys")
_SAMPLE_BOARDS = ("03000200-0400-0500-0006-000700080009", "00020003-0004-0005-0006-000700080009")
_BOARD, _CARD, _VIRTUAL_CARD = "board", "card", "virtual-card"


def marks() -> list[str]:
    """List the board's UUID and the network cards' addresses."""
    found = []
    board = _read(SYS / "class/dmi/id/product_uuid").lower()
    # Many makers leave a placeholder, which all their boards then share.
    if len(set(board)) > 4 and board not in _SAMPLE_BOARDS:
        found.append(f"{_BOARD} {board}")
    for card in sorted(SYS.glob("class/net/*/device")):
        address = _read(card.parent / "address")
        # A management controller's USB link has one address on all machines of its make.
        if address.strip("0:") and "/usb" not in str(card.resolve()):
            is_local = address[1] in "2367abef"
            found.append(f"{_VIRTUAL_CARD if is_local else _CARD} {address}")
    return found


def is_other_machine(known: Collection[str]) -> bool:
    """Say whether this surely is not the machine that had the `known` marks.

    One shared mark is enough to be the same, but a new board that carries all the network ports
    leaves none. An address that software chose proves no difference, as each boot may change it.
    """
    present = marks()
    can_tell = _kinds(known) & _kinds(present) & {_BOARD, _CARD}
    return bool(can_tell) and set(known).isdisjoint(present)


def _kinds(some: Collection[str]) -> set[str]:
    return {mark.partition(" ")[0] for mark in some}


def _read(path: Path) -> str:
    with suppress(OSError):
        return system.read(path).strip()
    return ""

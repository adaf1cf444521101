"""What resources cost, and the prices that slots were booked at.

A price is a whole number of millionths of a credit an hour. A cost is a price times seconds, so
sums are exact, and are divided only to be shown.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MILLION = 10**6
MAX_PRICE = MILLION * MILLION
"""Of one slot. It keeps sums of prices within 64 bits."""
MAX_RATES = 200
CREDITS = "$credits"
"""The name under which quotas and usage count prices, as one more resource. No host can have it."""

Prices = Sequence[Sequence[int]] | None
"""One slot's price in steps, each a moment and the price from then on. The first moment is 0.

None is free.
"""
WAS_FREE: Prices = [[0, 0]]
"""For a free slot that was displaced. On an emptied allocation, None means given up."""


class Rate(NamedTuple):
    """The price of one unit of a resource on the hosts that match a filter."""

    resource: str
    where: str
    price: int


@dataclass(frozen=True)
class Rates:
    """The site's price list. For each resource of a host, the first rate that matches counts."""

    rates: Sequence[Rate] = ()
    preemptible_factor: int = MILLION
    """In millionths."""


def read_rates(document: str | None) -> Rates:
    if document is None:
        return Rates()
    fields = json.loads(document)
    return Rates(tuple(map(Rate._make, fields["rates"])), fields["preemptible_factor"])


def price_at(prices: Prices, moment: int) -> int:
    return next((price for since, price in reversed(prices or ()) if since <= moment), 0)


def prices_of(steps: Iterable[tuple[int, int]]) -> Prices:
    """Make prices of steps that are in order, without those that change nothing."""
    prices: list[list[int]] = []
    for since, price in steps:
        if not prices or prices[-1][1] != price:
            prices.append([since if prices else 0, price])
    return prices if any(price for _, price in prices) else None


def price_pieces(prices: Prices, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and price of each piece of a window that is not free."""
    for since, price in reversed(prices or ()):
        if since < end > start:
            if price:
                yield max(since, start), end, price
            end = since


def cost_of(prices: Prices, start: int, end: int) -> int:
    """Compute what one slot costs over a window."""
    return sum((until - since) * price for since, until, price in price_pieces(prices, start, end))


def in_credits(cost: int) -> float:
    """Express a cost in credits, to the nearest millionth."""
    return in_whole_units((cost + 1800) // 3600)


def in_whole_units(millionths: int) -> float:
    return millionths / MILLION if millionths % MILLION else millionths // MILLION

"""The periods of a budget, in UTC. A week begins on Monday."""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum

from blazarlite.planner.usage import FOREVER

DAY = 86_400
_WEEK = 7 * DAY
_A_MONDAY = 4 * DAY


class Period(StrEnum):
    WEEK = "week"
    MONTH = "month"
    TOTAL = "total"

    @property
    def shortest(self) -> int:
        return {Period.WEEK: _WEEK, Period.MONTH: 28 * DAY, Period.TOTAL: FOREVER}[self]

    def around(self, moment: int) -> tuple[int, int]:
        if self is Period.TOTAL:
            return 0, FOREVER
        if self is Period.WEEK:
            start = moment - (moment - _A_MONDAY) % _WEEK
            return start, start + _WEEK
        date = datetime.fromtimestamp(moment, UTC)
        start = moment - moment % DAY - (date.day - 1) * DAY
        return start, start + monthrange(date.year, date.month)[1] * DAY

    def covering(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            period = self.around(start)
            yield period
            start = period[1]

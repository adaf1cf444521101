"""The wall-clock times that a rule matches, in a bounded number of steps.

dateutil looks for a rule's next match until the year 9999 and cannot be interrupted, which for
some rules takes hours. So it is asked only for the matching days of one year at a time, and
INTERVAL, the times of day and BYSETPOS are arithmetic. A day with no match costs one step.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, date, datetime, time, timedelta
from functools import partial
from itertools import groupby, product

from dateutil.rrule import YEARLY, rrule, weekday

from blazarlite.services.series.rrules import Rule

_DAY = 86400
_SHORT_PERIODS = {"DAILY": _DAY, "HOURLY": 3600, "MINUTELY": 60, "SECONDLY": 1}
_CLOCK = (("BYHOUR", 3600, 24), ("BYMINUTE", 60, 60), ("BYSECOND", 1, 60))

_Times = Iterator[tuple[date, Sequence[int]]]
"""Days in order, each with its matching seconds after midnight."""


def matches(rule: Rule, first: datetime, last_year: int) -> Iterator[datetime]:
    """In order, from `first` on, whatever COUNT and UNTIL say. All times are without a zone."""
    of_periods = _of_short_periods if rule.frequency in _SHORT_PERIODS else _of_long_periods
    # A week may reach into the year before or after.
    days = _days(rule, first, range(first.year - 1, last_year + 2))
    for day, seconds in of_periods(rule, first, days):
        if first.date() <= day and day.year <= last_year:
            midnight = datetime.combine(day, time())
            moments = (midnight + timedelta(seconds=each) for each in seconds)
            yield from (moment for moment in moments if moment >= first)


def _days(rule: Rule, first: datetime, years: range) -> Iterator[date]:
    by, weekdays = dict(rule.by), set(rule.weekdays)
    if not (weekdays or by.keys() & {"BYYEARDAY", "BYMONTHDAY"}):
        # What the rule leaves open is as in the first occurrence.
        if rule.frequency == "WEEKLY" or "BYWEEKNO" in by:
            weekdays = {weekday(first.weekday())}
        elif rule.frequency in ("MONTHLY", "YEARLY"):
            by["BYMONTHDAY"] = [first.day]
            if rule.frequency == "YEARLY":
                by.setdefault("BYMONTH", [first.month])
    if rule.frequency == "MONTHLY":
        # With BYMONTH, 1MO is the first Monday of each month and not of the year.
        by.setdefault("BYMONTH", list(range(1, 13)))
    weekdays = weekdays or set(map(weekday, range(7)))
    # Given MO and 1TU together, dateutil wants a day that is both.
    kinds = [each for each in weekdays if each.n], [each for each in weekdays if not each.n]
    in_one_year = partial(
        rrule,
        YEARLY,
        interval=MAXYEAR,
        wkst=rule.week_start,
        bymonth=by.get("BYMONTH"),
        byweekno=by.get("BYWEEKNO"),
        byyearday=by.get("BYYEARDAY"),
        bymonthday=by.get("BYMONTHDAY"),
    )
    for year in years:
        found = (in_one_year(date(year, 1, 1), byweekday=kind) for kind in kinds if kind)
        yield from sorted({moment.date() for moments in found for moment in moments})


def _of_long_periods(rule: Rule, first: datetime, days: Iterator[date]) -> _Times:
    def period(day: date) -> int:
        if rule.frequency == "WEEKLY":
            return (day.toordinal() - 1 - rule.week_start) // 7
        return day.year * 12 + day.month if rule.frequency == "MONTHLY" else day.year

    _, seconds = _clock(rule, first, _DAY)
    for number, grouped in groupby(days, period):
        if (number - period(first)) % rule.interval:
            continue
        if "BYSETPOS" not in rule.by:
            yield from ((day, seconds) for day in grouped)
            continue
        in_period = list(grouped)
        for position in _positions(rule, len(in_period) * len(seconds)):
            which_day, which_second = divmod(position, len(seconds))
            yield in_period[which_day], [seconds[which_second]]


def _of_short_periods(rule: Rule, first: datetime, days: Iterator[date]) -> _Times:
    length = _SHORT_PERIODS[rule.frequency]
    step = length * rule.interval
    starts, inside = _clock(rule, first, length)
    if "BYSETPOS" in rule.by:
        inside = [inside[position] for position in _positions(rule, len(inside))]
    by_phase: defaultdict[int, list[int]] = defaultdict(list)
    for start in starts:
        by_phase[start % step].extend(start + each for each in inside)
    origin = (first.hour * 3600 + first.minute * 60 + first.second) // length * length
    for day in days:
        yield day, by_phase.get((origin - (day - first.date()).days * _DAY) % step, ())


def _clock(rule: Rule, first: datetime, length: int) -> tuple[list[int], list[int]]:
    """In seconds: when in a day a period of this length may start, and the times inside one."""
    coarse, fine = [], []
    for (name, unit, count), own in zip(_CLOCK, first.timetuple()[3:6], strict=True):
        if unit >= length:
            coarse.append([unit * each for each in rule.by.get(name, range(count))])
        else:
            fine.append([unit * each for each in rule.by.get(name, [own])])
    return list(map(sum, product(*coarse))), list(map(sum, product(*fine)))


def _positions(rule: Rule, size: int) -> list[int]:
    """What BYSETPOS chooses among so many, counted from 0."""
    chosen = (each for each in rule.by["BYSETPOS"] if abs(each) <= size)
    return sorted({each - 1 if each > 0 else size + each for each in chosen})

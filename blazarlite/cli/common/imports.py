"""What the commands that import a table say about its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from blazarlite.cli.common.cells import lookalikes
from blazarlite.cli.common.output import say

REFUSED, UNANSWERED = "refused", "unanswered"
FAILURE_WORDS = {
    REFUSED: ("refused", "would be refused"),
    UNANSWERED: ("not answered", "not tried"),
}
"""By outcome: for an import, and for a dry run."""


def print_tally(
    outcomes: Iterable[str], words: Mapping[str, tuple[str, ...]], dry_run: bool
) -> None:
    """Say how many rows had each outcome, in the order of `words`."""
    counts = Counter(outcomes)
    parts = (f"{counts[key]:,} {told[dry_run]}" for key, told in words.items() if counts[key])
    say(f"{', '.join(parts)}." + (" Nothing was stored." if dry_run else ""))


def other_spellings(names: Iterable[str], known: Iterable[str], plural: str) -> Iterator[str]:
    """Point out names such as `Vision` beside `vision`."""
    for alike in lookalikes(names, known):
        yield f"{' and '.join(map(repr, alike))} are different {plural}."

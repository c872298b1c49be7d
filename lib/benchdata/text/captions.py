"""What is said of a table outside of it: in the lines right above it, or by `--unit` and `--test`."""

import re
from dataclasses import dataclass

from benchdata.errors import InputError
from benchdata.table import Record
from benchdata.text.numbers import Unreadable
from benchdata.text.side_words import parse_label
from benchdata.text.workloads import (
    OTHER_MEASURE,
    TEST,
    TIME_NAME,
    phase_of_time,
    split_work,
    units_in_sentence,
)
from benchdata.units import is_time, known_unit

MAX_CAPTION_LINES = 3
MAX_SHORT_LINE_WORDS = 5  # a longer line is a sentence, in which `prompt` or `time` may mean anything
# `lower is better`, `latency`, `wall clock` or `in milliseconds`
SPEAKS_OF_TIMES = re.compile(
    r"(?:lower|less|smaller) is better|\blatenc(?:y|ies)\b|\bwall[ -]?(?:clock|time)\b"
    r"|\bin (?:[mµ]s|(?:m|u|milli|micro)?sec(?:ond)?s)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Given:
    """The user's `unit` and `test`, for hand-made tables that do not name them."""

    unit: str | None = None
    test: str | None = None

    def __post_init__(self) -> None:
        if self.unit:
            known_unit(self.unit)  # refuses any other
        if self.test and split_work(str(self.test))[0] is None:
            raise InputError(f"--test needs one such as tg128, 'pp512 @ d4096' or prompt, not {self.test!r}.")


@dataclass(frozen=True)
class Caption:
    """The lines above a table, the nearest first, with what the user has given.

    `speaks_of_times` says that some part of the text does, so that bare numbers may be no rates.
    """

    given: Given
    lines: tuple[str, ...] = ()
    speaks_of_times: bool = False

    def announces_results(self) -> bool:
        """Tell whether the numbers below are results, whatever their columns are called."""
        nearest = self.lines[0] if self.lines else ""
        return bool(self.given.unit or units_in_sentence(nearest) or TEST.search(nearest))

    def names_other_measure(self) -> bool:
        """Tell whether this is a caption such as `Perplexity`. `RTX 4090, 24 GB` is none."""
        return any(OTHER_MEASURE.search(line) for line in self._short_lines() if not re.search(r"\d", line))

    def doubts_rates(self) -> bool:
        """Tell whether numbers without a unit may be something else than t/s."""
        names_time = any(TIME_NAME.search(line) for line in self._short_lines())
        names_time_unit = bool(self._lines_with_time_unit())
        return self.speaks_of_times or names_time or names_time_unit or self.names_other_measure()

    def unit(self) -> str | None:
        """Return the user's unit, or else the one unit of the nearest line that names any."""
        nearest_units = next(filter(None, map(units_in_sentence, self.lines)), set[str]())
        above = nearest_units.pop() if len(nearest_units) == 1 else None
        if not self.given.unit:
            return above
        if above and is_time(above) != is_time(self.given.unit):
            raise Unreadable(f"the text above the table says {above}, but --unit says {self.given.unit}")
        return known_unit(self.given.unit)

    def work(self) -> Record | None:
        """Return the user's test, or else the one test or phase of the nearest line that names any."""
        if self.given.test:
            return split_work(self.given.test)[0]
        for line in self.lines:
            work, rest = split_work(line)
            if work and ("pp" in work or line in self._short_lines()):
                other_work, _ = split_work(rest)
                is_only_one = other_work in (None, work, {"phase": work["phase"]})
                return work if is_only_one else None
        for line in self._short_lines() + self._lines_with_time_unit():
            if phase := phase_of_time(line):
                return {"phase": phase}
        return None

    def _lines_with_time_unit(self) -> list[str]:
        return [line for line in self.lines if any(map(is_time, units_in_sentence(line)))]

    def _short_lines(self) -> list[str]:
        return [line for line in self.lines if len(line.split()) <= MAX_SHORT_LINE_WORDS]


class CaptionFinder:
    """Takes the text between tables. A caption holds until other text comes, but not a mere side."""

    def __init__(self, given: Given, last_line: str) -> None:
        self.given = given
        self.lines: list[str] = []
        self.has_results = False  # whether any have come since the latest of those lines
        # A note at the very end counts from the start. A remark on latency there is no such note.
        self.speaks_of_times = bool(SPEAKS_OF_TIMES.search(last_line.lower().replace("latency", "")))

    def take(self, words: str) -> None:
        """Note a line of text, without its markup."""
        if SPEAKS_OF_TIMES.search(words):
            self.speaks_of_times = True
        label = parse_label(words)
        if not words or (label.side and not label.rest):
            return
        earlier = [] if self.has_results else self.lines
        self.lines = [words, *earlier][:MAX_CAPTION_LINES]
        self.has_results = False

    def current(self) -> Caption:
        """Return the caption of a table that starts here."""
        return Caption(self.given, tuple(self.lines), self.speaks_of_times)

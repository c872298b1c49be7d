"""What is said of a table outside of it: in the lines right above it, or by `--unit` and `--test`."""

import re
from dataclasses import dataclass
from itertools import takewhile

from benchdata.errors import InputError
from benchdata.table import Record
from benchdata.text.headings import plain_words
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.numbers import Unreadable
from benchdata.text.side_words import parse_label
from benchdata.text.workloads import (
    MEMORY_UNIT,
    TEST,
    names_other_measure,
    phase_of_time,
    split_work,
    units_in_sentence,
)
from benchdata.units import is_time, known_unit

MAX_CAPTION_LINES = 3
MAX_SHORT_LINE_WORDS = 5  # a longer line is a sentence, in which `prompt` or `memory` may mean anything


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
    """The lines above a table, the nearest first, with what the user has given."""

    given: Given
    lines: tuple[str, ...] = ()

    def announces_results(self) -> bool:
        """Tell whether the numbers below are results, whatever their columns are called."""
        nearest = self.lines[0] if self.lines else ""
        return bool(self.given.unit or units_in_sentence(nearest) or TEST.search(nearest))

    def names_unit(self) -> bool:
        """Tell whether a line names the unit of a speed or a time."""
        return any(map(units_in_sentence, self.lines))

    def states_memory(self) -> bool:
        """Tell whether the figures are said to be amounts of memory, as by `Peak (MiB)`."""
        return any(map(MEMORY_UNIT.search, self._lines_below_unit()))

    def names_other_measure(self) -> bool:
        """Tell whether this is a caption such as `Perplexity`."""
        short_lines = filter(_is_short, self._lines_below_unit())
        return self.states_memory() or any(map(names_other_measure, short_lines))

    def unit(self, of_time: bool) -> str | None:
        """Return the user's unit, or else the one unit of the nearest line that names any.

        With `of_time`, the figure is known to be a time, and a rate's unit is meant for others.
        """
        nearest_units = next(filter(None, map(units_in_sentence, self.lines)), set[str]())
        above = nearest_units.pop() if len(nearest_units) == 1 else None
        given = known_unit(self.given.unit) if self.given.unit else None
        if of_time:
            return next((unit for unit in (above, given) if unit and is_time(unit)), None)
        if above and given and is_time(above) != is_time(given):
            raise Unreadable(f"the text above the table says {above}, but --unit says {given}")
        return above or given

    def work(self) -> Record | None:
        """Return the user's test, or else the one test or phase of the nearest line that names any."""
        if self.given.test:
            return split_work(self.given.test)[0]
        for line in self.lines:
            work, rest = split_work(line)
            if work and ("pp" in work or _is_short(line)):
                other_work, _ = split_work(rest)
                is_only_one = other_work in (None, work, {"phase": work["phase"]})
                return work if is_only_one else None
        for line in self.lines:
            if (_is_short(line) or units_in_sentence(line)) and (phase := phase_of_time(line)):
                return {"phase": phase}
        return None

    def _lines_below_unit(self) -> list[str]:
        """List the lines that are nearer than any that names the unit of a speed or a time."""
        return list(takewhile(lambda line: not units_in_sentence(line), self.lines))


class CaptionFinder:
    """Takes the text between tables. A caption holds for tables with one header, until other text comes."""

    def __init__(self, given: Given) -> None:
        self.given = given
        self.lines: list[str] = []
        self.titles_below: dict[str, str] | None = None  # of the table that has come since those lines

    def take(self, line: str) -> None:
        """Note a line of prose. Markup and a mere side are no text."""
        words = plain_words(line[:MAX_LINE_LENGTH])
        if not re.search(r"\w", words) or line.lstrip().startswith(("```", "~~~", "|")):
            return
        label = parse_label(words)
        if label.side and not label.rest:
            return
        if self.titles_below is not None:
            self.forget()
        self.lines = [words, *self.lines][:MAX_CAPTION_LINES]

    def note_results(self, titles: dict[str, str]) -> None:
        """Note a row of the table with these titles. A list has none."""
        if self.titles_below not in (None, titles):
            self.forget()
        self.titles_below = titles

    def forget(self) -> None:
        self.lines = []
        self.titles_below = None

    def above(self, titles: dict[str, str]) -> Caption:
        """Return the caption of a table with these titles that starts here."""
        return Caption(self.given, tuple(self.lines) if self.titles_below in (None, titles) else ())


def _is_short(line: str) -> bool:
    return len(line.split()) <= MAX_SHORT_LINE_WORDS

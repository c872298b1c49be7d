"""What is said of a table outside of it: in the lines right above it, or by `--unit` and `--test`."""

import re
from dataclasses import dataclass

from benchdata.errors import InputError
from benchdata.table import Record
from benchdata.text.numbers import Unreadable
from benchdata.text.side_words import parse_label
from benchdata.text.workloads import OTHER_MEASURE, TEST, TIME_NAME, named_work, phase_of_time
from benchdata.units import ANY_UNIT, is_time, known_unit, unit_name

MAX_CAPTION_LINES = 3
MAX_TITLE_WORDS = 5  # a longer line is a sentence, in which `prompt` or `time` may mean anything
UNIT_IN_TEXT = re.compile(rf"(?<![^\W_])(?<![/'.])(?:{ANY_UNIT})(?![^\W_]|/)", re.IGNORECASE)
ALSO_WORDS = {"s", "us", "ns", "sec", "secs", "seconds"}  # or parts of names, as in Q4_K_S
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
            known_unit(self.unit)
        if self.test and named_work(str(self.test))[0] is None:
            raise InputError(f"--test needs one such as tg128, 'pp512 @ d4096' or prompt, not {self.test!r}.")


@dataclass(frozen=True)
class Caption:
    """The lines above a table, the nearest first, with what the user has given.

    `speaks_of_times` says that some part of the text does, so that bare figures may be no rates.
    """

    given: Given
    lines: tuple[str, ...] = ()
    speaks_of_times: bool = False

    @property
    def announces_results(self) -> bool:
        """Whether the figures below are results, whatever their columns are called."""
        nearest = self.lines[0] if self.lines else ""
        return bool(self.given.unit or units_in_sentence(nearest) or TEST.search(nearest))

    @property
    def is_of_other_measure(self) -> bool:
        """As under `Perplexity`, but not under `RTX 4090, 24 GB`."""
        return any(OTHER_MEASURE.search(line) for line in self._titles() if not re.search(r"\d", line))

    def unit(self) -> str | None:
        """Return the user's unit, or else that of the nearest line that names any."""
        named = next(filter(None, map(units_in_sentence, self.lines)), set[str]())
        above = named.pop() if len(named) == 1 else None
        if self.given.unit and above and is_time(above) != is_time(self.given.unit):
            raise Unreadable(f"the text above the table says {above}, but --unit says {self.given.unit}")
        return known_unit(self.given.unit) if self.given.unit else above

    def work(self) -> Record | None:
        """Return the user's test, or else the one test or phase that the nearest such line names."""
        if self.given.test:
            return named_work(self.given.test)[0]
        for line in self.lines:
            work, rest = named_work(line)
            if work and ("pp" in work or line in self._titles()):
                other, _ = named_work(rest)
                is_alone = other is None or other in (work, {"phase": work["phase"]})
                return work if is_alone else None
        phase = next(filter(None, map(phase_of_time, self._titles() + self._with_time_unit())), None)
        return {"phase": phase} if phase else None

    def doubts_rates(self) -> bool:
        """Tell whether figures without a unit may be something else than t/s."""
        names_time = any(TIME_NAME.search(line) for line in self._titles())
        return self.speaks_of_times or names_time or bool(self._with_time_unit()) or self.is_of_other_measure

    def _with_time_unit(self) -> list[str]:
        return [line for line in self.lines if any(map(is_time, units_in_sentence(line)))]

    def _titles(self) -> list[str]:
        return [line for line in self.lines if len(line.split()) <= MAX_TITLE_WORDS]


class Captions:
    """Follows the text between tables. A caption holds until other text comes, but not a mere side."""

    def __init__(self, given: Given, last_line: str) -> None:
        self.given = given
        self.lines: list[str] = []
        self.has_results = False
        # A note at the very end counts from the start. A remark on latency there is no such note.
        self.speaks_of_times = bool(SPEAKS_OF_TIMES.search(last_line.lower().replace("latency", "")))

    def take(self, words: str) -> None:
        self.speaks_of_times |= bool(SPEAKS_OF_TIMES.search(words))
        label = parse_label(words)
        if not words or (label.side and not label.rest):
            return
        earlier = [] if self.has_results else self.lines
        self.lines = [words, *earlier][:MAX_CAPTION_LINES]
        self.has_results = False

    def current(self) -> Caption:
        return Caption(self.given, tuple(self.lines), self.speaks_of_times)


def units_in_sentence(sentence: str) -> set[str]:
    """Find the units that a line of text names, as in `Latency (ms)` or `all in seconds`."""
    words = TEST.sub("test", sentence)
    units = [unit for unit in UNIT_IN_TEXT.finditer(words) if _stands_out(unit)]
    # In `200 ms`, the unit belongs to that one number.
    return {known_unit(unit[0]) for unit in units if not re.search(r"\d $", words[: unit.start()])}


def split_unit(title: str) -> tuple[str | None, str]:
    """Return the unit in a column's or a row's title, and the title without it."""
    for unit in UNIT_IN_TEXT.finditer(title):
        ends_title = title.split()[-1] == unit[0] and unit.end() == len(title)
        if _stands_out(unit) or (ends_title and unit[0].islower()):
            return unit_name(unit[0]), title[: unit.start()] + title[unit.end() :]
    return None, title


def _stands_out(unit: re.Match[str]) -> bool:
    """A unit that is also a word counts in brackets, after `in`, or right after the name of a time."""
    if unit[0].lower() not in ALSO_WORDS:
        return True
    before = unit.string[: unit.start()]
    is_set_apart = re.search(r"(?:(?<![^\W_])[(\[]|\bin )$", before) and unit[0] not in ("S", "US")
    time = TIME_NAME.search(before)
    return bool(is_set_apart or (time and not before[time.end() :].strip(" ,_([")))

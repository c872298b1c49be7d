"""Tell which columns of a table hold results: of what, in which unit, and of which side."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations

from benchdata.settings import BUILD_COLUMNS, SETTINGS
from benchdata.table import Record
from benchdata.text.headings import UNMARKED
from benchdata.text.numbers import NUMBER_CELL, first_number, written_unit
from benchdata.text.side_words import Direction, direction, names_side, parse_label
from benchdata.text.workloads import (
    MAX_TITLE_LENGTH,
    OTHER_MEASURE,
    TIME_NAME,
    split_time_name,
    split_unit,
    split_work,
)
from benchdata.units import UNITS, is_time

# `Speedup`, `gain`, `Δ` or `change %`, but not the `diff` in a branch such as `me/diff-fix`
RATIO = re.compile(
    r"(?<![\w/-])(?:speed[ -]?up|ratio|delta|change|diff(?:erence)?|gain|improvement|uplift|saved|savings?)"
    r"(?![\w/-])|[%Δ]",
    re.IGNORECASE,
)
# `t_pp s`, `t s` or `s t/s`: the times and the total from which batched-bench's two rates follow
BATCHED_DETAIL = re.compile(r"(?<![a-z])t[_ ](?:pp|tg)(?![a-z])|(?<!\S)(?:t s|s t/s)(?!\S)")
SPREAD = re.compile(r"(?<![a-z/-])(?:sd|std|stdd?ev|stderr|samples)(?![a-z-])")  # `old_sd` or `stddev`
PEAK = re.compile(r"\bpeak\b", re.IGNORECASE)
# Another view of one side's results: `max`, `median`, `per request`, or `p99` anywhere in a title
STATISTIC = re.compile(
    r"^(?:max(?:imum)?|min(?:imum)?|best|worst|median|total|(?:per )?req(?:uest)?)$"
    r"|(?<![^\W_])p(?:50|75|9\d)(?:\.\d+)?(?![^\W_])",
    re.IGNORECASE,
)
# Words in a title that are no side: `speed`, `mean ± sd`, `of 5 samples`, or the `in` left of `(in ms)`
FILLER = re.compile(
    r"(?<![a-z])(?:speed|throughput|bandwidth|(?:avg|average|mean)(?: ?± ?(?:sd|std\w*))?"
    r"|(?:of |over )?\d+ (?:samples|runs)|in(?= *[)\]]?$))(?![a-z])",
    re.IGNORECASE,
)
COUNTS = ["n", "#", "runs", "reps", "repetitions", "ctx", "context", "batch", "layers", "tokens", "requests"]
NO_RESULTS = {*SETTINGS, *BUILD_COLUMNS, *COUNTS, "test", "build", "date", "test_time"}


@dataclass(frozen=True)
class Column:
    """What a result column says of its numbers.

    `work` is None where each row names its own test, and `unit` where the title has none.
    `metric` says which time or statistic it is, such as `ttft` or `p99`.
    """

    work: Record | None
    unit: str | None
    side: str | None
    metric: str = ""
    heading: str = ""
    unit_in_cells: str | None = None

    @property
    def any_unit(self) -> str | None:
        return self.unit or self.unit_in_cells

    @property
    def holds_times(self) -> bool:
        return is_time(self.any_unit) if self.any_unit else bool(TIME_NAME.search(self.metric))

    @property
    def quantity(self) -> str | None:
        """What its unit measures, such as `time`; None without a unit."""
        return UNITS[self.any_unit].quantity if self.any_unit else None

    @property
    def has_side_word(self) -> bool:
        """Whether the title has a word such as `master`, and not only the name of some branch."""
        return names_side(self.side or "")


def result_columns(titles: dict[str, str], rows: Sequence[Record], is_announced: bool) -> dict[str, Column]:
    """Find the result columns by their titles and by the cells of the first rows.

    With `is_announced`, the text or the user has said that this is a table of results.
    """
    sure: dict[str, Column] = {}
    candidates: dict[str, Column] = {}  # the sure ones, and those whose title says nothing that we know
    is_past_labels = False
    for name, title in titles.items():
        cells = [str(row[name]) for row in rows]
        unit_in_cells = next(filter(None, map(written_unit, cells)), None)
        column = replace(_read_title(title), unit_in_cells=unit_in_cells)
        if not _is_ruled_out(name, title, column, rows):
            is_rate = column.work and ("pp" in column.work or name.startswith(("s_", "speed_")))
            has_figures = any(map(NUMBER_CELL.fullmatch, cells))
            if column.any_unit or is_rate or column.has_side_word or (column.metric and has_figures):
                sure[name] = candidates[name] = column
            elif is_past_labels and (not is_announced or has_figures):
                candidates[name] = column
        if name == "test" or (is_announced and "test" not in titles):
            is_past_labels = True

    if any(column.any_unit for column in sure.values()):
        found = {name: column for name, column in sure.items() if _belongs_beside_units(column)}
    else:
        found = sure if len(sure) >= 2 else candidates
    means = {name: column for name, column in found.items() if not is_peak(titles[name])}
    return _with_sides(means or found)


@lru_cache(maxsize=1024)
def is_ratio(title: str) -> bool:
    """Tell whether this is the title of a typed speedup, also one that goes by `PR/master`."""
    _, rest = split_unit(title)
    left, _, right = rest.partition("/")
    is_quotient = {direction(left), direction(right)} == {Direction.BASELINE, Direction.CHANGE}
    return is_quotient or bool(RATIO.search(title.lower().replace("this change", "")))


def is_peak(title: str) -> bool:
    """Tell whether this is the title of a peak, which says little beside a mean."""
    return bool(PEAK.search(title))


@lru_cache(maxsize=1024)
def _read_title(title: str) -> Column:
    """Take a title apart. All that is not its unit, its work or the name of a time may be a side."""
    unit, rest = split_unit(title)
    work, rest = split_work(rest)
    metric = ""
    if unit is None or is_time(unit):
        metric, rest = split_time_name(rest)
    side = _tidied(FILLER.sub("", rest))
    if statistic := STATISTIC.search(parse_label(side).rest):
        metric = f"{statistic[0].lower()} {metric}".strip()
        side = _tidied(side.replace(statistic[0], "", 1))
    return Column(work, unit, side or None, metric)


def _tidied(rest: str) -> str:
    """Remove the brackets and signs that are left of a title once its parts are taken out."""
    rest = re.sub(r"[(\[][ ,]*[)\]]", "", rest)
    rest = " ".join(rest.split()).strip(" _,:-")
    return re.sub(r"^[(\[]([^()]*)[)\]]$", r"\1", rest)  # brackets around all of it


def _is_ruled_out(name: str, title: str, column: Column, rows: Sequence[Record]) -> bool:
    """Tell whether a column's title shows that it holds no results. Cells in t/s outweigh most titles."""
    words = title.lower()
    has_rates = column.unit_in_cells == "t/s"
    if len(title) > MAX_TITLE_LENGTH or BATCHED_DETAIL.search(words):
        return True
    if is_ratio(title):
        return not has_rates or _holds_differences(name, rows)
    if re.match(r"t/s (?!std)", words):  # the rest is a branch's name, whatever it spells
        return False
    if SPREAD.search(FILLER.sub("", words)):
        return True
    is_count = words.startswith("total") and not column.any_unit and not column.holds_times
    is_other_measure = bool(OTHER_MEASURE.search(words)) and not column.any_unit
    return not has_rates and (name in NO_RESULTS or is_count or is_other_measure)


def _holds_differences(name: str, rows: Sequence[Record]) -> bool:
    """Tell whether each of the column's numbers has a sign, or is one other number less another."""
    for row in rows:
        value = first_number(str(row[name]))
        others = [first_number(str(cell)) for other, cell in row.items() if other != name]
        is_difference = any(
            math.isclose(value, left - right, rel_tol=0.02, abs_tol=0.1)
            for left, right in permutations(others, 2)
        )
        if value > 0 and not is_difference:
            return False
    return True


def _belongs_beside_units(column: Column) -> bool:
    """Tell whether a column holds results too, beside some with a unit. `master score` does not."""
    return bool(column.any_unit or column.work or column.metric or not parse_label(column.side or "").rest)


def _with_sides(columns: dict[str, Column]) -> dict[str, Column]:
    """Name each column's side, and keep the rest of its title.

    - `master fa | PR fa`: the sides are `master` and `PR`, and `fa` is the heading of both.
    - `CUDA t/s | Vulkan t/s`: columns that measure the same are sides, by their whole titles.
    - `t/s | load ms | total ms`: no column is a side, and each time is a metric of its own.
    """
    labels = {name: parse_label(column.side or "") for name, column in columns.items()}
    # Where a rate stands alone, the sides are not columns, and the times beside it measure other things.
    has_lone_rate = any(
        column.any_unit and not column.holds_times and not column.has_side_word
        for name, column in columns.items()
        if not _has_counterpart(name, columns)
    )
    named = {}
    for name, column in columns.items():
        label = labels[name]
        commits_of_side = {other.commit for other in labels.values() if other.side == label.side}
        sides_with_rest = {other.side for other in labels.values() if other.rest == label.rest}
        word_is_enough = len(commits_of_side) == 1 and (not label.rest or len(sides_with_rest) > 1)
        if label.side and word_is_enough:
            named[name] = replace(column, side=label.side, heading=label.rest)
        elif _has_counterpart(name, columns) and not (has_lone_rate and column.holds_times):
            named[name] = replace(column, side=column.side or UNMARKED)
        elif column.holds_times or column.metric:
            named[name] = replace(column, side=label.side, metric=f"{label.rest} {column.metric}".strip())
        else:
            named[name] = replace(column, side=label.side)
    return named


def _has_counterpart(name: str, columns: dict[str, Column]) -> bool:
    """Tell whether another column measures the same thing as this one."""
    own = columns[name]
    others = [column for other_name, column in columns.items() if other_name != name]
    return any(_measure_the_same(own, other) for other in others)


def _measure_the_same(first: Column, second: Column) -> bool:
    if first.quantity and second.quantity and first.quantity != second.quantity:
        return False
    return (first.work, first.metric, first.holds_times) == (second.work, second.metric, second.holds_times)

"""Tell which columns of a table hold results: of what, in which unit, and of which side."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations

from benchdata.settings import BUILD_COLUMNS, SETTINGS
from benchdata.table import Record
from benchdata.text.captions import split_unit
from benchdata.text.numbers import FIGURE, first_number, written_unit
from benchdata.text.side_words import Direction, direction, names_side, parse_label
from benchdata.text.workloads import OTHER_MEASURE, named_time, named_work
from benchdata.units import is_time

MAX_TITLE_LENGTH = 100
RATIO = re.compile(
    r"(?<![\w/-])(?:speed[ -]?up|ratio|delta|change|diff(?:erence)?|gain|improvement|uplift|saved|savings?)"
    r"(?![\w/-])|[%Δ]",
    re.IGNORECASE,
)
# The times and the total from which batched-bench's two rates follow.
BATCHED_DETAIL = re.compile(r"(?<![a-z])t[_ ](?:pp|tg)(?![a-z])|(?<!\S)(?:t s|s t/s)(?!\S)")
SPREAD = re.compile(r"(?<![a-z/-])(?:sd|std|stdd?ev|stderr|samples)(?![a-z-])")
STATISTIC = re.compile(r".*\bpeak\b.*|max(imum)?|min(imum)?|best|worst|median|p\d\d|(per )?req(uest)?", re.I)
FILLER = re.compile(
    r"(?<![a-z])(?:speed|throughput|bandwidth|avg|average|mean|in(?= *[)\]]?$))(?![a-z])", re.I
)
COUNTS = ["n", "#", "runs", "reps", "repetitions", "ctx", "context", "batch", "layers", "tokens", "requests"]
NO_RESULTS = {*SETTINGS, *BUILD_COLUMNS, *COUNTS, "test", "build", "date", "test_time"}


@dataclass(frozen=True)
class Column:
    """What a result column says of its figures.

    `work` is None where each row names its own test, and `unit` where the title has none.
    `metric` says which time it is, such as `ttft`.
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
        return is_time(self.any_unit) if self.any_unit else bool(self.metric)


def result_columns(titles: dict[str, str], rows: Sequence[Record], is_announced: bool) -> dict[str, Column]:
    """Find the result columns by their titles and by the cells of the first rows.

    With `is_announced`, the text or the user has said that this is a table of results.
    """
    sure: dict[str, Column] = {}
    possible: dict[str, Column] = {}  # with a title that says nothing we know
    is_past_labels = False
    for name, title in titles.items():
        cells = [str(row[name]) for row in rows]
        column = replace(_read_title(title), unit_in_cells=next(filter(None, map(written_unit, cells)), None))
        has_figures = any(map(FIGURE.fullmatch, cells))
        if not _is_ruled_out(name, title, column, rows):
            is_rate = column.work and ("pp" in column.work or re.match("s_|speed_", name))
            if column.any_unit or is_rate or names_side(column.side or ""):
                sure[name] = column
            elif is_past_labels and (has_figures or not is_announced):
                possible[name] = column
        is_past_labels |= name == "test" or (is_announced and "test" not in titles)

    if any(column.any_unit for column in sure.values()):
        found = {name: column for name, column in sure.items() if _belongs_beside_units(column)}
    elif len(sure) < 2:
        found = {name: (sure | possible)[name] for name in titles if name in sure | possible}
    else:
        found = sure
    means = {name: column for name, column in found.items() if not is_statistic(titles[name])}
    return _with_sides(means or found)


@lru_cache(maxsize=1024)
def is_ratio(title: str) -> bool:
    """Tell whether this is the title of a typed speedup, also one that goes by `PR/master`."""
    left, _, right = split_unit(title)[1].partition("/")
    is_quotient = {direction(left), direction(right)} == {Direction.BASELINE, Direction.CHANGE}
    return is_quotient or bool(RATIO.search(title.lower().replace("this change", "")))


@lru_cache(maxsize=1024)
def is_statistic(title: str) -> bool:
    """Tell whether this is the title of a peak, a minimum or the like: another view of one side."""
    return bool(STATISTIC.fullmatch(parse_label(_read_title(title).side or "").rest))


def _is_ruled_out(name: str, title: str, column: Column, rows: Sequence[Record]) -> bool:
    """A cell with a rate's unit outweighs a title that would rule its column out."""
    words = title.lower()
    has_rates = column.unit_in_cells == "t/s"
    if len(title) > MAX_TITLE_LENGTH or BATCHED_DETAIL.search(words):
        return True
    if is_ratio(title):
        return not has_rates or _holds_differences(name, rows)
    if re.match(r"t/s (?!std)", words):  # the rest is a branch's name, whatever it spells
        return False
    if SPREAD.search(words):
        return True
    is_overall = words.startswith("total") and not column.holds_times
    return not has_rates and bool(name in NO_RESULTS or is_overall or OTHER_MEASURE.search(words))


def _holds_differences(name: str, rows: Sequence[Record]) -> bool:
    """Tell whether each of the column's figures has a sign, or is one other figure less another."""
    for row in rows:
        cell = str(row[name])
        figure = first_number(cell)
        others = [first_number(str(other)) for key, other in row.items() if key != name]
        differences = [a - b for a, b in permutations(others, 2)]
        if figure > 0 and not any(math.isclose(figure, d, rel_tol=0.02, abs_tol=0.1) for d in differences):
            return False
    return True


def _belongs_beside_units(column: Column) -> bool:
    """Beside columns that state their unit, `master score` is something else."""
    return bool(column.any_unit or column.work or not parse_label(column.side or "").rest)


@lru_cache(maxsize=1024)
def _read_title(title: str) -> Column:
    """All of a title that is not its work, its unit or the name of a time may be a side."""
    unit, rest = split_unit(title)
    work, rest = named_work(rest)
    metric, rest = named_time(rest) if unit is None or is_time(unit) else ("", rest)
    rest = re.sub(r"[(\[] *[)\]]", "", FILLER.sub("", rest))
    label = " ".join(rest.split()).strip(" _,:-")
    label = re.sub(r"^[(\[]([^()]*)[)\]]$", r"\1", label)
    return Column(work, unit, label or None, metric)


def _with_sides(columns: dict[str, Column]) -> dict[str, Column]:
    """Name each column's side. Words that two sides share, as in `master fa` and `PR fa`, are a setting."""
    labels = {name: parse_label(column.side or "") for name, column in columns.items()}
    sides_by_rest = Counter(rest for rest, _ in {(label.rest, label.side) for label in labels.values()})
    commits_by_side = Counter(side for side, _ in {(label.side, label.commit) for label in labels.values()})
    subjects = {
        name: (str(column.work), column.metric, column.holds_times) for name, column in columns.items()
    }
    columns_by_subject = Counter(subjects.values())
    # Where a rate stands alone, the sides are not columns, and the times beside it measure other things.
    has_lone_rate = any(
        column.any_unit
        and not column.holds_times
        and not labels[name].side
        and columns_by_subject[subjects[name]] == 1
        for name, column in columns.items()
    )
    named = {}
    for name, column in columns.items():
        label = labels[name]
        is_plain_side = not label.rest or sides_by_rest[label.rest] > 1
        if label.side and commits_by_side[label.side] == 1 and is_plain_side:
            named[name] = replace(column, side=label.side, heading=label.rest)
        elif columns_by_subject[subjects[name]] > 1 and not (has_lone_rate and column.holds_times):
            named[name] = replace(column, side=column.side or "unmarked")
        elif column.holds_times:
            named[name] = replace(column, side=label.side, metric=f"{label.rest} {column.metric}".strip())
        else:
            named[name] = replace(column, side=label.side)
    return named

"""The problems that show once rows are paired: missing rows, and sides that differ in more than the change.

Where a function takes `before` and `after`, each has one row for each pair, under the same index.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from benchdata.comparison.baseline import RELEASE
from benchdata.comparison.pairing import Pairing, Reason
from benchdata.comparison.sides import Sides
from benchdata.problems import Kind, Problem
from benchdata.settings import Role, role_of, with_role
from benchdata.table import COMMIT, USUAL_LAST_DIGIT, column, first_place, format_cell, setup_id

MAX_PROBLEMS = 5  # of one kind
MAX_PROMPT_RATIO = 2  # a prompt's rate depends much on its length
MANY_BUILDS = 6

KINDS_BY_SETTING = {
    "model": Kind.OTHER_MODEL,
    "quant": Kind.OTHER_MODEL,
    "size": Kind.OTHER_MODEL,
    "params": Kind.OTHER_MODEL,
    "device": Kind.OTHER_MACHINE,
    "cpu": Kind.OTHER_MACHINE,
    "file": Kind.NOT_CONFIRMED,
}
# The words by which a heading names a model or a machine.
WORDS_BY_KIND = {
    Kind.OTHER_MODEL: re.compile(r"\b(?:\d+(?:\.\d+)?B|I?Q\d_\w+)\b", re.IGNORECASE),
    Kind.OTHER_MACHINE: re.compile(
        r"\b(?:[RG]TX ?\d{4}|RX ?\d{3,4}|[AHPV]\d{2,3}|M\d(?: Pro| Max| Ultra)?)\b"
    ),
}
MODEL_SIZE = r" \S*[\d?][BM]\b"  # as in `llama 7B Q4_0`, which builds have renamed
SPEEDUP_COLUMN = re.compile(r"info_(speed.?up|ratio|delta|change|diff|gain|.*%)")
TYPED_SPEEDUP = re.compile(r"(?P<number>[-+]?\d{1,9}(?:\.(?P<decimals>\d{1,9}))?) ?(?P<suffix>[%x×]?)")

REPEATED_TEST = (
    "A test is repeated within one table. Its rows may be different model files, so they are not "
    "averaged. Keep one of them, or have llama-bench name the files with -o jsonl."
)
MAYBE_LAUNCHES = (
    "Equal rows may be different builds, machines or model files, so they are not averaged. Keep one of "
    "them. If they are launches of one set-up, each in its own file or table, add --as-launches "
    "to labbook compare."
)
USE_HISTORY = (
    "These are many builds. For a timeline, and the build at which the speed changed, "
    "run labbook build history -p paths=FOLDER."
)


def excuse_baseline(problems: list[Problem], rows: pd.DataFrame, is_baseline: pd.Series) -> list[Problem]:
    """Make a mere note of each test or launch that only the baseline failed, since that hides no loss.

    `rows` have their sides as they were read, which is how a problem names its side.
    """

    def concerns_baseline(problem: Problem) -> bool:
        is_concerned = pd.Series(True, rows.index)
        if problem.source is not None:
            is_concerned &= rows["source"] == problem.source
        if problem.side is not None:
            is_concerned &= rows["side"] == problem.side
        return bool(is_concerned.any() and is_baseline[is_concerned].all())

    excused = []
    for problem in problems:
        if problem.kind in (Kind.NOT_MEASURED, Kind.FAILED_LAUNCH) and concerns_baseline(problem):
            problem = replace(problem, kind=Kind.NOTE)
        excused.append(problem)
    return excused


def history_hint(sides: Sides) -> list[Problem]:
    """Point to the history notebook if the sides are many builds."""
    if len(sides.order.names) < MANY_BUILDS:
        return []
    are_releases = all(RELEASE.search(name) for name in sides.order.names)
    if are_releases or column(sides.rows, COMMIT).nunique() >= MANY_BUILDS:
        return [Problem(Kind.NOTE, USE_HISTORY)]
    return []


def pairing_problems(pairings: dict[str, Pairing], baseline: str) -> list[Problem]:
    """Collect each side's problems, and name the sides of which no row has a partner."""
    problems = []
    for side, pairing in pairings.items():
        problems += pairing.problems
        if pairing.after.empty:
            problems.append(Problem(Kind.MISSING_ROW, f"No row of {side!r} pairs with one of {baseline!r}."))
    return problems


def unpaired_problems(unpaired: pd.DataFrame, rows: pd.DataFrame, baseline: str) -> list[Problem]:
    """Report the `unpaired` among `rows` in which a loss may hide. A new test of the change is no problem."""
    problems = []
    is_repeated_test = unpaired["reason"] == Reason.REPEATED_IN_TABLE
    if is_repeated_test.any():
        problems.append(Problem(Kind.NOTE, REPEATED_TEST))
    if _might_be_launches(unpaired[~is_repeated_test]):
        problems.append(Problem(Kind.NOTE, MAYBE_LAUNCHES))

    missing = unpaired[unpaired["side"] == baseline]
    if not missing.empty:
        which = f"{setup_id(missing).nunique()}, the first at {first_place(missing)}"
        message = f"Results of the baseline {baseline!r} have no partner: {which}."
        problems.append(Problem(Kind.MISSING_ROW, message))
    elif not unpaired.empty:
        tests = setup_id(rows.drop(columns=with_role(Role.LABEL, Role.REMARK), errors="ignore"))
        baseline_has_test = tests[unpaired.index].isin(tests[rows["side"] == baseline])
        left_out = unpaired[baseline_has_test.to_numpy()]
        if not left_out.empty:
            which = f"{len(left_out)}, the first at {first_place(left_out)}"
            message = f"Results under a label that the baseline lacks are left out: {which}."
            problems.append(Problem(Kind.LEFT_OUT, message))
    return problems


def _might_be_launches(unpaired: pd.DataFrame) -> bool:
    """Tell whether rows went unpaired because a side has them several times, in one file or in several."""
    if (unpaired["reason"] == Reason.REPEATED_IN_SIDE).any():
        return True
    unpaired = unpaired.reset_index(drop=True)
    tests = setup_id(unpaired.drop(columns="name", errors="ignore"))
    is_on_both_sides = unpaired["side"].groupby(tests).transform("nunique") > 1
    is_in_several_files = column(unpaired, "name").groupby([tests, unpaired["side"]]).transform("nunique") > 1
    return bool((is_on_both_sides & is_in_several_files).any())


def other_setups(
    before: pd.DataFrame, after: pd.DataFrame, chosen_by: str | None
) -> Iterator[tuple[Problem, pd.Series]]:
    """Find other models or machines that `--by` did not choose. Yield each problem with its pairs."""
    for name, kind in KINDS_BY_SETTING.items():
        old, new = _texts(before, name), _texts(after, name)
        differs = (old != new) & (old != "") & (new != "")
        if name == "model":
            differs &= ~_is_renamed_model(before, after)
        if name == "file" and column(before, "model").isna().all():
            kind = Kind.OTHER_MODEL  # only the file says which model it is
        if differs.any() and role_of(chosen_by or "") is not role_of(name):
            values = f"{old[differs].iloc[0]!r} and {new[differs].iloc[0]!r}"
            message = f"The sides differ in {name} ({values}), which may be the whole change."
            yield Problem(kind, f"{message} To compare those on purpose, add --by {name}."), differs


def _is_renamed_model(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """Tell which pairs have models of one size, whose names differ only in how they put that size."""
    old = _texts(before, "model").astype(str).str.replace(MODEL_SIZE, "", regex=True)
    new = _texts(after, "model").astype(str).str.replace(MODEL_SIZE, "", regex=True)
    return (old == new) & (column(before, "size") == column(after, "size"))


def other_headings(before: pd.DataFrame, after: pd.DataFrame) -> list[Problem]:
    """Find sides whose labels name other models or machines, as `master (8B)` and `PR (1B)` do."""
    problems = {}
    for old, new in zip(_texts(before, "heading"), _texts(after, "heading"), strict=True):
        for kind, pattern in WORDS_BY_KIND.items():
            old_words, new_words = _find_words(pattern, old), _find_words(pattern, new)
            if old_words - new_words and new_words - old_words:
                message = f"The sides stand under {old!r} and {new!r}, which may be the whole change."
                problems[kind] = Problem(kind, f"{message} To compare those on purpose, add --by heading.")
    return list(problems.values())


def _find_words(pattern: re.Pattern[str], heading: str) -> set[str]:
    return {word.lower().replace(" ", "") for word in pattern.findall(heading)}


def _texts(rows: pd.DataFrame, name: str) -> pd.Series:
    return column(rows, name).map(format_cell)


def other_token_counts(before: pd.DataFrame, after: pd.DataFrame) -> list[Problem]:
    """Find paired timing blocks of different lengths."""
    counts = pd.DataFrame({"old": column(before, "info_tokens"), "new": column(after, "info_tokens")})
    counts = counts.assign(phase=after["phase"])[after["tool"] == "timings"].dropna()
    problems = []
    for old, new, phase in counts.query("old != new").itertuples(index=False):
        is_other_work = phase == "prompt" and max(old, new) > MAX_PROMPT_RATIO * min(old, new)
        lengths = f"{format_cell(old)} and {format_cell(new)}"
        message = f"The {phase} runs differ in their token counts ({lengths}), and speed depends on length."
        problems.append(Problem(Kind.OTHER_WORK if is_other_work else Kind.NOTE, message))
    problems.sort(key=lambda problem: problem.kind is Kind.NOTE)  # so that the cut drops the notes first
    return problems[:MAX_PROBLEMS]


def wrong_typed_speedups(before: pd.DataFrame, after: pd.DataFrame, speedups: pd.Series) -> list[Problem]:
    """Find the lines of a table whose typed speedup does not follow from their two values."""
    is_one_line = (after["line"] == before["line"]) & ~after["line"].duplicated(keep=False)
    relative_rounding = USUAL_LAST_DIGIT / 2 * (1 / before["value"] + 1 / after["value"])
    problems = []
    for name in filter(SPEEDUP_COLUMN.match, after):
        for pair, cell in after[name][is_one_line].dropna().items():
            typed, speedup = format_cell(cell).replace("−", "-"), speedups[pair]
            if _contradicts(typed, name, speedup, speedup * relative_rounding[pair]):
                message = f"the table says {typed}, but its numbers give a speedup of {speedup:.3f}."
                problems.append(Problem(Kind.NOTE, message, after["source"][pair], int(after["line"][pair])))
    return problems[:MAX_PROBLEMS]


def _contradicts(typed: str, title: str, speedup: float, tolerance: float) -> bool:
    """Tell whether a cell such as `1.20x`, `+20%` or `120%` is further from the speedup than rounding."""
    parts = TYPED_SPEEDUP.fullmatch(typed)
    if not parts:
        return False
    if not parts["suffix"] and not re.search("speed|ratio|%", title):
        return False  # it may be a difference
    number, decimals = float(parts["number"]), len(parts["decimals"] or "")
    if parts["suffix"] == "%" or "%" in title:
        distance = min(abs(number - 100 * speedup), abs(number - 100 * (speedup - 1)))
        return distance > 10.0**-decimals + 100 * tolerance
    decimals = max(decimals, 1)  # 1.00 was read as 1
    return abs(number - speedup) > 10.0**-decimals + tolerance

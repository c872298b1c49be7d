"""The problems that show once rows are paired: missing rows, and sides that differ in more than the change.

Where a function takes `before` and `after`, each has one row for each pair, under the same index.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import pandas as pd

from benchdata.comparison.baseline import RELEASE
from benchdata.comparison.pairing import IS_BASELINES, Pairing, Reason
from benchdata.comparison.sides import Sides
from benchdata.problems import Kind, Problem
from benchdata.settings import SETTINGS, Role, role_of, with_role
from benchdata.table import (
    COMMIT,
    PERPLEXITY,
    ROUND,
    USUAL_LAST_DIGIT,
    Record,
    column,
    first_place,
    format_cell,
    setup_id,
)

MAX_PROBLEMS = 5  # of one kind
MAX_PROMPT_RATIO = 2  # a prompt's rate depends much on its length
MANY_BUILDS = 6

KINDS_BY_ROLE = {Role.MODEL: Kind.OTHER_MODEL, Role.MACHINE: Kind.OTHER_MACHINE}
HELPING_BACKENDS = {"blas", "rpc", "cpu"}  # loaded beside the one that does the work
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


def excuse_failures(problems: list[Problem], rows: pd.DataFrame, is_baseline: pd.Series) -> list[Problem]:
    """Make a mere note of each test or launch that the baseline failed, since that hides no loss.

    That holds also where the change failed the same test. `rows` have their sides as they were read,
    which is how a problem names its side.
    """

    def concerns_baseline(problem: Problem) -> bool:
        is_concerned = pd.Series(True, rows.index)
        if problem.source is not None:
            is_concerned &= rows["source"] == problem.source
        if problem.side is not None:
            is_concerned &= rows["side"] == problem.side
        return bool(is_concerned.any() and is_baseline[is_concerned].all())

    failures = [problem for problem in problems if problem.kind in (Kind.NOT_MEASURED, Kind.FAILED_LAUNCH)]
    excused = list(filter(concerns_baseline, failures))
    tests = [_test_of(problem) for problem in excused if problem.row]
    excused += [problem for problem in failures if _test_of(problem) in tests]
    return [replace(problem, kind=Kind.NOTE) if problem in excused else problem for problem in problems]


def _test_of(problem: Problem) -> Record:
    """Return a problem's work. Other settings need not agree: a row that only the change lacks is missing."""
    return {name: problem.row[name] for name in ("phase", *with_role(Role.WORK)) if name in problem.row}


def history_hint(sides: Sides) -> list[Problem]:
    """Point to the history notebook if the sides are many builds."""
    if len(sides.order.names) < MANY_BUILDS:
        return []
    are_releases = all(RELEASE.search(name) for name in sides.order.names)
    if are_releases or column(sides.rows, COMMIT).nunique() >= MANY_BUILDS:
        return [Problem(Kind.NOTE, USE_HISTORY)]
    return []


def pairing_problems(pairing: Pairing) -> list[Problem]:
    """Return a side's problems, also that of having no partner for any row, or for some of its launches."""
    if pairing.after.empty:
        message = f"No row of {pairing.side!r} pairs with one of {pairing.baseline!r}."
        return [*pairing.problems, Problem(Kind.MISSING_ROW, message)]
    return pairing.problems + _rows_missing_in_rounds(pairing)


def _rows_missing_in_rounds(pairing: Pairing) -> list[Problem]:
    """Find the rows that the change of a run lacks in a round in which the baseline has them."""
    if column(pairing.before, ROUND).isna().any() or column(pairing.after, ROUND).isna().any():
        return []
    old, new = (set(zip(rows["pair"], rows[ROUND], strict=True)) for rows in (pairing.before, pairing.after))
    launched_rounds = set(pairing.after[ROUND])
    missing = {pair for pair, number in old - new if number in launched_rounds}
    if not missing:
        return []
    which = (
        f"{len(missing)}, the first at {first_place(pairing.before[pairing.before['pair'].isin(missing)])}"
    )
    return [Problem(Kind.MISSING_ROW, f"Only some launches of {pairing.side!r} have these rows: {which}.")]


def unpaired_problems(unpaired: pd.DataFrame, rows: pd.DataFrame, baseline: str) -> list[Problem]:
    """Report the `unpaired` among `rows` in which a loss may hide. A new test of the change is no problem."""
    problems = []
    is_repeated_test = unpaired["reason"] == Reason.REPEATED_IN_TABLE
    if is_repeated_test.any():
        problems.append(Problem(Kind.NOTE, REPEATED_TEST))
    if _might_be_launches(unpaired[~is_repeated_test]):
        problems.append(Problem(Kind.NOTE, MAYBE_LAUNCHES))

    missing = unpaired[unpaired[IS_BASELINES]]
    if not missing.empty:
        which = f"{setup_id(missing).nunique()}, the first at {first_place(missing)}"
        message = f"Results of the baseline {missing['side'].iloc[0]!r} have no partner: {which}."
        problems.append(Problem(Kind.MISSING_ROW, message))
    elif not unpaired.empty:
        unlabelled = rows.drop(columns=with_role(Role.LABEL, Role.REMARK), errors="ignore")
        tests = setup_id(unlabelled, "info_prompt_tokens")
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


def _processor(cpu: str) -> str:
    """Drop the libraries that llama-bench lists in front, as in `OpenBLAS, AMD EPYC`."""
    return cpu.rpartition(", ")[2]


def _working_backends(backends: str) -> str:
    """Make the same of `Metal,BLAS` and `MTL`, and of `BLAS` and `CPU`."""
    names = {re.sub(r"^mtl0?$", "metal", name) for name in re.split(r"\s*[,+]\s*", backends.lower())}
    return ",".join(sorted(names - HELPING_BACKENDS))


GISTS: dict[str, Callable[[str], str]] = {"cpu": _processor, "backend": _working_backends}


def other_setups(
    before: pd.DataFrame, after: pd.DataFrame, chosen_by: str | None
) -> Iterator[tuple[Problem, pd.Series]]:
    """Find other models or machines that `--by` did not choose. Yield each problem with its pairs."""
    for name in with_role(*KINDS_BY_ROLE):
        kind = KINDS_BY_ROLE[SETTINGS[name].role]
        old, new = _texts(before, name), _texts(after, name)
        gist = GISTS.get(name, str)
        differs = (old.map(gist) != new.map(gist)) & (old != "") & (new != "")
        if name == "model":
            differs &= ~_is_renamed_model(before, after)
        if name == "file" and column(before, "model").notna().any():
            kind = Kind.NOT_CONFIRMED  # the model is known to be the same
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


def perplexities(before: pd.DataFrame, after: pd.DataFrame) -> list[Problem]:
    """Note the perplexities of both sides, where their logs state them."""
    both = pd.DataFrame({"old": column(before, PERPLEXITY), "new": column(after, PERPLEXITY)})
    both = both.assign(baseline=before["side"], side=after["side"]).dropna().drop_duplicates()
    problems = []
    for old, new, baseline, side in both.head(MAX_PROBLEMS).itertuples(index=False):
        message = f"The perplexity is {old:g} in {baseline!r}, and {new:g} in {side!r}. Less is better."
        problems.append(Problem(Kind.NOTE, message))
    return problems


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

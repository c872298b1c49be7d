"""What paired rows may differ in, besides the change. Each frame has one row for each pair."""

import re
from collections.abc import Iterator

import pandas as pd

from benchdata.comparison.statistics import Sample, has_enough_launches
from benchdata.problems import Kind, Problem
from benchdata.settings import role_of
from benchdata.table import LAST_DIGIT, USUAL_LAST_DIGIT, column, format_cell

TYPED = re.compile(r"([-+]?\d{1,9}(?:\.(\d{1,9}))?) ?([%x×]?)")
MODEL_SIZE_LABEL = r" \S*[\d?][BM]\b"  # as in `llama 7B Q4_0`, which builds have renamed
MAX_PROBLEMS = 5  # of one kind
MAX_PROMPT_RATIO = 2  # a prompt's rate depends much on its length
KINDS_OF_DIFFERENCE = {
    **dict.fromkeys(["model", "quant", "size", "params"], Kind.OTHER_MODEL),
    **dict.fromkeys(["device", "cpu"], Kind.OTHER_MACHINE),
    "file": Kind.NOT_CONFIRMED,
}
# What shows a label to speak of a model, or of a machine.
TELLING_WORDS = {
    Kind.OTHER_MODEL: re.compile(r"\b(?:\d+(?:\.\d+)?B|I?Q\d_\w+)\b", re.IGNORECASE),
    Kind.OTHER_MACHINE: re.compile(
        r"\b(?:[RG]TX ?\d{4}|RX ?\d{3,4}|[AHPV]\d{2,3}|M\d(?: Pro| Max| Ultra)?)\b"
    ),
}


def other_setups(
    before: pd.DataFrame, after: pd.DataFrame, chosen_by: str | None
) -> Iterator[tuple[pd.Series, Problem]]:
    """Find the pairs whose sides are other models or machines, unless `--by` chose those."""
    for name, kind in KINDS_OF_DIFFERENCE.items():
        old, new = column(before, name).map(format_cell), column(after, name).map(format_cell)
        differ = (old != new) & (old != "") & (new != "")
        if name == "model":
            differ &= ~_is_renamed(before, after)
        if name == "file" and column(before, "model").isna().all():
            kind = Kind.OTHER_MODEL
        if differ.any() and role_of(chosen_by or "") is not role_of(name):
            values = f"{old[differ].iloc[0]!r} and {new[differ].iloc[0]!r}"
            message = f"The sides differ in {name} ({values}), which may be the whole change."
            yield differ, Problem(kind, f"{message} To compare those on purpose, add --by {name}.")


def other_headings(before: pd.DataFrame, after: pd.DataFrame) -> list[Problem]:
    """Find sides whose labels name other models or machines, as `master (8B)` and `PR (1B)` do."""
    problems = {}
    for old, new in zip(
        column(before, "heading").map(format_cell), column(after, "heading").map(format_cell), strict=True
    ):
        for kind, words in TELLING_WORDS.items():
            named = [{word.lower().replace(" ", "") for word in words.findall(side)} for side in (old, new)]
            if not (named[0] <= named[1] or named[1] <= named[0]):
                message = f"The sides stand under {old!r} and {new!r}, which may be the whole change."
                problems[kind] = Problem(kind, f"{message} To compare those on purpose, add --by heading.")
    return list(problems.values())


def _is_renamed(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """Tell whether both have one size, and names that differ only in how they put it."""
    old, new = (column(side, "model").map(format_cell).astype(str) for side in (before, after))
    old, new = (names.str.replace(MODEL_SIZE_LABEL, "", regex=True) for names in (old, new))
    return (old == new) & (column(before, "size") == column(after, "size"))


def within_rounding(before: pd.DataFrame, after: pd.DataFrame) -> pd.Series:
    """Tell which pairs are apart by no more than one step of their last printed digit."""
    steps = [column(side, LAST_DIGIT).fillna(USUAL_LAST_DIGIT) for side in (before, after)]
    gap = (before["value"] - after["value"]).abs()
    is_rounded = [
        ((side["value"] / step).round(6) % 1 == 0) for side, step in zip((before, after), steps, strict=True)
    ]
    return is_rounded[0] & is_rounded[1] & (gap <= 1.001 * (steps[0] + steps[1]) / 2)


def odd_launches(before: Sample, after: Sample, launch: pd.Series) -> list[Problem]:
    """Find rows that some launches lack, and launches that look like copies of each other."""
    problems = []
    is_short = (before.launches < before.launches.max()) | (after.launches < after.launches.max())
    if short := (is_short & launch.notna()).sum():
        problems.append(
            Problem(Kind.NOTE, f"{short} of {len(launch)} rows have fewer launches than the others.")
        )
    if flat := (has_enough_launches(before, after) & (before.between + after.between == 0)).sum():
        message = (
            f"In {flat} of {len(launch)} rows, all launches of each side gave exactly the same figure. "
            "They may be copies, or rounded too coarsely, and confirm nothing."
        )
        problems.append(Problem(Kind.NOT_CONFIRMED, message))
    return problems


def token_counts(before: pd.DataFrame, after: pd.DataFrame) -> list[Problem]:
    """Find timing blocks of different lengths."""
    counts = pd.DataFrame({"old": column(before, "info_tokens"), "new": column(after, "info_tokens")})
    counts = counts.assign(phase=after["phase"])[after["tool"] == "timings"].dropna()
    problems = []
    for old, new, phase in counts.query("old != new").itertuples(index=False):
        is_other_work = phase == "prompt" and max(old, new) > MAX_PROMPT_RATIO * min(old, new)
        lengths = f"{format_cell(old)} and {format_cell(new)}"
        message = f"The {phase} runs differ in their token counts ({lengths}), and speed depends on length."
        problems.append(Problem(Kind.OTHER_WORK if is_other_work else Kind.NOTE, message))
    return sorted(problems, key=lambda problem: problem.kind is Kind.NOTE)[:MAX_PROBLEMS]


def typed_speedups(before: pd.DataFrame, after: pd.DataFrame, speedups: pd.Series) -> list[Problem]:
    """A line with two figures and a speedup that does not follow from them, rounding allowed for."""
    problems = []
    names = [name for name in after if re.match(r"info_(speed.?up|ratio|delta|change|diff|gain|.*%)", name)]
    for name in names:
        is_checkable = (
            after[name].notna() & (after["line"] == before["line"]) & ~after["line"].duplicated(keep=False)
        )
        for n in after.index[is_checkable]:
            typed, ratio = TYPED.fullmatch(format_cell(after[name][n]).replace("−", "-")), speedups[n]
            if not typed or not (typed[3] or re.search("speed|ratio|%", name)):
                continue
            is_percent = typed[3] == "%" or "%" in name
            scale = 100 if is_percent else 1
            last_digit = 10.0 ** -max(len(typed[2] or ""), not is_percent)  # 1.00 was read as 1
            rounding = last_digit + scale * ratio * sum(0.005 / side["value"][n] for side in (before, after))
            readings = [100 * ratio, 100 * (ratio - 1)] if is_percent else [ratio]
            if all(abs(float(typed[1]) - reading) > rounding for reading in readings):
                message = f"the table says {typed[0]}, but its figures give a speedup of {ratio:.3f}."
                problems.append(Problem(Kind.NOTE, message, after["source"][n], int(after["line"][n])))
    return problems[:MAX_PROBLEMS]

"""Match the rows of two sides by tool, phase and settings, never by position."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum

import pandas as pd

from benchdata.problems import Kind, Problem
from benchdata.settings import Role, role_of, with_role
from benchdata.table import (
    COMMIT,
    HAND_MADE,
    REQUEST,
    as_tools_rows,
    column,
    format_setting,
    group_id,
    is_setting,
    setup_id,
)
from benchdata.text.workloads import OTHER_MEASURE

MAX_VALUES = 4  # of one setting, in a message
OTHER_SIDE = "info_other_side"  # the side on which an unpaired row found no partner
IS_BASELINES = "info_is_baselines"  # whether that row's own side was the baseline

IgnoredSettings = dict[str, tuple[list[str], list[str]]]  # with the baseline's values and the change's


class Reason(Enum):
    """Why a row has no partner. The value is its wording."""

    ABSENT = "not in {other_side}"
    REPEATED_IN_SIDE = "one side has it several times"
    REPEATED_IN_TABLE = "one table has it several times"


@dataclass(frozen=True)
class Pairing:
    """The rows of the baseline and of one other side, under the index that they came with.

    - before, after: a row for each launch, with the number of its `pair`. The settings that were
      ignored in order to pair them are gaps.
    - unpaired: the other rows, each with a `Reason` in the column `reason`.
    """

    baseline: str
    side: str
    before: pd.DataFrame
    after: pd.DataFrame
    unpaired: pd.DataFrame
    problems: list[Problem]


def pair(rows: pd.DataFrame, baseline: str, side: str) -> Pairing:
    """Pair the rows of `side` with the baseline's. Each ends up in a pair, or among the unpaired."""
    tables = _comparison_table_id(rows)
    rows = rows[rows["side"].isin([baseline, side])]
    keyed, problems = _without_ignored_settings(rows, baseline, side)
    keyed["pair"] = setup_id(keyed)
    is_copy = keyed["launch"].notna() & keyed.duplicated(["pair", "side", "launch", "value"])
    keyed = _with_ties_broken(keyed[~is_copy])
    keyed, remark_problems = _without_lone_remarks(keyed)
    keyed = _split_by_table(keyed, tables[keyed.index])

    reasons = _reasons_for_no_partner(keyed).dropna()
    unpaired = rows.loc[reasons.index].assign(reason=reasons)
    unpaired[OTHER_SIDE] = unpaired["side"].map({baseline: side, side: baseline})
    unpaired[IS_BASELINES] = unpaired["side"] == baseline
    paired = keyed.drop(reasons.index)
    paired["pair"] = pd.factorize(paired["pair"])[0]
    return Pairing(
        baseline,
        side,
        before=paired[paired["side"] == baseline],
        after=paired[paired["side"] == side],
        unpaired=unpaired,
        problems=[] if paired.empty else problems + remark_problems,
    )


def number_pairs(pairings: list[Pairing]) -> pd.Series:
    """For each paired measurement, return the first row of the whole comparison that it goes into."""
    numbers, start = [], 0
    for pairing in pairings:
        numbers += [start + pairing.before["pair"], start + pairing.after["pair"]]
        start += pairing.after["pair"].nunique()
    together = pd.concat(numbers)
    return together[~together.index.duplicated()]


def unpaired_rows(
    rows: pd.DataFrame, pairings: list[Pairing], paired: pd.Index, is_one_text: bool
) -> pd.DataFrame:
    """Collect the rows without a partner. `paired` is the index of the rows that have one on some side.

    If a text has several sections, a side is checked for missing rows only in the sections where it appears.
    """
    sections = _section_id(rows) if is_one_text else pd.Series(0, rows.index)
    collected = []
    for pairing in pairings:
        unpaired = pairing.unpaired
        side_appears_there = sections[unpaired.index].isin(sections[rows["side"] == pairing.side])
        collected.append(unpaired[side_appears_there | ~unpaired.index.isin(paired)])
    return pd.concat(collected)


def with_reasons_as_text(unpaired: pd.DataFrame) -> pd.DataFrame:
    """Replace each `Reason` by its wording."""
    texts = [
        reason.value.format(other_side=other_side)
        for reason, other_side in zip(unpaired["reason"], unpaired[OTHER_SIDE], strict=True)
    ]
    return unpaired.drop(columns=[OTHER_SIDE, IS_BASELINES]).assign(reason=pd.Series(texts, dtype=str).array)


def _section_id(rows: pd.DataFrame) -> pd.Series:
    """Number the sections of a text: what is under each heading, and each comparison table."""
    return group_id(rows.assign(comparison=_comparison_table_id(rows)), ["heading", "comparison"])


def _comparison_table_id(rows: pd.DataFrame) -> pd.Series:
    """Number the tables in which sides share a line. Other rows get a gap."""
    tables = group_id(rows, ["source", "info_table"]).where(column(rows, "info_table").notna())
    return tables.where(tables.isin(tables[_shares_line(rows)]))


def _shares_line(rows: pd.DataFrame) -> pd.Series:
    """Tell which rows share their line with another side."""
    return rows.groupby(["source", "line"], dropna=False)["side"].transform("nunique") > 1


def _without_ignored_settings(
    rows: pd.DataFrame, baseline: str, side: str
) -> tuple[pd.DataFrame, list[Problem]]:
    """Blank the settings that would keep all rows of one tool and operation from pairing."""
    keyed, problems = rows.copy(), []
    for _, group in rows.groupby(group_id(as_tools_rows(rows), ["tool", "setup", "op"])):
        ignored = _settings_to_ignore(group, baseline, side)
        problems += _ignored_setting_problems(ignored, baseline, side)
        problems += _possible_results(group, list(ignored))
        for name in ignored:
            keyed[name] = keyed[name].mask(rows.index.isin(group.index))
    return keyed, problems


def _settings_to_ignore(rows: pd.DataFrame, baseline: str, side: str) -> IgnoredSettings:
    """Find the settings in which the sides differ throughout, and that no row needs to stay apart."""
    ignored: IgnoredSettings = {}
    if rows["side"].nunique() < 2:
        return ignored
    distinct_rows = setup_id(rows, "side").nunique()
    old_rows, new_rows = rows[rows["side"] == baseline], rows[rows["side"] == side]
    is_op = (rows["phase"] == "op").all()
    for name in filter(is_setting, rows):
        old = [format_setting(name, cell) for cell in old_rows[name].unique()]
        new = [format_setting(name, cell) for cell in new_rows[name].unique()]
        is_work = role_of(name) is Role.WORK or (is_op and _is_op_parameter(name))
        both_state_it = old != [""] and new != [""]
        if set(old) & set(new) or (is_work and both_state_it):
            continue
        if setup_id(rows.drop(columns=[*ignored, name]), "side").nunique() == distinct_rows:
            ignored[name] = [value for value in old if value], [value for value in new if value]
    return ignored


def _is_op_parameter(name: str) -> bool:
    """Tell whether this setting of an operation says what it computed, and not where or how."""
    return name != "threads" and role_of(name) not in (Role.MACHINE, Role.LABEL, Role.BUILD, Role.REMARK)


def _ignored_setting_problems(ignored: IgnoredSettings, baseline: str, side: str) -> list[Problem]:
    changed, stated_only_by = [], defaultdict(list)
    for name, (old, new) in ignored.items():
        if old and new:
            changed.append(f"{name} ({_list_values(old)} → {_list_values(new)})")
        else:
            stated_only_by[baseline if old else side].append(f"{name} ({_list_values(old + new)})")

    findings = []
    if changed:
        findings.append(f"{baseline!r} and {side!r} differ throughout in {', '.join(changed)}.")
    for name, settings in stated_only_by.items():
        findings.append(f"Only the side {name!r} states {', '.join(settings)}.")
    return [
        Problem(Kind.SETTING_IGNORED, f"{text} That was ignored when matching rows.") for text in findings
    ]


def _possible_results(rows: pd.DataFrame, ignored: list[str]) -> list[Problem]:
    """Find the unknown columns of numbers that changed in a hand-made table. They may hold a loss."""
    rows = rows[rows["tool"] == HAND_MADE]
    problems = []
    for name in ignored:
        has_numbers = pd.to_numeric(rows[name], errors="coerce").nunique() > 1
        if has_numbers and role_of(name) is None and not OTHER_MEASURE.search(name):
            message = f"The column {name!r} may hold results. If it is a setting, name it with --by."
            problems.append(Problem(Kind.NO_UNIT, message))
    return problems


def _list_values(values: list[str]) -> str:
    if len(values) > MAX_VALUES:
        values = [*values[:MAX_VALUES], "…"]
    return ", ".join(values)


def _with_ties_broken(rows: pd.DataFrame) -> pd.DataFrame:
    """Tell equal rows apart by the prompt's length, or else by the line that holds both sides."""
    tie_breakers = {}
    if "info_prompt_tokens" in rows:
        tie_breakers["pp"] = rows["info_prompt_tokens"]
    if "info_table" in rows:
        tie_breakers["row"] = rows["line"].where(_shares_line(rows))
    for name, values in tie_breakers.items():
        is_tied = _is_ambiguous(rows) & values.notna()
        if is_tied.any():
            rows = rows.assign(**{name: values.where(is_tied, column(rows, name))})
            rows["pair"] = setup_id(rows)
    return rows


def _without_lone_remarks(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """Blank the remarks of rows without a partner, so that a remark alone keeps no two rows apart."""
    remarks = rows.filter(with_role(Role.REMARK))
    if remarks.empty:
        return rows, []
    was_alone = _is_alone(rows)
    rows = rows.assign(**remarks.mask(was_alone, axis="index"))
    rows["pair"] = setup_id(rows)
    if (was_alone & ~_is_alone(rows)).any():
        return rows, [Problem(Kind.SETTING_IGNORED, "Some rows are paired although their remarks differ.")]
    return rows, []


def _split_by_table(rows: pd.DataFrame, tables: pd.Series) -> pd.DataFrame:
    """Split each pair whose rows all stand in comparison tables: each such table is its own comparison."""
    all_in_tables = tables.notna().groupby(rows["pair"]).transform("all")
    keys = rows.assign(comparison=tables.where(all_in_tables))
    return rows.assign(pair=group_id(keys, ["pair", "comparison"]))


def _reasons_for_no_partner(rows: pd.DataFrame) -> pd.Series:
    """Return each row's `Reason`, or a gap if it has a partner."""
    # What one process printed twice was one set-up, unless it had several models and does not name them.
    has_known_model = column(rows, "file").notna() | (rows["tool"] == "timings")
    process = rows["launch"].astype(object).fillna(column(rows, REQUEST))  # a launch, or else a server's log
    prints = group_id(rows.assign(launch=process), ["pair", "side", "launch", "source", COMMIT])
    is_printed_again = has_known_model & process.notna() & prints.duplicated()
    first_prints = rows[~is_printed_again]
    is_ambiguous = rows["pair"].isin(first_prints["pair"][_is_ambiguous(first_prints)])

    tables = group_id(rows, ["pair", "side", "source", "info_table"])
    is_repeat_in_table = tables.duplicated() & column(rows, "info_table").notna()
    has_repeat_in_table = rows["pair"].isin(rows["pair"][is_repeat_in_table])

    reasons = pd.Series(None, rows.index, dtype=object)
    reasons[is_ambiguous] = Reason.REPEATED_IN_SIDE
    reasons[is_ambiguous & has_repeat_in_table] = Reason.REPEATED_IN_TABLE
    reasons[_is_alone(rows)] = Reason.ABSENT
    return reasons


def _is_alone(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("pair")["side"].transform("nunique") < 2


def _is_ambiguous(rows: pd.DataFrame) -> pd.Series:
    """Tell which pairs have equal rows on one side that are not known to be launches of one build."""
    groups = group_id(rows, ["pair", "side"])
    is_repeated = groups.duplicated(keep=False)
    is_no_launch = rows["launch"].isna() | rows.duplicated(["pair", "side", "launch"])
    has_several_builds = column(rows, COMMIT).groupby(groups).transform("nunique") > 1
    return rows["pair"].isin(rows["pair"][is_repeated & (is_no_launch | has_several_builds)])

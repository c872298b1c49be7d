"""Match the rows of two sides by tool, phase and settings, never by position."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from benchdata.problems import Kind, Problem
from benchdata.settings import Role, role_of, with_role
from benchdata.table import COMMIT, column, format_setting, group_id, is_setting, setup_id

SEVERAL_TIMES = "one side has it several times"
REPEATED = "one table has it several times"


@dataclass(frozen=True)
class Pairing:
    """`before` and `after` have a row for each launch, with the number of its `pair`.

    They keep their index, and have gaps in the settings that were left out in order to pair them.
    """

    before: pd.DataFrame
    after: pd.DataFrame
    unpaired: pd.DataFrame
    problems: list[Problem]


def pair(rows: pd.DataFrame, baseline: str, side: str) -> Pairing:
    """Every row of these two sides ends up in a pair, or among the unpaired."""
    tables = _merged_tables(rows)
    rows = rows[rows["side"].isin([baseline, side])]
    keyed, problems = rows.copy(), []
    for _, family in rows.groupby(group_id(rows, ["tool", "setup", "op"])):
        left_out = _left_out(family, baseline, side)
        problems += _explained(left_out, baseline, side)
        for name in left_out:
            keyed[name] = keyed[name].mask(rows.index.isin(family.index))
    keyed["pair"] = setup_id(keyed)
    is_copy = keyed["launch"].notna() & keyed.duplicated(["pair", "side", "launch", "value"])
    keyed = _with_ties_broken(keyed[~is_copy])
    if not (remarks := keyed.filter(with_role(Role.REMARK))).empty:
        was_alone = _is_alone(keyed)
        keyed = keyed.assign(**remarks.mask(was_alone, axis="index")).assign(pair=setup_id)
        if (was_alone & ~_is_alone(keyed)).any():
            problems.append(
                Problem(Kind.SETTING_IGNORED, "Some rows are paired although their remarks differ.")
            )
    # A table that has a column or a row for each side is a comparison of its own.
    keyed = keyed.assign(pair=group_id(keyed.assign(own=_where_all(tables, keyed["pair"])), ["pair", "own"]))

    reasons = _why_unpaired(keyed, {side: f"not in {baseline}", baseline: f"not in {side}"}).dropna()
    unpaired = rows.loc[reasons.index].assign(reason=reasons)
    paired = keyed.drop(reasons.index).assign(pair=lambda kept: pd.factorize(kept["pair"])[0])
    before, after = (paired[paired["side"] == name] for name in (baseline, side))
    return Pairing(before, after, unpaired, problems if len(paired) else [])


def parts_of(rows: pd.DataFrame) -> pd.Series:
    """Number the parts of a text: what is under each heading, and each comparison table."""
    return group_id(rows.assign(merged=_merged_tables(rows)), ["heading", "merged"])


def _merged_tables(rows: pd.DataFrame) -> pd.Series:
    """Number the tables in which sides share a line."""
    tables = group_id(rows, ["source", "info_table"]).where(column(rows, "info_table").notna())
    return tables.where(tables.isin(tables[_is_merged(rows)]))


def _where_all(values: pd.Series, groups: pd.Series) -> pd.Series:
    """The values of those groups that have no gap."""
    values = values[groups.index]
    return values.where(values.notna().groupby(groups).transform("all"))


def _is_merged(rows: pd.DataFrame) -> pd.Series:
    """Whether each row shares its line with another side, as in a comparison table."""
    return rows.groupby(["source", "line"], dropna=False)["side"].transform("nunique") > 1


def _left_out(family: pd.DataFrame, baseline: str, side: str) -> dict[str, list[list[str]]]:
    """The settings in which the sides differ throughout and that no row needs, with each side's values."""
    left_out: dict[str, list[list[str]]] = {}
    if family["side"].nunique() < 2:
        return left_out
    kinds = setup_id(family, "side").nunique()
    is_op = (family["phase"] == "op").all()
    for name in filter(is_setting, family):
        cells = (family[name][family["side"] == s].unique() for s in (baseline, side))
        old, new = ([format_setting(name, cell) for cell in own] for own in cells)
        is_work = role_of(name) is Role.WORK or (is_op and _is_parameter(name))
        is_free = set(old).isdisjoint(new) and ([""] in (old, new) or not is_work)
        if is_free and setup_id(family.drop(columns=[*left_out, name]), "side").nunique() == kinds:
            left_out[name] = [list(filter(None, old)), list(filter(None, new))]
    return left_out


def _is_parameter(name: str) -> bool:
    """Tell whether this setting of an operation says what it computed, and not where or how."""
    return name != "threads" and role_of(name) not in (Role.MACHINE, Role.LABEL, Role.BUILD, Role.REMARK)


def _explained(left_out: dict[str, list[list[str]]], baseline: str, side: str) -> list[Problem]:
    def listed(values: list[str]) -> str:
        return ", ".join(values if len(values) < 5 else [*values[:4], "…"])

    changes, omitted = [], defaultdict(list)
    for name, (old, new) in left_out.items():
        if old and new:
            changes.append(f"{name} ({listed(old)} → {listed(new)})")
        else:
            omitted[baseline if old else side].append(f"{name} ({listed(old + new)})")
    found = [f"{baseline!r} and {side!r} differ throughout in {', '.join(changes)}"] if changes else []
    found += [f"Only the side {name!r} states {', '.join(names)}" for name, names in omitted.items()]
    return [
        Problem(Kind.SETTING_IGNORED, f"{finding}. That was ignored when matching rows.") for finding in found
    ]


def _why_unpaired(rows: pd.DataFrame, alone: dict[str, str]) -> pd.Series:
    """A reason for each row that has one. `alone` has it in words for each side."""
    # What one process printed twice was one set-up, unless it had several models and does not name them.
    is_named = column(rows, "file").notna() | (rows["tool"] == "timings")
    processes = group_id(rows, ["pair", "side", "launch", "source", COMMIT])
    is_again = is_named & rows["launch"].notna() & processes.duplicated()
    is_ambiguous = rows["pair"].isin(rows["pair"][~is_again][_is_ambiguous(rows[~is_again])])
    tables = group_id(rows, ["pair", "side", "source", "info_table"])
    is_repeated = rows["pair"].isin(rows["pair"][tables.duplicated() & column(rows, "info_table").notna()])
    several = is_repeated.map({True: REPEATED, False: SEVERAL_TIMES}).where(is_ambiguous)
    return rows["side"].map(alone).where(_is_alone(rows), several)


def _is_alone(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("pair")["side"].transform("nunique") < 2


def _is_ambiguous(rows: pd.DataFrame) -> pd.Series:
    """Equal rows may be different machines or model files, unless they are launches of one build."""
    groups = group_id(rows, ["pair", "side"])
    is_doubtful = rows["launch"].isna() | rows.duplicated(["pair", "side", "launch"])
    is_doubtful |= column(rows, COMMIT).groupby(groups).transform("nunique") > 1
    return rows["pair"].isin(rows["pair"][is_doubtful & groups.duplicated(keep=False)])


def _with_ties_broken(rows: pd.DataFrame) -> pd.DataFrame:
    for name, values in _tie_breakers(rows):
        if (is_tied := _is_ambiguous(rows) & values.notna()).any():
            rows = rows.assign(**{name: values.where(is_tied, column(rows, name))})
            rows["pair"] = setup_id(rows)
    return rows


def _tie_breakers(rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """What can still tell equal rows apart: the prompt's length, or the line that holds both sides."""
    if "info_prompt_tokens" in rows:
        yield "pp", rows["info_prompt_tokens"]
    if "info_table" in rows:
        yield "row", rows["line"].where(_is_merged(rows))

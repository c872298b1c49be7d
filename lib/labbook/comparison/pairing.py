"""Match the rows of two sides by tool, phase and settings, never by position."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labbook.measurements import COMMIT, DEFAULTS, column, is_setting
from labbook.views.table import text

# Rows that differ in these did different work. So do operations that differ in any parameter.
WORKLOAD = {"phase", "unit", "pp", "tg", "depth", "B"}
ENVIRONMENT = {"device", "backend", "cpu", "threads", "heading", "name", "label", "path"}
SEVERAL_TIMES = "one side has it several times"

Codes = NDArray[np.intp]  # a number for each distinct value, and -1 for a gap


@dataclass(frozen=True)
class Pairing:
    """`before` and `after` have a row for each launch, with the number of its `pair`."""

    before: pd.DataFrame
    after: pd.DataFrame
    unpaired: pd.DataFrame
    warnings: list[str]


def pair(rows: pd.DataFrame, baseline: str, side: str) -> Pairing:
    """Pair the rows of each tool and set-up. Every row ends up in a pair or among the unpaired."""
    rows = rows[rows["side"].isin([baseline, side])]
    keyed, findings = _with_keys(rows, baseline, side)
    is_copy = keyed["launch"].notna() & keyed.duplicated(["pair", "side", "launch", "value"])
    keyed = _break_ties(keyed[~is_copy])

    is_after, keys = keyed["side"] == side, keyed["pair"]
    is_alone = ~(keys.isin(keys[is_after]) & keys.isin(keys[~is_after]))
    is_paired = ~is_alone & ~_is_ambiguous(keyed)
    reasons = is_after.map({True: f"not in {baseline}", False: f"not in {side}"}).where(
        is_alone, SEVERAL_TIMES
    )
    unpaired = rows.loc[keyed.index[~is_paired]].assign(reason=reasons[~is_paired])

    paired = keyed[is_paired].assign(pair=pd.factorize(keys[is_paired])[0])
    before, after = (paired[paired["side"] == name] for name in (baseline, side))
    return Pairing(before, after, unpaired, findings if len(paired) else [])


def _with_keys(rows: pd.DataFrame, baseline: str, side: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows with equal numbers in `pair` where they measured the same, less the settings left out."""
    is_after = (rows["side"] == side).to_numpy()
    coded = {name: pd.factorize(rows[name]) for name in rows if is_setting(name) or name in WORKLOAD}
    keys, findings = np.empty(len(rows), np.intp), []
    ignored: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(rows), bool))
    families = _combined(pd.factorize(column(rows, name))[0] for name in ("tool", "setup", "op"))
    for number, places in pd.Series(families).groupby(families).indices.items():
        own = {name: (codes[places], values) for name, (codes, values) in coded.items()}
        family = Family(rows.iloc[places[0]], own, is_after[places])
        keys[places] = number * len(rows) + family.keys()
        findings += family.findings(baseline, side)
        for name in family.ignored:
            ignored[name][places] = True
    blanked = {name: rows[name].mask(places) for name, places in ignored.items()}
    return rows.assign(**blanked, pair=pd.factorize(keys)[0]), findings


def _break_ties(rows: pd.DataFrame) -> pd.DataFrame:
    for name, values in _tie_breakers(rows):
        if (is_tied := _is_ambiguous(rows) & values.notna()).any():
            keys = _combined([rows["pair"].to_numpy(), pd.factorize(values.where(is_tied))[0]])
            rows = rows.assign(**{name: values.where(is_tied, column(rows, name))}, pair=keys)
    return rows


class Family:
    """The rows of one tool, set-up and operation, and the settings that they can pair without."""

    def __init__(
        self, first: pd.Series, coded: dict[str, tuple[Codes, Any]], is_after: NDArray[np.bool_]
    ) -> None:
        self.is_after, self.prints_no_defaults = is_after, first["tool"] == "llama-bench"
        self.codes = {name: codes for name, (codes, _) in coded.items() if codes.min() < codes.max()}
        self.values = {name: coded[name][1] for name in self.codes}
        self.ignored: dict[str, tuple[list[str], list[str]]] = {}  # with the values on each side
        self.defaulted: list[str] = []
        if is_after.all() or not is_after.any():
            return
        for name in list(self.codes):
            if self.prints_no_defaults and name in DEFAULTS:
                self._fill_default(name)
        for name in list(self.codes):
            old, new = self._on_each_side(name)
            is_work = name in WORKLOAD or (first["phase"] == "op" and name not in ENVIRONMENT)
            is_omitted = {-1} in (old, new)
            if old.isdisjoint(new) and (is_omitted or not is_work) and self._can_do_without(name):
                self.ignored[name] = self._named(name, old), self._named(name, new)
                del self.codes[name]

    def keys(self, without: str = "") -> Codes:
        return _combined(
            [np.zeros(len(self.is_after), np.intp), *(c for n, c in self.codes.items() if n != without)]
        )

    def findings(self, baseline: str, side: str) -> list[str]:
        changes, omitted = [], defaultdict(list)
        for name, (old, new) in self.ignored.items():
            if (old and new) or (self.prints_no_defaults and name in DEFAULTS):
                changes.append(f"{name} ({', '.join(old) or 'default'} → {', '.join(new) or 'default'})")
            else:
                omitted[baseline if old else side].append(f"{name} ({', '.join(old + new)})")
        found = [f"{baseline} and {side} differ throughout in {', '.join(changes)}"] if changes else []
        found += [f"Only {name} states {', '.join(names)}" for name, names in omitted.items()]
        return [f"{finding}; rows are paired on the other settings." for finding in found] + [
            f"One side has no column for {default}, so it is taken to have that default."
            for default in self.defaulted
        ]

    def _on_each_side(self, name: str) -> tuple[set[int], set[int]]:
        return set(pd.unique(self.codes[name][~self.is_after])), set(
            pd.unique(self.codes[name][self.is_after])
        )

    def _named(self, name: str, codes: set[int]) -> list[str]:
        named = [text(self.values[name][code]) for code in sorted(codes - {-1})[:5]]
        return named if len(named) < 5 else [*named[:4], "…"]

    def _fill_default(self, name: str) -> None:
        old, new = self._on_each_side(name)
        present = {self.values[name][code]: code for code in (old | new) - {-1}}
        default = next((value for value in DEFAULTS[name] if value in present), None)
        if {-1} in (old, new) and default is not None:
            self.codes[name] = np.where(self.codes[name] < 0, present[default], self.codes[name])
            if len(present) > 1:
                self.defaulted.append(f"{name}={default}")

    def _can_do_without(self, name: str) -> bool:
        """Whether rows that differ on one side would still differ."""
        if all(len(values) == 1 for values in self._on_each_side(name)):
            return True
        return bool(
            _combined([self.keys(), self.is_after]).max() == _combined([self.keys(name), self.is_after]).max()
        )


def _combined(columns: Iterable[NDArray[Any]]) -> Codes:
    """Number the distinct combinations, in the order in which they come."""
    combined: Any = 0
    for codes in columns:
        combined = pd.factorize(combined * (int(codes.max(initial=0)) + 2) + codes + 1)[0]
    return np.asarray(combined)


def _is_ambiguous(rows: pd.DataFrame) -> pd.Series:
    """Equal rows may be different machines or model files, unless they are launches of one build."""
    groups = rows.groupby(["pair", "side"]).ngroup().to_numpy()
    launches, commits = pd.factorize(rows["launch"])[0], pd.factorize(column(rows, COMMIT))[0]
    is_doubtful = (launches < 0) | pd.Series(_combined([groups, launches])).duplicated().to_numpy()
    is_doubtful |= (commits >= 0) & (
        commits != pd.Series(commits).groupby(groups).transform("max").to_numpy()
    )
    return rows["pair"].isin(rows["pair"][is_doubtful & (np.bincount(groups)[groups] > 1)])


def is_merged(rows: pd.DataFrame) -> pd.Series:
    """Whether each row shares its line with another side, as in a comparison table."""
    return rows.groupby(["source", "line"], dropna=False)["side"].transform("nunique") > 1


def _tie_breakers(rows: pd.DataFrame) -> Iterable[tuple[str, pd.Series]]:
    """What can still tell equal rows apart: the prompt's length, or the line that holds both sides."""
    if "info_prompt_tokens" in rows:
        yield "pp", rows["info_prompt_tokens"]
    if "info_table" in rows:
        yield "row", rows["line"].where(is_merged(rows))

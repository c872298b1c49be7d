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
    is_after = (rows["side"] == side).to_numpy()
    coded = {n: pd.factorize(rows[n]) for n in rows if is_setting(n) or n in WORKLOAD}
    keys, findings = np.empty(len(rows), np.intp), []
    ignored: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(rows), bool))
    families = _combined(pd.factorize(column(rows, name))[0] for name in ("tool", "setup", "op"))
    for places in pd.Series(families).groupby(families).indices.values():
        family = Family(
            rows.iloc[places[0]], {n: (c[places], v) for n, (c, v) in coded.items()}, is_after[places]
        )
        keys[places] = family.keys() + len(rows) * families[places[0]]
        findings += family.findings(baseline, side)
        for name in family.ignored:
            ignored[name][places] = True

    kept = ~(
        rows["launch"].notna() & rows[["side", "launch", "value"]].assign(key=keys).duplicated()
    ).to_numpy()
    settled = rows.assign(**{name: rows[name].mask(places) for name, places in ignored.items()})
    rows, settled, keys, is_after = rows[kept], settled[kept], keys[kept], is_after[kept]
    for name, values in _tie_breakers(rows):
        is_tied = _is_ambiguous(rows, keys, is_after) & values.notna().to_numpy()
        if is_tied.any():
            keys = _combined([_combined([keys]), pd.factorize(values.where(is_tied))[0]])
            settled = settled.assign(**{name: values.where(is_tied, column(settled, name))})

    is_alone = ~(np.isin(keys, keys[is_after]) & np.isin(keys, keys[~is_after]))
    is_paired = ~is_alone & ~_is_ambiguous(rows, keys, is_after)
    reasons = np.where(is_alone, np.where(is_after, f"not in {baseline}", f"not in {side}"), SEVERAL_TIMES)
    paired, is_after = settled[is_paired].assign(pair=_combined([keys[is_paired]])), is_after[is_paired]
    unpaired = rows[~is_paired].assign(reason=reasons[~is_paired])
    return Pairing(paired[~is_after], paired[is_after], unpaired, findings * (len(paired) > 0))


class Family:
    """The rows of one tool, set-up and operation, and the settings that they can pair without."""

    def __init__(
        self, first: pd.Series, coded: dict[str, tuple[Codes, Any]], is_after: NDArray[np.bool_]
    ) -> None:
        self.is_after = is_after
        self.codes = {name: codes for name, (codes, _) in coded.items() if codes.min() < codes.max()}
        self.values = {name: coded[name][1] for name in self.codes}
        self.ignored: dict[str, tuple[list[str], list[str]]] = {}  # with the values on each side
        self.defaulted: list[str] = []
        if is_after.all() or not is_after.any():
            return
        for name in list(self.codes):
            if first["tool"] == "llama-bench" and name in DEFAULTS:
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
            if old and new:
                changes.append(f"{name} ({', '.join(old)} → {', '.join(new)})")
            else:
                omitted[baseline if old else side].append(f"{name} ({', '.join(old + new)})")
        found = [f"{baseline} and {side} differ throughout in {', '.join(changes)}"] * bool(changes)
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
        return [text(self.values[name][code]) for code in sorted(codes - {-1})[:4]] + ["…"] * (len(codes) > 4)

    def _fill_default(self, name: str) -> None:
        old, new = self._on_each_side(name)
        present = {self.values[name][code]: code for code in (old | new) - {-1}}
        default = next((value for value in DEFAULTS[name] if value in present), None)
        if {-1} in (old, new) and default is not None:
            self.codes[name] = np.where(self.codes[name] < 0, present[default], self.codes[name])
            self.defaulted += [f"{name}={default}"] * (len(present) > 1)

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
        combined = pd.factorize(combined * (len(codes) + 2) + codes + 1)[0]
    return np.asarray(combined)


def _is_ambiguous(rows: pd.DataFrame, keys: Codes, is_after: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Equal rows may be different machines or model files, unless they are launches of one build."""
    groups = _combined([_combined([keys]), is_after])
    launches, commits = pd.factorize(rows["launch"])[0], pd.factorize(column(rows, COMMIT))[0]
    is_doubtful = (launches < 0) | pd.Series(_combined([groups, launches])).duplicated().to_numpy()
    is_doubtful |= (commits >= 0) & (
        commits != pd.Series(commits).groupby(groups).transform("max").to_numpy()
    )
    return np.isin(keys, keys[is_doubtful & (np.bincount(groups)[groups] > 1)])


def _tie_breakers(rows: pd.DataFrame) -> Iterable[tuple[str, pd.Series]]:
    """What can still tell equal rows apart: the prompt's length, or the line that holds both sides."""
    if "info_prompt_tokens" in rows:
        yield "pp", rows["info_prompt_tokens"]
    if "info_table" in rows:
        is_merged = rows.groupby(["source", "line"], dropna=False)["side"].transform("nunique") > 1
        yield "row", rows["line"].where(is_merged)

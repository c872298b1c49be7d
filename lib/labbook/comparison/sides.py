"""Sort the rows into named sides, the baseline first. Where the sides are not evident, never guess."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from labbook.comparison.choices import advice, choices_in
from labbook.comparison.evidence import implied_sides
from labbook.comparison.inputs import Inputs
from labbook.comparison.options import Options
from labbook.comparison.pairing import parts_of
from labbook.errors import InputError
from labbook.measurements import text
from labbook.pastes.contrasts import roles
from labbook.pastes.side_words import in_file_name
from labbook.pastes.spellings import column_name
from labbook.readers.identity import file_names


@dataclass
class Sides:
    """`rows` has each row's `side`; `order` starts with the baseline."""

    rows: pd.DataFrame
    order: list[str]
    assumed_because: str | None = None  # where nothing says which side is the baseline
    warnings: list[str] = field(default_factory=list)
    is_assumed: bool = False  # also where only the order of the paths says so

    def choose(self, baseline: str | None, names: Sequence[str]) -> None:
        """Apply the user's names, in the order found, and the user's baseline, by either name."""
        if names and (len(names) != len(self.order) or len(set(names)) < len(names)):
            raise InputError(f"--names needs {len(self.order)} different names, for {', '.join(self.order)}.")
        renamed = dict(zip(self.order, names or self.order, strict=True))
        self.rows, self.order = self.rows.assign(side=self.rows["side"].map(renamed)), list(renamed.values())
        self.is_assumed = baseline is None and (self.is_assumed or bool(self.assumed_because))
        if baseline is None:
            if self.assumed_because:
                self.warnings.append(
                    f"Assumed that {self.order[0]} is the baseline, because {self.assumed_because}. "
                    "--baseline names another."
                )
            return
        fitting = [new for new in self.order if new == baseline] or [
            new
            for old, new in renamed.items()
            if baseline.lower() in (old.lower(), old.partition("=")[2].lower(), Path(old).stem.lower())
            or Path(baseline).stem == old
        ]
        if len(fitting) != 1:
            raise InputError(f"--baseline must be one of {', '.join(self.order)}, not {baseline!r}.")
        self.order.sort(key=lambda side: side != fitting[0])


def find_sides(rows: pd.DataFrame, inputs: Inputs, options: Options) -> Sides:
    """The sides among `rows`, which are those of the inputs that the user kept."""
    if options.by is not None:
        sides = _by_setting(rows, inputs, options.by)
    elif len(inputs.names) > 1:
        sides = _by_input(rows, inputs)
    elif labelled := by_label(rows):
        sides = _without_unnamed(labelled, "name no side")
    elif implied := implied_sides(rows):
        sides = _without_unnamed(Sides(*implied), "name no side")
    else:
        raise InputError(advice(rows))
    sides.choose(options.baseline, options.names)
    return sides


def _labels_in(rows: pd.DataFrame) -> list[str]:
    """The sides that the rows themselves name, the baseline first."""
    ranks = roles(map(str, rows["side"].dropna().unique()))
    return sorted(ranks, key=ranks.__getitem__)


def _why_assumed(labels: list[str]) -> str | None:
    first, second, *_ = roles(labels).values()
    return "it comes first" if first == second else None


def _by_input(rows: pd.DataFrame, inputs: Inputs) -> Sides:
    parts = []
    for name, part in rows.groupby(inputs.origin, sort=False):
        if len(labels := _labels_in(part)) > 1:
            files = file_names(part)
            if (part["side"] != files["side"])[part["side"].notna()].any():
                raise InputError(
                    f"{name} holds sides of its own ({', '.join(labels)}). "
                    f"Compare it by itself, or keep one with --where side={labels[-1]}."
                )
            part = part.assign(name=files["stem"])  # here, old.txt and new.txt are mere names
        parts.append(part.assign(side=name))
    sides = Sides(pd.concat(parts), list(inputs.names))
    words = [in_file_name(name).side or name for name in inputs.names]
    ranks = list(map(roles(words).__getitem__, words))
    sides.is_assumed = ranks[0] >= min(ranks[1:])
    if ranks[0] > 0 > min(ranks):
        sides.assumed_because = "its path comes first"
    return sides


def by_label(rows: pd.DataFrame) -> Sides | None:
    """The sides that the column `side` names, if there are several."""
    labels = _labels_in(rows)
    if len(labels) < 2:
        return None
    # Parts of one text may each have their own two words, such as before/after and master/PR.
    parts = [(part.index, _labels_in(part)) for _, part in rows[["side"]].groupby(parts_of(rows))]
    if all(len(own) == 2 for _, own in parts) and len({own[0] for _, own in parts}) > 1:
        named = pd.concat(
            rows["side"][index].map({own[0]: "before", own[1]: "after"}) for index, own in parts
        )
        reason = next(filter(None, (_why_assumed(own) for _, own in parts)), None)
        return Sides(rows.assign(side=named), ["before", "after"], reason)
    if all(re.fullmatch(r"b\d{3,5}", label) for label in labels):
        return Sides(rows, sorted(labels, key=lambda label: int(label[1:])), "its build number is the lowest")
    return Sides(rows, labels, _why_assumed(labels))


def _by_setting(rows: pd.DataFrame, inputs: Inputs, by: str) -> Sides:
    choices = choices_in(rows)
    name = next(
        (
            n
            for n in (by, column_name(by), column_name(by).removeprefix("build_"), f"its_{by}")
            if n in choices
        ),
        None,
    )
    if name is None:
        raise InputError(
            f"--by needs a setting with several values ({', '.join(choices) or 'none here'}), not {by!r}."
        )
    values = choices[name]
    rows = rows.drop(columns=["heading" if name == "table" else name], errors="ignore")
    if name not in ("heading", "table"):  # what told sides apart now tells rows apart
        rows = rows.assign(label=rows["side"])
    if len(inputs.names) > 1 and name != "table":
        rows = rows.assign(path=inputs.origin)
    found = list(values.dropna().unique())
    is_numeric = not any(isinstance(value, str) for value in found)
    ranks = roles(map(text, found))
    found = sorted(found) if is_numeric else sorted(found, key=lambda value: ranks[text(value)])
    names = {
        value: text(value) if name in ("heading", "commit", "table") else f"{name}={text(value)}"
        for value in found
    }
    return _without_unnamed(
        Sides(rows.assign(side=values.map(names)), list(names.values())), f"do not state {name}"
    )


def _without_unnamed(sides: Sides, what: str) -> Sides:
    if unnamed := sides.rows["side"].isna().sum():
        first = sides.rows[sides.rows["side"].isna()].iloc[0]
        sides.warnings.append(
            f"{unnamed} measurements {what}, and are left out; the first is at line {text(first['line'])}."
        )
    sides.rows = sides.rows[sides.rows["side"].notna()]
    return sides

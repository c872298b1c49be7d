"""Sort the rows into named sides, the baseline first. Where the sides are not evident, never guess."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from labbook.comparison.choices import advice, choices_in
from labbook.comparison.inputs import Inputs
from labbook.comparison.options import Options
from labbook.comparison.pairing import is_merged
from labbook.errors import InputError
from labbook.measurements import COMMIT, column, text
from labbook.pastes.side_words import in_file_name, role
from labbook.pastes.spellings import column_name
from labbook.readers.identity import file_names


@dataclass
class Sides:
    """`rows` has each row's `side`; `order` starts with the baseline."""

    rows: pd.DataFrame
    order: list[str]
    assumed_because: str | None = None  # where nothing says which side is the baseline
    warnings: list[str] = field(default_factory=list)

    def choose(self, baseline: str | None, names: Sequence[str]) -> None:
        """Apply the user's names, in the order found, and the user's baseline, by either name."""
        if names and (len(names) != len(self.order) or len(set(names)) < len(names)):
            raise InputError(f"--names needs {len(self.order)} different names, for {', '.join(self.order)}.")
        renamed = dict(zip(self.order, names or self.order, strict=True))
        self.rows, self.order = self.rows.assign(side=self.rows["side"].map(renamed)), list(renamed.values())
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
    elif evident := by_label(rows) or _by_commit(rows):
        sides = _without_unnamed(evident, "name no side")
    else:
        raise InputError(advice(rows))
    sides.choose(options.baseline, options.names)
    return sides


def _labels_in(rows: pd.DataFrame) -> list[str]:
    """The sides that the rows themselves name, the baseline first."""
    return sorted(map(str, rows["side"].dropna().unique()), key=role)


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
    roles = [role(in_file_name(name).side or "") for name in inputs.names]
    if roles[0] > 0 > min(roles):
        sides.assumed_because = "its path comes first"
    return sides


def by_label(rows: pd.DataFrame) -> Sides | None:
    """The sides that the column `side` names, if there are several."""
    labels = _labels_in(rows)
    if len(labels) < 2:
        return None
    # Parts of one text may each have their own two words, such as before/after and master/PR.
    places = [column(rows, "heading"), column(rows, "info_table").where(is_merged(rows))]
    parts = [(part.index, _labels_in(part)) for _, part in rows[["side"]].groupby(places, dropna=False)]
    if all(len(own) == 2 for _, own in parts) and len({own[0] for _, own in parts}) > 1:
        named = pd.concat(
            rows["side"][index].map({own[0]: "before", own[1]: "after"}) for index, own in parts
        )
        is_assumed = any(role(own[0]) == role(own[1]) for _, own in parts)
        return Sides(rows.assign(side=named), ["before", "after"], "it comes first" if is_assumed else None)
    return Sides(rows, labels, "it comes first" if role(labels[0]) == role(labels[1]) else None)


def _by_commit(rows: pd.DataFrame) -> Sides | None:
    """Commits are sides only where they measured the same model in the same place."""
    commits = column(rows, COMMIT)
    places = [column(rows, name) for name in ("tool", "heading", "device", "cpu", "backend", "model")]
    if commits.groupby(places, dropna=False).nunique().max() < 2:
        return None
    builds = (
        pd.to_numeric(column(rows, "info_build_number"), errors="coerce").groupby(commits, sort=False).min()
    )
    if rows["side"].notna().any():  # one label is enough to say which way round it is
        roles = rows["side"].groupby(commits, sort=False).first().map(text).map(role)
        order, reason = roles.sort_values(kind="stable").index, "of the label"
    elif builds.is_unique and (builds > 0).all():
        order, reason = builds.sort_values().index, "its build number is the lowest"
    else:
        order, reason = builds.index, "it comes first"
    return Sides(
        rows.assign(side=commits.map(str, na_action="ignore")).drop(columns="name", errors="ignore"),
        list(map(str, order)),
        reason,
    )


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
    found = sorted(found) if is_numeric else sorted(found, key=lambda value: role(text(value)))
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

"""A comparison's answer in a few lines: the tally, the worst and best rows, and what is missing."""

import pandas as pd
from markupsafe import Markup, escape

from benchdata.formats.extras import with_extras
from benchdata.show.comparisons import basis
from benchdata.show.html import MARKS
from benchdata.show.labels import labels
from benchdata.show.table import format_ratio
from benchdata.table import drop_empty_columns, setup_id

MOST = 3  # rows of each kind


def glance(
    rows: pd.DataFrame, unpaired: pd.DataFrame, threshold: float, baseline: str, is_stated: bool
) -> Markup:
    """Unless the baseline `is_stated`, no row is called a regression or a gain."""
    counts = rows["verdict"].value_counts()
    tally = ", ".join(
        f"{counts[word]} {word}" for word in ("slower", "faster", "same", "unclear") if word in counts
    )
    lone = unpaired[~setup_id(unpaired, "side").duplicated()] if len(unpaired) else unpaired
    names = _names(pd.concat([rows, lone], ignore_index=True), rows["side"].nunique() > 1)
    ranked = rows.assign(shown=names[: len(rows)]).sort_values("speedup", kind="stable")

    def listed(own: pd.DataFrame) -> list[Markup]:
        line = Markup("<strong>{}</strong> {}")
        return [line.format(format_ratio(r.speedup, threshold), r.shown) for r in own.itertuples()]

    missing = zip(names[len(rows) :], lone.get("reason", []), strict=True)
    worse, better, against = "Worst regressions", "Best gains", f"The baseline is {baseline}."
    if not is_stated:
        worse, better = f"Slower than {baseline}", f"Faster than {baseline}"
        against = f"No side is known to be the baseline, so these are relative to {baseline}."
    parts = [
        ("slower", f"{MARKS['slower']} {worse}", listed(ranked.query("verdict == 'slower'"))),
        ("faster", f"{MARKS['faster']} {better}", listed(ranked.query("verdict == 'faster'")[::-1])),
        ("unpaired", "Without a partner", [escape(f"{name} ({reason})") for name, reason in missing]),
    ]
    opening = Markup("<p><strong>Rows: {}.</strong> {} {}</p>").format(tally, against, basis(rows))
    lists = Markup().join(_list(*part) for part in parts if part[2])
    return Markup('<div class="glance tex2jax_ignore">{}{}</div>').format(opening, lists)


def _names(rows: pd.DataFrame, with_side: bool) -> list[str]:
    """The settings that tell each row from the others, or else its test."""
    rows = with_extras(rows.drop(columns="test", errors="ignore"))
    own = pd.concat(
        labels(drop_empty_columns(part).set_axis(part.index)) for _, part in rows.groupby("tool")
    ).sort_index()
    own = own.where(own != "", rows["test"].astype(object).fillna(rows["phase"]))
    return list(rows["side"].astype(str) + ": " + own if with_side else own)


def _list(kind: str, title: str, lines: list[Markup]) -> Markup:
    more = f" ({MOST} of {len(lines)})" * (len(lines) > MOST)
    items = Markup().join(map(Markup("<li>{}</li>").format, lines[:MOST]))
    return Markup('<p class="{}"><strong>{}</strong>{}</p><ul>{}</ul>').format(kind, title, more, items)

"""A comparison's answer in a few lines: the counts, the worst and best rows, and the unsure or missing."""

import pandas as pd
from markupsafe import Markup, escape

from benchdata.formats.extras import with_extras
from benchdata.show.comparisons import describe_confirmation, is_ladder
from benchdata.show.html import MARKS, list_items
from benchdata.show.labels import labels
from benchdata.show.table import format_ratio
from benchdata.table import drop_empty_columns, setup_id

MAX_ROWS = 3  # in each list


def glance(
    rows: pd.DataFrame, unpaired: pd.DataFrame, threshold: float, baseline: str, has_baseline: bool
) -> Markup:
    """Sum up compared rows as HTML. Without a stated baseline, none is called a regression or a gain."""
    if has_baseline:
        slower_title, faster_title = "Worst regressions", "Best gains"
        about_baseline = f"The baseline is {'the side before each' if is_ladder(rows) else baseline}."
    else:
        slower_title, faster_title = f"Slower than {baseline}", f"Faster than {baseline}"
        about_baseline = f"No side is known to be the baseline, so these are relative to {baseline}."

    if not unpaired.empty:  # name a test once, however many launches it had
        unpaired = unpaired[~setup_id(unpaired, "side").duplicated()]
    names = _row_names(pd.concat([rows, unpaired], ignore_index=True), with_side=rows["side"].nunique() > 1)
    paired_names, unpaired_names = names[: len(rows)], names[len(rows) :]
    ranked = rows.assign(row_name=paired_names).sort_values("speedup", kind="stable")
    slower = _speedup_lines(ranked[ranked["verdict"] == "slower"], threshold)
    faster = _speedup_lines(ranked[ranked["verdict"] == "faster"], threshold)
    looks_slower = (ranked["verdict"] == "unclear") & (ranked["speedup"] < 1 / (1 + threshold / 100))
    unsure = _speedup_lines(ranked[looks_slower], threshold)
    reasons = unpaired.get("reason", [])
    missing = [escape(f"{name} ({reason})") for name, reason in zip(unpaired_names, reasons, strict=True)]

    opening = Markup("<p><strong>{}.</strong> {} {}</p>")
    parts = [
        opening.format(_count_verdicts(rows), about_baseline, describe_confirmation(rows)),
        _titled_list("slower", f"{MARKS['slower']} {slower_title}", slower),
        _titled_list("unsure", "Perhaps slower, but too noisy to tell", unsure),
        _titled_list("faster", f"{MARKS['faster']} {faster_title}", faster[::-1]),
        _titled_list("unpaired", "Without a partner", missing),
    ]
    return Markup('<div class="glance tex2jax_ignore">{}</div>').format(Markup().join(parts))


def _count_verdicts(rows: pd.DataFrame) -> str:
    counts = rows["verdict"].value_counts()
    verdicts = [verdict for verdict in ("slower", "faster", "same", "unclear") if verdict in counts]
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in verdicts)
    return f"{len(rows)} rows: {tally}" if len(rows) > 1 else f"One row: {verdicts[0]}"


def _row_names(rows: pd.DataFrame, with_side: bool) -> list[str]:
    """Name each row by the settings that tell it from the others of its tool, or else by its test."""
    rows = with_extras(rows.drop(columns="test", errors="ignore"))
    by_tool = [labels(drop_empty_columns(group).set_axis(group.index)) for _, group in rows.groupby("tool")]
    names = pd.concat(by_tool).sort_index()
    names = names.where(names != "", rows["test"].astype(object).fillna(rows["phase"]))
    if with_side:
        names = rows["side"].astype(str) + ": " + names
    return list(names)


def _speedup_lines(rows: pd.DataFrame, threshold: float) -> list[Markup]:
    line = Markup("<strong>{}</strong> (speedup {}): {}")
    return [
        line.format(_in_words(row.speedup), format_ratio(row.speedup, threshold), row.row_name)
        for row in rows.itertuples()
    ]


def _in_words(speedup: float) -> str:
    if speedup >= 2:
        return f"{speedup:.1f} times as fast"
    if speedup <= 0.5:
        return f"{1 / speedup:.1f} times as slow"
    percent = 100 * abs(speedup - 1)
    decimals = 1 if percent < 10 else 0
    return f"{percent:.{decimals}f}\xa0% {'faster' if speedup > 1 else 'slower'}"


def _titled_list(css_class: str, title: str, lines: list[Markup]) -> Markup:
    if not lines:
        return Markup()
    count = f" ({MAX_ROWS} of {len(lines)})" if len(lines) > MAX_ROWS else ""
    template = Markup('<p class="{}"><strong>{}</strong>{}</p><ul>{}</ul>')
    return template.format(css_class, title, count, list_items(lines[:MAX_ROWS]))

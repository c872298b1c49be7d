"""Load a pull request's figures, or the reader's files in their place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.formats.defaults import with_defaults
from benchdata.problems import Kind, Problem
from benchdata.show import html
from benchdata.show.comparisons import unpaired_table
from benchdata.show.labels import labels
from benchdata.show.printed import printed_table
from benchdata.table import column, format_cell, select
from labbook.notebook.loading import checking_input
from labbook.notebook.notes import YOUR_FILES, show, show_origin
from labbook.notebook.setups import OUTPUTS, find_setups, post, read_setups
from labbook.parameters import as_compare_options, as_list

Tools = Mapping[str, Sequence[str]]
# What a tool's rows have to state, and what a notebook may assume where they do not.
REQUIRED = {"batched-bench": ["pp", "tg", "B"], "test-backend-ops": ["hsk", "hsv", "nh", "kv", "nb"]}
ASSUMED: dict[str, dict[str, Any]] = {
    "batched-bench": {"pp_shared": 0, "tg_separate": 0},
    "test-backend-ops": {"op": "", "nr": 1, "sequences": 1, "type_k": "f16", "type_v": "f16"},
    "llama-bench": {"model": "", "device": "", "test": "", "pp": 0, "tg": 0, "depth": 0},
}
POSTED = Markup("{0}, by {author}. Figures posted there by {posted_by} ({hardware}).")
NOT_POSTED = Markup(
    "The tables, figures and verdicts below are <strong>from your files</strong>. "
    "Wherever the text speaks of the post, it means {0}, and not your figures."
)


@checking_input()
def load_post(
    number: int,
    before: Any = "",
    after: Any = "",
    *,
    needs: Tools,
    uses: Tools | None = None,
    keep: str = "speedup > 0",
    prefer: str = "",
    title: Any = "",
    **options: Any,
) -> Comparison:
    """Check and compare the input, and say whose it is. The sides are called `before` and `after`.

    - needs, uses: the tools of which each side must hold one, and those that are welcome too. Each
      comes with the settings that the notebook varies. Rows that differ in any other setting are
      different set-ups, which the column `setup` names.
    - keep: a query for the rows that the notebook can use.
    - prefer: another. Where some of a tool's rows fit it, that tool's others are left out.
    - options: those of `labbook.compare`, such as `threshold`.

    The rows have the usual columns of all these tools, even of one that the files lack.
    """
    entry, tools, is_posted = post(number), {**needs, **(uses or {})}, not as_list(before) + as_list(after)
    setups = find_setups(number, as_list(before), as_list(after))
    measurements, problems = read_setups(setups, needs, tools)
    comparison = compare(
        with_defaults(measurements, *tools.get("llama-bench", ())), **as_compare_options(options)
    )
    rows = completed(comparison.rows, tools).query(keep)
    _check(rows, needs, keep)
    rows = _preferred(rows, prefer).copy()
    names = _setup_names(rows, tools).replace("", "posted" if is_posted else "your files")
    rows["setup"] = pd.Categorical(names, names.unique())  # so that seaborn has a panel even for no rows
    paired = comparison.measurements.query("pair in @rows.index").copy()
    paired["setup"] = rows["setup"][paired["pair"]].array

    if unused := len(comparison.rows) - len(rows):
        rule = f"{keep}, and prefers {prefer}" if prefer else keep
        problems.append(
            Problem(Kind.NOTE, f"{unused} rows are not used here: the notebook keeps those with {rule}.")
        )
    problems += comparison.problems
    link = Markup('<a href="{}">llama.cpp #{}</a>').format(entry["url"], number)
    show_origin(
        (POSTED if is_posted else NOT_POSTED).format(link, **entry),
        f"Posted upstream in #{number} ({entry['hardware']})." if is_posted else YOUR_FILES,
        [path for setup in setups for path in (*setup.before, *setup.after)],
        title,
        problems,
        entry["commands"] if is_posted else [],
    )
    if not comparison.unpaired.empty:
        show(html.table(unpaired_table(comparison.unpaired)))
    return replace(comparison, rows=rows, measurements=paired, problems=problems)


def show_printed(comparison: Comparison, tool: str) -> None:
    """Each file's results from one tool, in that tool's own columns. Of launches, the first."""
    rows = select(comparison.measurements, tool=tool)
    rows = rows.sort_values("setup", kind="stable") if "setup" in rows else rows
    launch = rows.groupby(["pair", "side"]).cumcount()
    for source, own in rows[launch == 0].groupby("source", sort=False):
        is_first = ", the first launch" * bool(own["launch"].notna().any() and launch.any())
        title = f"{' and '.join(own['side'].unique()).capitalize()}: {source}{is_first}"
        sides = own["side"] if own["side"].nunique() > 1 else None
        show(html.table(printed_table(own.drop(columns="setup", errors="ignore").assign(side=sides), title)))


def completed(rows: pd.DataFrame, tools: Tools) -> pd.DataFrame:
    """With the usual columns of these tools."""
    rows = rows.assign(**{name: column(rows, name) for name in ("info_before_stddev", "info_after_stddev")})
    for tool, varied in tools.items():
        assumed = dict.fromkeys([*REQUIRED.get(tool, []), *varied], float("nan")) | ASSUMED.get(tool, {})
        for name, value in assumed.items():
            cells = column(rows, name).astype(object)
            is_gap = cells.isna() & ((rows["tool"] == tool) | isinstance(value, str))
            rows = rows.assign(**{name: cells.mask(is_gap, value).infer_objects()})
    return rows


def _preferred(rows: pd.DataFrame, prefer: str) -> pd.DataFrame:
    fits = rows.eval(prefer) if prefer else pd.Series(True, rows.index)
    has_any = fits.groupby([rows["tool"], column(rows, "setup")], dropna=False).transform("any")
    return rows[fits | ~has_any]


def _check(wanted: pd.DataFrame, needs: Tools, keep: str) -> None:
    if wanted.empty:
        raise InputError(f"This notebook needs rows with {keep}, with the same settings on both sides.")
    for tool, varied in needs.items():
        stated = wanted.loc[wanted["tool"] == tool, list(dict.fromkeys([*REQUIRED.get(tool, []), *varied]))]
        if lacking := list(stated.columns[stated.isna().any()]):
            raise InputError(
                f"This notebook needs {OUTPUTS[tool]} with {', '.join(lacking)} stated, and the same on both "
                "sides. The notebook 6_compare takes any two sides."
            )


def _setup_names(rows: pd.DataFrame, tools: Tools) -> pd.Series:
    """First the machine, which all tools share; then whatever else sets rows of one tool apart."""
    places = rows.filter(["setup", "name", "heading"])
    places = places.loc[:, places.groupby(rows["tool"]).nunique().max() > 1]
    machines = pd.Series(
        [", ".join(filter(None, map(format_cell, row))) for row in places.to_numpy()], rows.index
    )
    details = pd.concat(
        labels(own, ignore=[*tools[tool], "phase"]) for (tool, _), own in rows.groupby(["tool", machines])
    )
    return (machines + ", " + details[rows.index]).str.strip(", ")

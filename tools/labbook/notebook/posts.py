"""Load a pull request's posted results, or the reader's files in their place."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchdata import InputError
from benchdata.comparison import Comparison, compare
from benchdata.formats.defaults import with_defaults
from benchdata.formats.run_record import AFTER, BEFORE
from benchdata.problems import Kind, Problem
from benchdata.show import html
from benchdata.show.comparisons import unpaired_table
from benchdata.show.labels import labels
from benchdata.table import column, format_cell, select
from labbook.notebook.loading import Paths
from labbook.notebook.notes import YOUR_FILES, show, show_origin
from labbook.notebook.setups import (
    TOOL_OUTPUTS,
    HowToRead,
    SetupFiles,
    find_post,
    pair_paths,
    posted_setups,
    read_setups,
)
from labbook.parameters import as_compare_options, as_list
from labbook.posts import Post
from labbook.printed import printed_table

Tools = Mapping[str, Sequence[str]]  # each tool, with the settings that a notebook varies on purpose

ANY_TOOL: Tools = {
    "llama-bench": ["pp", "tg", "depth"],
    "batched-bench": ["pp", "tg", "B"],
    "test-backend-ops": ["op", "hsk", "hsv", "kv", "nb"],
    "timings": [],
}
# The settings that a tool's rows have to state, and those that a notebook may assume where they do not.
REQUIRED = {"batched-bench": ["pp", "tg", "B"], "test-backend-ops": ["hsk", "hsv", "nh", "kv", "nb"]}
ASSUMED: dict[str, dict[str, Any]] = {
    "batched-bench": {"pp_shared": 0, "tg_separate": 0},
    "test-backend-ops": {"op": "", "nr": 1, "sequences": 1, "type_k": "f16", "type_v": "f16"},
    "llama-bench": {"model": "", "device": "", "test": "", "pp": 0, "tg": 0, "depth": 0},
}
POSTED = Markup("{link}, by {author}. Results posted there by {posted_by} ({hardware}).")
NOT_POSTED = Markup(
    "The tables, figures and verdicts below are <strong>from your files</strong>. A figure for which they "
    "have no rows is left out. Wherever the text speaks of the post, it means {link}, and not your results."
)


def load_post(
    number: int | str | Path,
    before: Paths = "",
    after: Paths = "",
    *,
    needs: Tools | None = None,
    uses: Tools | None = None,
    keep: str = "speedup > 0",
    prefer: str = "",
    title: str = "",
    **options: Any,
) -> Comparison:
    """Compare a pull request's two sides, and show a note that says whose results they are.

    - number: one of our pull requests, such as 12627; or the folder of any post, from `labbook new --url`.
    - before, after: a path each, or lists with one for each set-up. Empty loads the posted results.
    - needs: the tools of which each side must hold one, each with the settings that the notebook varies,
      as in `{"batched-bench": ["B"]}`. Rows that differ in any other setting are different set-ups.
      By default, the output of any tool will do.
    - uses: more tools in that form, which are used if the files hold them.
    - keep: a pandas query for the rows that the notebook can use.
    - prefer: a pandas query. Where some of a tool's rows fit it, that tool's other rows are left out.
    - title: a name for this run, which becomes the title of its page.
    - options: those of `labbook.compare`, such as `threshold`, `where` and `unit`.

    The sides are called `before` and `after`, and the column `setup` names each row's set-up. The rows
    have the usual columns of all the named tools, even of one that the files lack. A hand-made table
    counts as output of the tool whose tests it names.
    """
    options = as_compare_options(options)
    post = find_post(number)
    tools = {**(needs or ANY_TOOL), **(uses or {})}
    is_posted = not as_list(before) and not as_list(after)
    setups = posted_setups(post) if is_posted else pair_paths(as_list(before), as_list(after))
    # A baseline by another name is a side within a file, and is called `before` once that is read.
    baseline = None if options["baseline"] in (BEFORE, AFTER, *options["names"]) else options.pop("baseline")
    reading = HowToRead(options["unit"], options["test"], baseline)
    measurements, problems = read_setups(setups, needs or ANY_TOOL, tools, reading)
    measurements = with_defaults(measurements, *tools.get("llama-bench", ()))
    comparison = compare(measurements, **options)

    rows = with_usual_columns(comparison.rows, tools).query(keep)
    _check_usable(rows, needs or {}, keep)
    if prefer:
        rows = _preferred_rows(rows, prefer)
    if unused := len(comparison.rows) - len(rows):
        rule = f"{keep}, and prefers {prefer}" if prefer else keep
        message = f"Left out {unused} of {len(comparison.rows)} rows: the notebook keeps those with {rule}."
        problems.append(Problem(Kind.NOTE, message))
    problems += comparison.problems

    setup_names = _setup_names(rows, tools).replace("", "posted" if is_posted else "your files")
    rows = rows.assign(setup=pd.Categorical(setup_names, setup_names.unique()))  # keeps the panels in order
    paired = comparison.measurements[comparison.measurements["pair"].isin(rows.index)]
    paired = paired.assign(setup=rows["setup"][paired["pair"]].array)

    _show_post_origin(post, is_posted, setups, title, problems)
    if not comparison.unpaired.empty:
        show(html.table(unpaired_table(comparison.unpaired, comparison.all_rows)))
    return replace(comparison, rows=rows, measurements=paired, problems=problems)


def show_printed(comparison: Comparison, tool: str) -> None:
    """Show each file's results in the columns that its tool prints. Of several launches, show the first.

    - comparison: as `load_post` or `load_comparison` returns it.
    - tool: `llama-bench`, `batched-bench`, `test-backend-ops` or `timings`.
    """
    rows = select(comparison.measurements, tool=tool)
    if "setup" in rows:
        rows = rows.sort_values("setup", kind="stable").drop(columns="setup")
    is_first_launch = rows.groupby(["pair", "side"]).cumcount() == 0
    for source, file_rows in rows[is_first_launch].groupby("source", sort=False):
        sides = file_rows["side"].unique()
        title = f"{' and '.join(sides).capitalize()}: {source}"
        if file_rows["launch"].notna().any() and not is_first_launch.all():
            title += ", the first launch"
        if len(sides) == 1:
            file_rows = file_rows.assign(side=None)  # the title names it
        show(html.table(printed_table(file_rows, title, narrow=True)))


def with_usual_columns(rows: pd.DataFrame, tools: Tools) -> pd.DataFrame:
    """Add the columns that these tools usually have, so that a cell can query them whatever the input."""
    rows = rows.copy()
    for name in ("info_before_stddev", "info_after_stddev"):
        rows[name] = column(rows, name)
    for tool, varied in tools.items():
        fillers = dict.fromkeys([*REQUIRED.get(tool, []), *varied], math.nan) | ASSUMED.get(tool, {})
        for name, filler in fillers.items():
            cells = column(rows, name).astype(object)
            is_gap = cells.isna()
            if not isinstance(filler, str):  # a text fills other tools' rows too, so that `.str` works
                is_gap &= rows["tool"] == tool
            rows[name] = cells.mask(is_gap, filler).infer_objects()
    return rows


def _check_usable(rows: pd.DataFrame, needs: Tools, keep: str) -> None:
    """Raise InputError if there are no rows, or if some lack a setting that the notebook needs."""
    if rows.empty:
        raise InputError(f"This notebook needs rows with {keep}, with the same settings on both sides.")
    for tool, varied in needs.items():
        tool_rows = rows[rows["tool"] == tool]
        settings = dict.fromkeys([*REQUIRED.get(tool, []), *varied])
        if missing := [name for name in settings if tool_rows[name].hasnans]:
            raise InputError(
                f"This notebook needs {TOOL_OUTPUTS[tool]} with {', '.join(missing)} stated, and the same on "
                "both sides. The notebook 6_compare takes any two sides."
            )


def _preferred_rows(rows: pd.DataFrame, query: str) -> pd.DataFrame:
    """For each tool and set-up, keep the rows that fit the query, or all rows if none does."""
    fits = rows.eval(query)
    any_fits = fits.groupby([rows["tool"], column(rows, "setup")], dropna=False).transform("any")
    return rows[fits | ~any_fits]


def _setup_names(rows: pd.DataFrame, tools: Tools) -> pd.Series:
    """Name each row's set-up: first by its machine, then by whatever else sets rows of one tool apart."""
    places = rows.filter(["setup", "name", "heading"])
    varies_within_a_tool = places.groupby(rows["tool"]).nunique().max() > 1
    places = places.loc[:, varies_within_a_tool]
    joined = [", ".join(filter(None, map(format_cell, cells))) for cells in places.to_numpy()]
    machines = pd.Series(joined, rows.index)

    groups = rows.groupby(["tool", machines])
    details = pd.concat(labels(group, ignore=[*tools[tool], "phase"]) for (tool, _), group in groups)
    return (machines + ", " + details[rows.index]).str.strip(", ")


def _show_post_origin(
    post: Post, is_posted: bool, setups: list[SetupFiles], title: str, problems: list[Problem]
) -> None:
    link_text = post.url if post.name == post.url else f"llama.cpp {post.name}"
    link = Markup('<a href="{}">{}</a>').format(post.url, link_text)
    paths = [path for setup in setups for path in (*setup.before, *setup.after)]
    if is_posted:
        poster = post.posted_by or post.author
        sentence = POSTED.format(link=link, author=post.author, posted_by=poster, hardware=post.hardware)
        origin = f"Posted upstream in {post.name} ({post.hardware})."
        show_origin(sentence, origin, paths, title, problems, post.commands)
    else:
        show_origin(NOT_POSTED.format(link=link), YOUR_FILES, paths, title, problems)

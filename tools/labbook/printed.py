"""Measurements in the columns that their tool prints."""

from collections.abc import Callable

import pandas as pd

from benchdata.show.labels import describe_shared, differing, with_test_names
from benchdata.show.table import Table, format_value
from benchdata.table import TESTS_OF, as_tools_rows, column, drop_empty_columns, format_cell

BATCHED_COLUMNS = {  # header: column, decimals
    "PP": ("pp", 0),
    "TG": ("tg", 0),
    "B": ("B", 0),
    "N_KV": ("info_n_kv", 0),
    "T_PP s": ("info_t_pp", 3),
    "S_PP t/s": ("prompt", 2),
    "T_TG s": ("info_t_tg", 3),
    "S_TG t/s": ("generation", 2),
    "T s": ("info_t", 3),
    "S t/s": ("info_s", 2),
}
BENCH_DETAILS = ["size", "params", "backend", "ngl", "threads", "fa"]
BENCH_COLUMNS = {"model", *BENCH_DETAILS, "test"}


def printed_tables(measurements: pd.DataFrame) -> list[Table]:
    """Make a table for each file and tool."""
    groups = measurements.groupby(
        ["source", "tool", column(measurements, TESTS_OF)], sort=False, dropna=False
    )
    return [printed_table(rows, f"{source}: {tool}") for (source, tool, _), rows in groups]


def printed_table(rows: pd.DataFrame, title: str, narrow: bool = False) -> Table:
    """Show measurements of one tool, with the settings that have no column in a note.

    With `narrow`, llama-bench's details go there too, if they are the same in all rows.
    """
    rows = with_test_names(drop_empty_columns(rows))
    settings = [name for name in differing(rows) if name != "phase"]
    tool = as_tools_rows(rows)["tool"].iloc[0]
    layout = LAYOUTS[tool] if tool in LAYOUTS and _fits_own_columns(rows, tool) else _plain
    cells = layout(rows, settings)
    if narrow:
        cells = cells.drop(columns=[name for name in BENCH_DETAILS if name not in settings], errors="ignore")
    shown = {str(name).lower() for name in cells} | {"phase", "name"}  # the title has the file's name
    shared = describe_shared(rows[[name for name in rows if name.lower() not in shown]])
    return Table(title, cells, [f"All rows: {shared}."] if shared else [])


def _fits_own_columns(rows: pd.DataFrame, tool: str) -> bool:
    """A tool's own columns have no room for another unit or result. Only llama-bench's take several sides."""
    if set(rows["unit"]) not in ({"t/s"}, {"us/run"}):
        return False
    if tool == "llama-bench":
        return not rows.duplicated(["source", "line", "side"]).any()
    return rows["side"].nunique() < 2 and not rows.duplicated(["source", "line", "side", "phase"]).any()


def _batched(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    rates = {phase: rows["value"].where(rows["phase"] == phase) for phase in ("prompt", "generation")}
    lines = rows.assign(**rates).groupby(["source", "line"], sort=False, dropna=False).first()
    cells = lines[[name for name in settings if name not in ("pp", "tg", "B")]].copy()
    for header, (name, decimals) in BATCHED_COLUMNS.items():
        if name in lines:
            cells[header] = lines[name].map(f"{{:.{decimals}f}}".format, na_action="ignore")
    return cells


def _bench(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    deviations = rows["stddev"].fillna(rows.get("info_printed_stddev", float("nan")))
    rates = rows["value"].map(format_value) + [f" ± {d:.2f}" if pd.notna(d) else "" for d in deviations]
    headers = (rows["side"].map(format_cell) + " t/s").str.strip()
    columns = {header: rates.where(headers == header) for header in headers.unique()}
    lines = rows.assign(**columns).groupby(["source", "line"], sort=False, dropna=False).first()
    names = [name for name in rows if name in BENCH_COLUMNS or name in settings]
    cells = lines[[*names, *columns]].copy()
    if "info_speedup" in lines:
        cells["speedup"] = [f"{s:.3f}" if isinstance(s, int | float) else s for s in lines["info_speedup"]]
    return cells


def _ops(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    cells = rows[settings].assign(runs=rows.get("info_runs"), **{"us/run": rows["value"].map(format_value)})
    details = rows.reindex(columns=["info_flop", "info_flops", "info_kib", "info_gib_s"])
    cells[["work per run", "rate"]] = [_work_and_rate(*row) for row in details.to_numpy()]
    return cells


def _work_and_rate(flop: float, flops: float, kib: float, gib_s: float) -> tuple[str, str]:
    """test-backend-ops states an operation's arithmetic, or else its memory traffic."""
    if pd.notna(flop):
        return _with_prefix(flop, "FLOP"), _with_prefix(flops, "FLOPS")
    if pd.notna(kib):
        return f"{format_cell(kib)} kB", f"{gib_s:.2f} GB/s"
    return "", ""


def _with_prefix(value: float, unit: str) -> str:
    for prefix, size in [("T", 1e12), ("G", 1e9), ("M", 1e6)]:
        if value >= size:
            return f"{value / size:.2f} {prefix}{unit}"
    return f"{value / 1e3:.2f} k{unit}"


def _timings(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    details = rows.reindex(columns=["info_ms", "info_tokens", "info_ms_per_token"])
    return rows[[*settings, "phase"]].assign(
        **{
            "time ms": details["info_ms"].map("{:.2f}".format, na_action="ignore"),
            "tokens": details["info_tokens"],
            "ms per token": details["info_ms_per_token"].map("{:.2f}".format, na_action="ignore"),
            "t/s": rows["value"].map(format_value),
        }
    )


def _plain(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    names = [name for name in ("side", "phase") if name in rows and rows[name].nunique() > 1]
    spreads = [f" ± {format_value(stddev)}" if pd.notna(stddev) else "" for stddev in rows["stddev"]]
    values = rows["value"].map(format_value) + spreads
    return rows[[*settings, *names]].assign(value=values, unit=rows["unit"])


LAYOUTS: dict[str, Callable[[pd.DataFrame, list[str]], pd.DataFrame]] = {
    "batched-bench": _batched,
    "llama-bench": _bench,
    "test-backend-ops": _ops,
    "timings": _timings,
}

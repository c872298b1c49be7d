"""What a column that llama-bench left out stands for. Some defaults changed between builds."""

import pandas as pd

from benchdata.settings import FIRST_BUILD, SETTINGS, defaults_of
from benchdata.table import column, is_setting

CHANGED = [name for name, setting in SETTINGS.items() if setting.other_default]
OLD_LOAD_SETTINGS = ["mmap", "dio"]  # `lm` has replaced them


def with_defaults(rows: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Fill llama-bench's gaps in the settings that another of its rows states, and in `also`.

    A known build has its own defaults. For any other, the first that another row states counts.
    """
    is_bench, builds, filled = rows["tool"] == "llama-bench", known_builds(rows), {}
    for name in filter(defaults_of, [*rows, *also]):
        cells = column(rows, name).astype(object)
        is_gap = is_bench & cells.isna() & ~_states_otherwise(rows, name)
        if is_gap.any() and (name in also or cells[is_bench].notna().any()):
            stated = set(cells[is_bench])
            guess = min(defaults_of(name), key=lambda value: value not in stated)
            cells = cells.mask(is_gap, guess if name == "lm" else _defaults(name, builds))
            if name != "ngl":  # pasted tables often lack it, whatever it was
                cells = cells.mask(is_gap & builds.isna(), guess)
            filled[name] = cells.infer_objects()
    return rows.assign(**filled)


def with_one_load_mode(rows: pd.DataFrame) -> pd.DataFrame:
    """Where older builds stand beside newer ones, put their `mmap` and `dio` in terms of `lm`."""
    if column(rows, "lm").isna().all() or rows.filter(OLD_LOAD_SETTINGS).isna().all(axis=None):
        return rows
    old = _load_mode(column(rows, "mmap"), column(rows, "dio"))
    modes = rows["lm"].astype(object).fillna(old).infer_objects()
    return rows.drop(columns=OLD_LOAD_SETTINGS, errors="ignore").assign(lm=modes)


def changed_defaults(rows: pd.DataFrame) -> list[str]:
    """List the settings whose default is not the same in all of these builds."""
    builds = known_builds(rows)
    return [name for name in CHANGED if _defaults(name, builds).nunique() > 1]


def followed_defaults(rows: pd.DataFrame, builds: pd.Series) -> list[str]:
    """List the settings that vary only because each of these builds was left to its own default."""
    varying = [name for name in rows.filter(CHANGED) if rows[name].nunique() > 1]
    followed = [name for name in varying if (rows[name] == _defaults(name, builds)).all()]
    modes = column(rows, "lm")
    is_default = modes.isin(defaults_of("lm")) | (
        modes == _load_mode(_defaults("mmap", builds), _defaults("dio", builds))
    )
    if is_default.all() and (modes.groupby(builds).nunique() == 1).all():
        followed.append("lm")
    return followed


def known_builds(rows: pd.DataFrame) -> pd.Series:
    """Return llama-bench's build numbers, without those of forks and packagers, who count their own."""
    builds = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    is_fork = rows[[name for name in rows if is_setting(name) and name not in SETTINGS]].notna().any(axis=1)
    return builds.where((rows["tool"] == "llama-bench") & (builds >= FIRST_BUILD) & ~is_fork)


def _load_mode(mmap: pd.Series, dio: pd.Series) -> pd.Series:
    return mmap.map({0: "none", 1: "mmap"}).astype(object).mask(dio == 1, "dio")


def _states_otherwise(rows: pd.DataFrame, name: str) -> pd.Series:
    """A build has either `lm`, or the two settings that it replaced."""
    others = OLD_LOAD_SETTINGS if name == "lm" else ["lm"] if name in OLD_LOAD_SETTINGS else []
    return rows.filter(others).notna().any(axis="columns")


def _defaults(name: str, builds: pd.Series) -> pd.Series:
    first, last, other = SETTINGS[name].other_default or (0, 0, None)
    usual = pd.Series(defaults_of(name)[0], builds.index, dtype=object)
    return usual.mask(builds.between(first, last), other).where(builds.notna())

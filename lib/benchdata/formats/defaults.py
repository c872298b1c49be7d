"""What a column that llama-bench left out stands for. Some defaults changed between builds."""

import pandas as pd

from benchdata.settings import FIRST_BUILD, SETTINGS, defaults_of
from benchdata.table import column, is_setting

CHANGED_BETWEEN_BUILDS = [name for name, setting in SETTINGS.items() if setting.other_default]
OLD_LOAD_SETTINGS = ["mmap", "dio"]  # `lm` has replaced them
UNTITLED = r"^column \d+$"


def with_defaults(rows: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Fill llama-bench's gaps in the settings that another of its rows states, and in `also`.

    A known build has its own defaults. For any other, the first that another row states counts.
    """
    lacks_header = rows.filter(regex=UNTITLED).notna().any(axis="columns")  # any setting may be among those
    is_bench = rows["tool"] == "llama-bench"
    builds = known_builds(rows)
    filled = {}
    for name in filter(defaults_of, [*rows, *also]):
        cells = column(rows, name).astype(object)
        is_gap = is_bench & ~lacks_header & cells.isna() & ~_states_otherwise(rows, name)
        is_wanted = name in also or cells[is_bench].notna().any()
        if not is_gap.any() or not is_wanted:
            continue
        stated = set(cells[is_bench])
        guess = next((value for value in defaults_of(name) if value in stated), defaults_of(name)[0])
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
    return [name for name in CHANGED_BETWEEN_BUILDS if _defaults(name, builds).nunique() > 1]


def followed_defaults(rows: pd.DataFrame, builds: pd.Series) -> list[str]:
    """List the settings that vary only because each of these builds was left to its own default."""
    varying = [name for name in rows.filter(CHANGED_BETWEEN_BUILDS) if rows[name].nunique() > 1]
    followed = [name for name in varying if (rows[name] == _defaults(name, builds)).all()]
    modes = column(rows, "lm")
    old_default = _load_mode(_defaults("mmap", builds), _defaults("dio", builds))
    is_default = modes.isin(defaults_of("lm")) | (modes == old_default)
    if is_default.all() and (modes.groupby(builds).nunique() == 1).all():
        followed.append("lm")
    return followed


def known_builds(rows: pd.DataFrame) -> pd.Series:
    """Return llama-bench's build numbers, without those of forks and packagers, who count their own."""
    builds = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    unknown_settings = [name for name in rows if is_setting(name) and name not in SETTINGS]
    is_fork = rows[unknown_settings].notna().any(axis="columns")
    return builds.where((rows["tool"] == "llama-bench") & (builds >= FIRST_BUILD) & ~is_fork)


def _load_mode(mmap: pd.Series, dio: pd.Series) -> pd.Series:
    return mmap.map({0: "none", 1: "mmap"}).astype(object).mask(dio == 1, "dio")


def _states_otherwise(rows: pd.DataFrame, name: str) -> pd.Series:
    """Mark the rows that need no `name`: a build has either `lm`, or the two settings that it replaced."""
    alternatives = {"lm": OLD_LOAD_SETTINGS, "mmap": ["lm"], "dio": ["lm"]}
    return rows.filter(alternatives.get(name, [])).notna().any(axis="columns")


def _defaults(name: str, builds: pd.Series) -> pd.Series:
    """Return a setting's default in each of these builds, and a gap for an unknown build."""
    first, last, other = SETTINGS[name].other_default or (0, 0, None)
    usual = pd.Series(defaults_of(name)[0], builds.index, dtype=object)
    return usual.mask(builds.between(first, last), other).where(builds.notna())

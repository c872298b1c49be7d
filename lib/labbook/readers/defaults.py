"""What a column that llama-bench left out stands for. Some defaults changed between builds."""

import math
from typing import Any

import pandas as pd

from labbook.measurements import PLACES, column, is_setting

DEFAULTS: dict[str, tuple[Any, ...]] = {
    **{"fa": (0, -1), "n_batch": (2048,), "n_ubatch": (512,), "type_k": ("f16",), "type_v": ("f16",)},
    **{"sm": ("layer",), "ot": ("none",), "cpu_mask": ("0x0",), "poll": (50,), "defrag_thold": (-1,)},
    **dict.fromkeys(["mmap", "rpk"], (1,)),
    **dict.fromkeys(["dev", "lm", "lazy_mode"], ("auto",)),
    **dict.fromkeys(["nkvo", "embd", "main_gpu", "ts", "dio", "cpu_strict", "nopo", "n_cpu_moe"], (0,)),
    **dict.fromkeys(["noh", "fitt", "fitc"], (0,)),
    "ngl": (99, -1),
}
FIRST_BUILD = 1000  # a lower number is a packager's or a shallow clone's
# The first and last build in which a setting had another default than its first above.
OTHER_DEFAULTS = {
    "n_batch": (FIRST_BUILD, 2412, 512),
    "mmap": (7755, 8246, 0),
    "dio": (7718, 7754, 1),
    "fa": (9437, math.inf, -1),
    "ngl": (9437, math.inf, -1),
}
# Any other setting is a fork's.
UPSTREAM = {*DEFAULTS, *PLACES, "file", "size", "params", "threads", "mmq", "f16_kv", "pp", "tg", "depth"}
UPSTREAM |= {"folder", "label", "path"}


def with_defaults(rows: pd.DataFrame, *also: str) -> pd.DataFrame:
    """Fill llama-bench's gaps in the settings that another of its rows states, and in `also`.

    A known build has its own defaults. For any other, the first that another row states counts.
    """
    is_bench, builds, filled = rows["tool"] == "llama-bench", known_builds(rows), {}
    for name in (name for name in [*rows, *also] if name in DEFAULTS):
        cells = column(rows, name).astype(object)
        is_gap = is_bench & cells.isna()
        if is_gap.any() and (name in also or cells[is_bench].notna().any()):
            cells = cells.mask(is_gap, _defaults(name, builds))
            if name != "ngl":  # pasted tables often lack it, whatever it was
                guess = min(DEFAULTS[name], key=lambda value: value not in set(cells[is_bench]))
                cells = cells.mask(is_gap & builds.isna(), guess)
            filled[name] = cells.infer_objects()
    return rows.assign(**filled)


def changed_defaults(rows: pd.DataFrame) -> list[str]:
    """The settings whose default is not the same in all of these builds."""
    builds = known_builds(rows)
    return [name for name in OTHER_DEFAULTS if _defaults(name, builds).nunique() > 1]


def followed_defaults(rows: pd.DataFrame, builds: pd.Series) -> list[str]:
    """The settings that vary only because each of these builds was left to its own default."""
    varying = (name for name in OTHER_DEFAULTS if column(rows, name).nunique() > 1)
    return [name for name in varying if (rows[name] == _defaults(name, builds)).all()]


def known_builds(rows: pd.DataFrame) -> pd.Series:
    """llama-bench's build numbers, without those of forks and packagers, who count their own."""
    builds = pd.to_numeric(column(rows, "info_build_number"), errors="coerce")
    is_fork = rows[[name for name in rows if is_setting(name) and name not in UPSTREAM]].notna().any(axis=1)
    return builds.where((rows["tool"] == "llama-bench") & (builds >= FIRST_BUILD) & ~is_fork)


def _defaults(name: str, builds: pd.Series) -> pd.Series:
    first, last, other = OTHER_DEFAULTS.get(name, (0, 0, None))
    usual = pd.Series(DEFAULTS[name][0], builds.index, dtype=object)
    return usual.mask(builds.between(first, last), other).where(builds.notna())

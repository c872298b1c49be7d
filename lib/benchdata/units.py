"""The units that a result may have. Each knows its spellings, and whether more is better."""

import re
from dataclasses import dataclass
from functools import lru_cache

from benchdata.errors import InputError


@dataclass(frozen=True)
class Unit:
    """`spellings` is a regular expression. Units of one `quantity` convert by their `size`."""

    spellings: str
    more_is_better: bool
    quantity: str
    size: float = 1


PER = r"(?: ?/ ?|[ _]per[ _])"
PER_SECOND = rf"(?:{PER}|_)s(?:ec(?:ond)?)?"
TOKENS_PER_SECOND = rf"t[/_]s|tps|(?:tk|tok(?:en)?)s?{PER_SECOND}"
DURATIONS = {  # spellings, and size in seconds
    "ns": ("ns|nanoseconds?", 1e-9),
    "us": ("[uµμ]s(?:ec)?|microseconds?", 1e-6),
    "ms": ("ms(?:ecs?)?|milliseconds?", 1e-3),
    "s": ("s|secs?|seconds", 1),
}
DURATIONS_PER = {
    "/token": rf"{PER}t(?:ok(?:en)?)?",
    "/run": rf"{PER}(?:run|op|call|step|it(?:er(?:ation)?)?|req(?:uest)?)",
    "": "",
}

UNITS = {
    "t/s": Unit(TOKENS_PER_SECOND, True, "tokens per second"),
    "req/s": Unit(rf"req(?:uest)?s?{PER_SECOND}", True, "requests per second"),
    "it/s": Unit(rf"it(?:er(?:ation)?s?)?{PER_SECOND}", True, "iterations per second"),
    "GB/s": Unit("gi?b/s", True, "bytes per second"),
    "FLOPS": Unit("flops", True, "arithmetic"),
    "kFLOPS": Unit("kflops", True, "arithmetic", 1e3),
    "MFLOPS": Unit("mflops", True, "arithmetic", 1e6),
    "GFLOPS": Unit("gflops", True, "arithmetic", 1e9),
    "TFLOPS": Unit("tflops", True, "arithmetic", 1e12),
    **{
        name + per: Unit(f"(?:{spellings}){per_spellings}", False, f"time{per}", size)
        for per, per_spellings in DURATIONS_PER.items()
        for name, (spellings, size) in DURATIONS.items()
    },
}
ANY_UNIT = "|".join(f"(?:{unit.spellings})" for unit in UNITS.values())
EXAMPLES = "t/s, ms, us, s, ms/token, us/run, req/s, GB/s or TFLOPS"


@lru_cache(maxsize=256)
def unit_name(spelling: str) -> str | None:
    """Return our name for a unit, such as `ms` for `milliseconds`; None where we do not know it."""
    for name, unit in UNITS.items():
        if re.fullmatch(unit.spellings, spelling.strip(), re.IGNORECASE):
            return name
    return None


def known_unit(spelling: str) -> str:
    """Return our name for a unit, or refuse it: nothing would say whether more of it is better."""
    if name := unit_name(str(spelling)):
        return name
    raise InputError(
        f"The unit {spelling!r} is not known, so nothing says whether more is better. "
        f"Use one such as {EXAMPLES}."
    )


def is_time(unit: str) -> bool:
    """Tell whether less of this unit is better."""
    return not UNITS[known_unit(unit)].more_is_better

"""Convert and check a notebook's parameters. Plain `papermill -p` passes many of them as text."""

import math
import os
from pathlib import Path
from typing import Any

from labbook.errors import InputError


def as_flag(name: str, given: Any) -> bool:
    word = str(given).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InputError(f"{name} must be true or false, not {given!r}.")
    return word in ("true", "yes", "on", "1")


def as_number(name: str, given: Any) -> float:
    try:
        number = float(str(given).removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise InputError(f"{name} must be a number of 0 or more, not {given!r}.")
    return int(number) if number.is_integer() else number


def as_list(given: Any) -> list[str]:
    """A list, a single item, or text such as `a.txt,b.txt` or `["a.txt", "b.txt"]`."""
    if isinstance(given, list | tuple):
        return [str(item) for item in given]
    words = "" if given is None else str(given).strip()
    if words and os.path.exists(Path(words)):  # noqa: PTH110 (pathlib's raises on a long name)
        return [words]
    items = words.removeprefix("[").removesuffix("]").split(",")
    return [item.strip().strip("'\"") for item in items if item.strip()]

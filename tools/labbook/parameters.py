"""Convert and check a notebook's parameters. Plain `papermill -p` passes many of them as text."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from benchdata import InputError, compare

# The keywords of `compare`, with their defaults. Commands, notebooks and `%%compare` all take these.
COMPARE_OPTIONS: Mapping[str, Any] = compare.__kwdefaults__ or {}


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


def as_counts(name: str, given: Any) -> list[int]:
    """One or more whole numbers, without repeats."""
    words = as_list(given)
    if not words or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise InputError(f"{name} must be whole numbers of 1 or more, such as 2,4,8, not {given!r}.")
    return list(dict.fromkeys(map(int, words)))


def as_compare_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Convert parameters to all keywords of `compare`. One that is missing or empty has its default."""
    if unknown := [name for name in given if name not in COMPARE_OPTIONS]:
        raise InputError(f"There is no option {unknown[0]!r}. Choose from {', '.join(COMPARE_OPTIONS)}.")
    stated = {name: value for name, value in given.items() if value is not None and value != ""}
    return {name: _as_option(name, value) for name, value in {**COMPARE_OPTIONS, **stated}.items()}


def _as_option(name: str, given: Any) -> Any:
    match name:
        case "threshold":
            return float(as_number(name, given))
        case "as_launches":
            return as_flag(name, given)
        case "names":
            return as_list(given)
        case "where":
            return _as_conditions(given)
    return None if given is None else str(given)


def _as_conditions(given: Any) -> str | list[str]:
    """Unlike in other lists, a comma may belong to a condition, as in `fa=0,1`."""
    if not isinstance(given, str):
        return as_list(given)
    quoted = re.findall(r"""["']([^"']+)["']""", given) if given.lstrip().startswith("[") else []
    return quoted or re.sub(r"^\[(.*)\]$", r"\1", given.strip())


def coerce_like(default: Any, name: str, given: Any) -> Any:
    """`given` with the type of the default: a flag, a number, a list of either, or text."""
    match default:
        case bool():
            return as_flag(name, given)
        case int() | float():
            return as_number(name, given)
        case [bool(), *_]:
            return list(dict.fromkeys(as_flag(name, word) for word in as_list(given) or [""]))
        case [int(), *_]:
            return as_counts(name, given)
    return given


def assignments(settings: list[str]) -> dict[str, str]:
    """The `KEY=VALUE` options of a command."""
    values = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"-p needs KEY=VALUE, not {setting!r}.")
        if name in values:
            raise InputError(f"-p {name} is given twice. Write a list as {name}=first,second.")
        values[name] = value
    return values


def as_list(given: Any) -> list[str]:
    """A list, a single item, or text such as `a.txt,b.txt` or `["a.txt", "b.txt"]`."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(item) for item in given]
    words = "" if given is None else str(given).strip()
    if words and os.path.exists(Path(words)):  # noqa: PTH110 (pathlib's raises on a long name)
        return [words]
    items = words.removeprefix("[").removesuffix("]").split(",")
    return [item.strip().strip("'\"") for item in items if item.strip()]

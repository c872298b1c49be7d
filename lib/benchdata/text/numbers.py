"""Numbers as tools print them and as people retype them."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from typing import Any

from benchdata.units import ANY_UNIT, TOKENS_PER_SECOND, unit_name

NUMBER = r"-?(?:\d[\d.,]{0,30}+(?:e[-+]?\d{1,3}+)?|inf|nan(?:\(ind\))?)"  # `1,402.5`, `1e-3` or `-nan(ind)`
# `±`, `+/-`, `Â±` or `?`. Whatever short run of signs stands between two numbers was a ± before some
# console mangled it. Dashes, arrows and × are what they seem.
PLUS_MINUS = r"\s*+(?:\+/?-|\?++|[^\x00-\x7f–—×µμ←-⇿➔-➿]{1,6})\s*+"
ARROW = re.compile(r"(?<=[\ds]) ?(?:[-=]>|[→⇒➔-➿]) ?(?=\d)")  # in `10.0 -> 12.5` or `10 ms → 8 ms`
BRACKETS = r"[(\[][^()\[\]]{1,200}+[)\]]"
REMARK = rf"(?:\s*+(?:{BRACKETS}|[-+][\d.,]++ ?%|[^\w\s.,%×+-]++))*+"  # `107.1 (warm)`, `107.1 +2%`
# `74.95`, `74.95 ± 0.12 t/s`, `~4.5k` or `12 ms (warm)`
NUMBER_CELL = re.compile(
    rf"(?:[~≈] ?)?(?P<mean>{NUMBER})(?P<kilo>k\b)?(?:{PLUS_MINUS}(?P<deviation>{NUMBER}))?"
    rf"(?:\s*+(?P<rate_unit>{TOKENS_PER_SECOND})\b[^\d()]*+"  # any words may follow that unit
    rf"|\s*+(?P<other_unit>(?:{ANY_UNIT})\b|[a-zµ/]{{1,8}}))?{REMARK}",
    re.IGNORECASE,
)
UNIT_IN_BRACKETS = re.compile(rf"\(({ANY_UNIT})\)$")  # `12 (ms)` has no remark
SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[\s'\u2019_]\d{3})++(?!\d)")  # `1 402` or `1'402`
# A remark that is a result of its own: `132 (104 with FA)`, `50.2 (was 61.3)`, `18.3 (OOM at 8k)`.
SECOND_RESULT = re.compile(
    r"[(\[](?:(?:was|now|from|vs\.?|before|after|master|PR):? \d"
    rf"|[\d.]+ ?(?:with|w/|{TOKENS_PER_SECOND})|[^()]*\b(?:OOM|crash))",
    re.IGNORECASE,
)
TYPED_CHANGE = re.compile(r"([-+]?\d++(?:\.\d++)?) ?([%x×])")  # `+25%` or `1.25x`
EMPTY = re.compile(r"\W*|x|n/?a|none|null|skip\D*", re.IGNORECASE)  # `-`, `n/a` or `skipped`
# `OOM`, `out of VRAM`, `crashed` or `timeout`
FAILED = re.compile(
    r"\W*(?:(?:cuda )?oom|out of v?(?:memory|ram)|fail|crash|error|segfault|time ?out)\D*", re.IGNORECASE
)


class Unreadable(ValueError):
    """A line looks like a result and cannot be read."""


@dataclass(frozen=True)
class NumberCell:
    """The parts of a cell such as `74.95 ± 0.12 t/s`. `last_digit` is what its last digit counts: 0.01."""

    value: float
    last_digit: float
    deviation: float | None = None
    unit: str | None = None


def starts_with_number(cell: str) -> bool:
    """Tell whether a cell is a number, with or without spread and unit, or the start of `10.0 → 12.5`."""
    return bool(NUMBER_CELL.fullmatch(ARROW.split(cell)[0]))


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number, and not a commit such as 1234567 or 12e4567."""
    return starts_with_number(cell) and not re.fullmatch(r"[0-9a-f]{7,}", cell)


def with_points(cells: list[str], table_mark: str | None = None) -> list[str]:
    """Rewrite the numbers of one row with decimal points and without thousands separators.

    `1,402` alone could be either. The row's other numbers settle it, or else its table's decimal mark.
    """
    unspaced = [SPACED_THOUSANDS.sub(lambda match: re.sub(r"\D", "", match[0]), cell) for cell in cells]
    mark = _decimal_mark(unspaced) or table_mark
    rewritten = []
    for cell, digits in zip(cells, unspaced, strict=True):
        if starts_with_number(digits):
            cell = re.sub(r"\d+([.,]\d+)+", lambda match: _with_point(match[0], mark), digits)
        rewritten.append(cell)
    return rewritten


def table_decimal_mark(rows: list[list[str]]) -> str | None:
    """Return a table's decimal mark. Among whole numbers, a typed change may show what a comma means."""
    if mark := _decimal_mark([cell for cells in rows for cell in cells]):
        return mark
    return "." if any(map(_comma_groups_thousands, rows)) else None


def _decimal_mark(cells: list[str]) -> str | None:
    """Return the point or the comma, where the numbers and percentages among these cells agree on it."""
    bare_cells = [re.sub(BRACKETS, "", cell).strip("+% ") for cell in cells]
    numbers = " ".join(filter(starts_with_number, bare_cells))
    marks = set(re.findall(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])", numbers))  # three digits prove nothing
    return marks.pop() if len(marks) == 1 else None


def _comma_groups_thousands(cells: list[str]) -> bool:
    """Tell whether a row is like `880 | 1,100 | +25%`, which adds up only if 1,100 is eleven hundred."""
    whole = [cell for cell in cells if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})?", cell)]
    pairs = [pair for pair in permutations(whole, 2) if "".join(pair).count(",") == 1]
    ratios = [int(new.replace(",", "")) / int(old.replace(",", "")) for old, new in pairs]
    for change in filter(None, map(TYPED_CHANGE.fullmatch, cells)):
        speedup = 1 + float(change[1]) / 100 if change[2] == "%" else float(change[1])
        if any(math.isclose(ratio, speedup, rel_tol=0.02) for ratio in ratios):
            return True
    return False


def _with_point(digits: str, usual_mark: str | None) -> str:
    """Rewrite `1.402,5` as `1402.5`. Only a number like `1,402` needs the row's usual decimal mark."""
    last = re.findall("[.,]", digits)[-1]
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        mark = usual_mark
    elif digits.count(last) == 1:
        mark = last
    else:  # 1,402,000: a mark that repeats separates thousands
        mark = "." if last == "," else ","
    if mark is None:
        return digits
    whole, _, fraction = digits.partition(mark)
    if not re.fullmatch(r"\d+|\d{1,3}([.,]\d{3})+", whole):
        return digits
    return re.sub("[.,]", "", whole) + ("." + fraction if fraction else "")


def number(cell: Any) -> float:
    """Return a cell's number, which may be inf or nan."""
    text = str(cell).strip().removesuffix("(ind)")
    if "," in text and re.fullmatch(r"\d{1,3},\d{3}", text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise Unreadable(f"{text} could be {readings}; write it with a decimal point")
    try:
        value = float(text.replace("_", "?"))
    except ValueError:
        raise Unreadable(f"{text[:40]!r} is not a number" if text else "a number is missing") from None
    if -math.inf < value < 0:
        raise Unreadable(f"{text} is negative")
    return value


def is_measured(value: float) -> bool:
    """Tell whether a value is a measurement. The tools print zero, inf or nan where they have none."""
    return 1e-30 < value < 1e30


def positive(cell: Any) -> float:
    """Return the number of a cell that has to hold a measurement."""
    if not is_measured(value := number(cell)):
        raise Unreadable("the row holds no number above zero")
    return value


def count(cell: Any) -> int:
    """Return a cell's whole number. Tokens are counted as llama.cpp's users do, where 8k is 8192."""
    if whole := re.fullmatch(r"(\d{1,3}(?:,\d{3})++|\d++)(k?)", str(cell), re.IGNORECASE):
        value = number(whole[1].replace(",", "")) * (1024 if whole[2] else 1)
    else:
        value = number(cell)
    if not value.is_integer() or value >= 2**53:
        raise Unreadable(f"{cell} is not a count")
    return int(value)


def read_number_cell(cell: str) -> NumberCell:
    """Take a cell such as `74.95 ± 0.12 t/s` apart, or raise Unreadable with the cause."""
    match = _match_cell(cell)
    if not match:
        number(cell)  # it may know a more exact cause
        raise Unreadable(f"{cell[:40]!r} is not a number")
    if SECOND_RESULT.search(cell):
        raise Unreadable(f"{cell[:40]!r} holds a second result; give that a row or a column of its own")
    unit = _unit_of(match)
    if match["other_unit"] and not unit:
        raise Unreadable(f"the unit of {cell[:40]!r} is not that of a speed or a time")
    value = number(match["mean"])
    last_digit = 10.0 ** int(Decimal(match["mean"]).as_tuple().exponent) if math.isfinite(value) else 0
    deviation = number(match["deviation"]) if match["deviation"] else None
    scale = 1000 if match["kilo"] else 1
    return NumberCell(value * scale, last_digit * scale, deviation, unit)


def written_unit(cell: str) -> str | None:
    """Return the known unit that a cell writes behind its number."""
    match = _match_cell(ARROW.split(cell)[-1])
    return _unit_of(match) if match else None


def first_number(cell: str) -> float:
    """Return the number with which a cell starts, or nan."""
    start = re.match(r"\d++(?:\.\d++)?", cell)
    return float(start[0]) if start else math.nan


def _unit_of(match: re.Match[str]) -> str | None:
    return unit_name(match["rate_unit"] or match["other_unit"] or "")


def _match_cell(cell: str) -> re.Match[str] | None:
    return NUMBER_CELL.fullmatch(UNIT_IN_BRACKETS.sub(r"\1", cell))

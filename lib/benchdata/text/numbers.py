"""Numbers as tools print them and as people retype them."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from typing import Any

from benchdata.units import ANY_UNIT, TOKENS_PER_SECOND, unit_name

NUMBER = r"-?(?:\d[\d.,]{0,30}+(?:e[-+]?\d{1,3}+)?|inf|nan(?:\(ind\))?)"
# Whatever short run of signs stands between two numbers was a ± before some console mangled it.
# Dashes, arrows and × are what they seem.
PLUS_MINUS = r"\s*+(?:\+/?-|\?++|[^\x00-\x7f–—×µμ←-⇿➔-➿]{1,6})\s*+"
ARROW = re.compile(r"(?<=[\ds]) ?(?:[-=]>|[→⇒➔-➿]) ?(?=\d)")
BRACKETS = r"[(\[][^()\[\]]{1,200}+[)\]]"
REMARK = rf"(?:\s*+(?:{BRACKETS}|[-+][\d.,]++ ?%|[^\w\s.,%×+-]++))*+"  # `107.1 (warm)`, `107.1 +2%`
FIGURE = re.compile(
    rf"(?:[~≈] ?)?({NUMBER})(k\b)?(?:{PLUS_MINUS}({NUMBER}))?"
    rf"(?:\s*+({TOKENS_PER_SECOND})\b[^\d()]*+|\s*+((?:{ANY_UNIT})\b|[a-zµ/]{{1,8}}))?{REMARK}",
    re.IGNORECASE,
)
UNIT_IN_BRACKETS = re.compile(rf"\(({ANY_UNIT})\)$")  # `12 (ms)` has no remark
GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[\s'\u2019_]\d{3})++(?!\d)")  # thousands, as in 1 402,5
# A remark that is a result of its own: `132 (104 with FA)`, `50.2 (was 61.3)`, `18.3 (OOM at 8k)`.
SECOND_RESULT = re.compile(r"[(\[](?:(?:was|from|vs\.?) \d|[\d.]+ (?:with|w/)|[^()]*\b(?:OOM|crash))", re.I)
TYPED_CHANGE = re.compile(r"([-+]?\d++(?:\.\d++)?) ?([%x×])")


class Unreadable(ValueError):
    """A line looks like a result and cannot be read."""


@dataclass(frozen=True)
class Figure:
    """The parts of a cell such as `74.95 ± 0.12 t/s`. `last_digit` is what its last digit counts: 0.01."""

    value: float
    last_digit: float
    deviation: float | None = None
    unit: str | None = None


def with_points(cells: list[str], table_mark: str | None = None) -> list[str]:
    """The cells of one row, with decimal points and without thousands separators.

    `1,402` alone could be either. The row's other numbers settle it, or else those of its table.
    """
    joined = [GROUPED.sub(lambda digits: re.sub(r"\D", "", digits[0]), cell) for cell in cells]
    mark = decimal_mark(joined) or table_mark
    return [
        re.sub(r"\d+([.,]\d+)+", lambda match: _with_point(match[0], mark), figure)
        if FIGURE.fullmatch(ARROW.split(figure)[0])
        else cell
        for cell, figure in zip(cells, joined, strict=True)
    ]


def decimal_mark(cells: list[str]) -> str | None:
    """The point or the comma, where the figures and percentages among these cells agree on it."""
    bare = (re.sub(BRACKETS, "", cell).strip("+% ") for cell in cells)
    figures = " ".join(cell for cell in bare if FIGURE.fullmatch(ARROW.split(cell)[0]))
    marks = set(re.findall(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])", figures))
    return marks.pop() if len(marks) == 1 else None


def table_decimal_mark(rows: list[list[str]]) -> str | None:
    """The same for a whole table. Among whole numbers, a typed change may show what the comma means."""
    if mark := decimal_mark([cell for cells in rows for cell in cells]):
        return mark
    return "." if any(map(_groups_thousands, rows)) else None


def _groups_thousands(cells: list[str]) -> bool:
    """As in `880 | 1,100 | +25%`, where the change follows only if 1,100 is eleven hundred."""
    whole = [cell for cell in cells if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})?", cell)]
    pairs = [pair for pair in permutations(whole, 2) if "".join(pair).count(",") == 1]
    ratios = [int(new.replace(",", "")) / int(old.replace(",", "")) for old, new in pairs]
    changes = filter(None, map(TYPED_CHANGE.fullmatch, cells))
    typed = [1 + float(change[1]) / 100 if change[2] == "%" else float(change[1]) for change in changes]
    return any(math.isclose(ratio, speedup, rel_tol=0.02) for ratio in ratios for speedup in typed)


def _with_point(digits: str, usual_mark: str | None) -> str:
    """`1.402,5` is `1402.5`. Only a number like `1,402` needs the row's usual decimal mark."""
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
    """A cell's number, which may be inf or nan."""
    text = str(cell).strip().removesuffix("(ind)")
    if re.fullmatch(r"\d{1,3},\d{3}", text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise Unreadable(f"{text} could be {readings}; write it with a decimal point")
    try:
        value = float(text.replace("_", "?"))
    except ValueError:
        raise Unreadable(f"{text[:40]!r} is not a number" if text else "a figure is missing") from None
    if -math.inf < value < 0:
        raise Unreadable(f"{text} is negative")
    return value


def is_measured(value: float) -> bool:
    """Zero, inf and nan are what the tools print for no measurement."""
    return 1e-30 < value < 1e30


def positive(cell: Any) -> float:
    """Return the number of a cell that has to hold a measurement."""
    if not is_measured(value := number(cell)):
        raise Unreadable("the row holds no figure above zero")
    return value


def count(cell: Any) -> int:
    """A cell's whole number. Tokens are counted as llama.cpp's users do, where 8k is 8192."""
    whole = re.fullmatch(r"(\d{1,3}(?:,\d{3})++|\d++)(k?)", str(cell), re.IGNORECASE)
    value = number(whole[1].replace(",", "")) * 1024 ** len(whole[2]) if whole else number(cell)
    if not value.is_integer() or value >= 2**53:
        raise Unreadable(f"{cell} is not a count")
    return int(value)


def read_figure(cell: str) -> Figure:
    match = _match_figure(cell)
    if not match:
        number(cell)
        raise Unreadable(f"{cell[:40]!r} is not a figure")
    if SECOND_RESULT.search(cell):
        raise Unreadable(f"{cell[:40]!r} holds a second result; give that a row or a column of its own")
    mean, kilo, deviation, rate, other_unit = match.groups()
    unit = unit_name(rate or other_unit or "")
    if other_unit and not unit:
        raise Unreadable(f"the unit of {cell[:40]!r} is not that of a speed or a time")
    value, scale = number(mean), 1000 if kilo else 1
    last_digit = 10.0 ** int(Decimal(mean).as_tuple().exponent) if math.isfinite(value) else 0
    return Figure(value * scale, last_digit * scale, number(deviation) if deviation else None, unit)


def written_unit(cell: str) -> str | None:
    """Return the known unit that a cell writes behind its figure."""
    match = _match_figure(ARROW.split(cell)[-1])
    return unit_name(match[4] or match[5] or "") if match else None


def first_number(cell: str) -> float:
    """Return the number with which a cell starts, or nan."""
    start = re.match(r"\d++(?:\.\d++)?", cell)
    return float(start[0]) if start else math.nan


def typed_direction(cell: str, is_factor: bool) -> int:
    """Return 1 where a typed change says faster, -1 where it says slower, and else 0.

    With `is_factor`, a bare number such as 0.78 is a speedup.
    """
    if word := re.search("faster|slower", cell.lower()):
        return 1 if word[0] == "faster" else -1
    if re.match(r"[-+].*%", cell):
        return 1 if cell[0] == "+" else -1
    factor = re.fullmatch(r"(\d+(?:\.\d+)?) ?([x×]?)", cell)
    if not factor or not (factor[2] or is_factor) or float(factor[1]) == 1:
        return 0
    return 1 if float(factor[1]) > 1 else -1


def _match_figure(cell: str) -> re.Match[str] | None:
    return FIGURE.fullmatch(UNIT_IN_BRACKETS.sub(r"\1", cell))

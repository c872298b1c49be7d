"""Numbers as tools print them and as people retype them."""

import math
import re
from typing import Any

NUMBER = r"-?(?:\d[\d.,]{0,30}+(?:e[-+]?\d{1,3}+)?|inf|nan(?:\(ind\))?)"
# Whatever short run of signs stands between two numbers was a ± before some console mangled it.
# Dashes, arrows and × are what they seem.
PLUS_MINUS = r"\s*+(?:\+/?-|\?++|[^\x00-\x7f–—×←-⇿➔-➿]{1,6})\s*+"
ARROW = re.compile(r"(?<=[\ds]) ?(?:[-=]>|[→⇒➔-➿]) ?(?=\d)")
REMARK = r"(?:\s*+(?:\([-+−]?[\d.,]++ ?[%x×]\)|[^\w\s.,%×]++))?"  # as in `107.1 (+2 %)`
FIGURE = re.compile(
    rf"~?({NUMBER})(?:{PLUS_MINUS}({NUMBER}))?(?:\s*+([a-zµ/]{{1,8}}))?{REMARK}", re.IGNORECASE
)
SPACED = re.compile(r"\d{1,3}(?:\s\d{3})++(?:[.,]\d++)?")  # thousands, as in 1 402,5
UNITS = {"tok/s": "t/s", "tokens/s": "t/s", "tps": "t/s", "us": "us/run", "µs": "us/run", "gb/s": "GB/s"}


class Unreadable(ValueError):
    """A line looks like a result and cannot be read."""


def with_points(cells: list[str]) -> list[str]:
    """The cells of one row, with decimal points and without thousands separators.

    `1,402` alone could be either; the row's other numbers settle it, or else it is left as it is.
    """
    cells = [re.sub(r"\s", "", cell) if SPACED.fullmatch(cell) else cell for cell in cells]
    figures = " ".join(cell for cell in cells if FIGURE.fullmatch(cell))
    marks = set(re.findall(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])", figures))

    usual = marks.pop() if len(marks) == 1 else None
    return [
        re.sub(r"\d+([.,]\d+)+", lambda match: _with_point(match[0], usual), cell)
        if FIGURE.fullmatch(cell)
        else cell
        for cell in cells
    ]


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


def count(cell: Any) -> int:
    """A cell's whole number."""
    value = number(cell)
    if not value.is_integer() or value >= 2**53:
        raise Unreadable(f"{cell} is not a count")
    return int(value)


def mean_and_deviation(cell: Any) -> tuple[float, float | None, str | None]:
    """The parts of `74.95 ± 0.12 t/s`; the last two may be absent."""
    match = FIGURE.fullmatch(str(cell))
    if not match:
        return number(cell), None, None
    unit = match[3] and (match[3] if match[3].endswith("FLOPS") else match[3].lower())
    return number(match[1]), number(match[2]) if match[2] else None, UNITS.get(unit, unit)

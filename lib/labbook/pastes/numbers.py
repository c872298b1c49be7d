"""Numbers as tools print them and as people retype them."""

import math
import re
from typing import Any

NUMBER = r"-?(?:\d[\d.,]{0,30}+(?:e[-+]?\d{1,3}+)?|inf|nan(?:\(ind\))?)"
# Whatever short run of signs stands between two numbers was a ± before some console mangled it.
# Dashes, arrows and × are what they seem.
PLUS_MINUS = r"\s*+(?:\+/?-|\?++|[^\x00-\x7f–—×←-⇿➔-➿]{1,6})\s*+"
ARROW = re.compile(r"(?<=[\ds]) ?(?:[-=]>|[→⇒➔-➿]) ?(?=\d)")
RATE = r"t[/_]s|tps|tok(?:en)?s?(?: ?/ ?|[ _]per[ _]|_)s(?:ec(?:ond)?)?"
BRACKETS = r"[(\[][^()\[\]]{1,200}+[)\]]"
REMARK = rf"(?:\s*+(?:{BRACKETS}|[-+][\d.,]++ ?%|[^\w\s.,%×+-]++))*+"  # `107.1 (warm)`, `107.1 +2%`
FIGURE = re.compile(
    rf"(?:[~≈] ?)?({NUMBER})(k\b)?(?:{PLUS_MINUS}({NUMBER}))?"
    rf"(?:\s*+({RATE})\b[^\d()]*+|\s*+([a-zµ/]{{1,8}}))?{REMARK}",
    re.IGNORECASE,
)
GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[\s'\u2019_]\d{3})++(?!\d)")  # thousands, as in 1 402,5
UNITS = {"us": "us/run", "µs": "us/run", "gb/s": "GB/s", "kflops": "kFLOPS"}
OTHER_UNIT = re.compile(r"[kmgt]?flops|gb/s|[mnuµ]?s(/\w+)?", re.IGNORECASE)


class Unreadable(ValueError):
    """A line looks like a result and cannot be read."""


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
    """A cell's whole number. Tokens are counted as llama.cpp's users do, where 8k is 8192."""
    whole = re.fullmatch(r"(\d{1,3}(?:,\d{3})++|\d++)(k?)", str(cell), re.IGNORECASE)
    value = number(whole[1].replace(",", "")) * 1024 ** len(whole[2]) if whole else number(cell)
    if not value.is_integer() or value >= 2**53:
        raise Unreadable(f"{cell} is not a count")
    return int(value)


def mean_and_deviation(cell: str) -> tuple[float, float | None, str | None]:
    """The parts of `74.95 ± 0.12 t/s`; the last two may be absent."""
    match = FIGURE.fullmatch(re.sub(rf"\(({OTHER_UNIT.pattern})\)$", r"\1", cell))  # `12 (ms)` is no remark
    if not match:
        return number(cell), None, None
    mean, kilo, deviation, rate, unit = match.groups()
    if unit and not OTHER_UNIT.fullmatch(unit):
        raise Unreadable(f"{cell[:40]!r} is not a speed")
    spelled = "t/s" if rate else unit and unit_name(unit)
    return number(mean) * (1000 if kilo else 1), number(deviation) if deviation else None, spelled


def unit_name(unit: str) -> str:
    """Our spelling of a unit other than t/s."""
    lower = unit.lower().replace("µs/", "us/")
    return UNITS.get(lower, lower.upper() if lower.endswith("flops") else lower)

"""Dates as people and spreadsheets write them."""

import re
from datetime import date

import pandas as pd

from benchdata.text.numbers import Unreadable

# `24.03.2026`, `3/24/26` or `24-3-2026`
THREE_NUMBERS = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)[./-]\s?(\d{4}|\d\d)(?![\d:])")
# Forms that have one reading: 2026-03-24, 20260324, 24 March 2026 or Mar 24, 2026, and 24-Mar-26.
PLAIN_DATE = re.compile(r"^\d{4}[-/.]\d|^20\d{6}(?!\d)|[a-z]{3}.*\b\d{4}\b|^\d\d?-[a-z]{3}-\d\d$", re.I)
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
YEARS = range(2023, 2050)  # llama.cpp began in 2023


def read_dates(cells: pd.Series) -> pd.Series:
    """Return a timestamp in UTC for each cell that is a date. All cells share one order of day and month."""
    texts = cells.astype(object).map(lambda cell: str(cell).strip(), na_action="ignore")
    matches = [match for match in map(THREE_NUMBERS.search, texts.dropna().unique()) if match]
    in_iso = {}
    for match, day in zip(matches, _only_reading(matches), strict=True):
        time_of_day = match.string[match.end() :]
        in_iso[match.string] = f"{day}{time_of_day}"
    texts = texts.map(lambda text: in_iso.get(text, text), na_action="ignore")
    is_plain = texts.map(lambda text: bool(PLAIN_DATE.search(str(text)))).astype(bool)
    return pd.to_datetime(texts.where(is_plain), errors="coerce", utc=True, format="mixed")


def _only_reading(written: list[re.Match[str]]) -> list[date]:
    """Try each order of day, month and year. Only one may fit all of these dates."""
    if not written:
        return []
    readings = {order: _read_as(written, order) for order in (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)}
    fitting = {tuple(days) for days in readings.values() if days}
    if not fitting:
        raise Unreadable(f"no one order of day, month and year fits all dates from {written[0][0]} on")
    if len(fitting) == 1:
        return list(fitting.pop())
    # Dots are the habit of those who put the day first. The dates then have to run one way.
    days = readings[DAY_FIRST]
    has_dots = all(found[2] == "." for found in written)
    if has_dots and days and sorted(days) in (days, days[::-1]):
        return days
    raise Unreadable(
        f"nothing shows which number of the date {written[0][0]} is the day, and which the month"
    )


def _read_as(written: list[re.Match[str]], order: str) -> list[date]:
    """Return the dates in this order of their numbers; none if that makes any of them impossible."""
    days = []
    for found in written:
        parts = dict(zip(order, map(int, found.group(1, 3, 4)), strict=True))
        year = parts["y"] if parts["y"] > 99 else 2000 + parts["y"]
        try:
            days.append(date(year, parts["m"], parts["d"]))
        except ValueError:
            return []
    return days if all(day.year in YEARS for day in days) else []

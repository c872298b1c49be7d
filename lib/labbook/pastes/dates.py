"""Dates as people and spreadsheets write them."""

import re

import pandas as pd

from labbook.pastes.numbers import Unreadable

DAY_AND_MONTH = re.compile(r"^(\d\d?)([./-])(\d\d?)[./-]\s?(\d{4}|\d\d)\b")


def read_dates(cells: pd.Series) -> pd.Series:
    """Return a timestamp in UTC for each cell that is a date. All cells share one order of day and month."""
    texts = cells.astype(object).map(lambda cell: str(cell).strip(), na_action="ignore")
    numeric = [date for text in texts.dropna().unique() if (date := DAY_AND_MONTH.match(text))]
    is_day_first = _is_day_first(numeric)

    def as_iso(date: re.Match[str]) -> str:
        day, month = (date[1], date[3]) if is_day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
        return f"{year}-{month:0>2}-{day:0>2}"

    texts = texts.map(lambda text: DAY_AND_MONTH.sub(as_iso, text), na_action="ignore")
    has_year = texts.map(lambda text: bool(re.search(r"\d{4}|[a-z]{3}\W\d\d$", str(text), re.I))).astype(bool)
    return pd.to_datetime(texts.where(has_year), errors="coerce", utc=True, format="mixed")


def _is_day_first(dates: list[re.Match[str]]) -> bool:
    """A number over 12 settles it. So do dots, which only those write who put the day first."""
    day_first = [date for date in dates if int(date[1]) > 12]
    month_first = [date for date in dates if int(date[3]) > 12]
    if day_first and month_first:
        raise Unreadable(
            f"the dates {day_first[0][0]} and {month_first[0][0]} put day and month in other orders"
        )
    if day_first or month_first:
        return bool(day_first)
    unclear = [date for date in dates if date[2] != "." and int(date[1]) != int(date[3])]
    if unclear:
        raise Unreadable(
            f"nothing shows which number of the date {unclear[0][0]} is the day, and which the month"
        )
    return True

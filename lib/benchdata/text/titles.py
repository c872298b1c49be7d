"""Work out a table's column titles where its header is missing, has two lines, or has no `test`."""

import math
import re

from benchdata.text.numbers import NUMBER_CELL, is_number
from benchdata.text.workloads import TEST, names_result, split_unit

BATCHED_TITLES = ["PP", "TG", "B", "N_KV", "T_PP s", "S_PP t/s", "T_TG s", "S_TG t/s", "T s", "S t/s"]
SWEEP_TITLES = ["PP", "TG", "N_KV", "T_PP s", "S_PP t/s", "T_TG s", "S_TG t/s"]
SIZE = re.compile(r"[\d.,]+ [MG]iB")  # `3.56 GiB`
PARAMS = re.compile(r"[\d.,]+ [MB]")  # `6.74 B`


def guess_titles(cells: list[str]) -> list[str] | None:
    """Return the header that a row must have had, or None where its cells do not tell."""
    for titles in (BATCHED_TITLES, SWEEP_TITLES):
        if len(cells) == len(titles) and all(re.fullmatch(r"\d{1,9}(\.\d+)?", cell) for cell in cells):
            row = dict(zip(titles, map(float, cells), strict=True))
            tokens = row["TG"] * row.get("B", 1)
            adds_up = math.isclose(row["S_TG t/s"] * row["T_TG s"], tokens, rel_tol=0.1)
            return titles if adds_up else None
    for place, cell in enumerate(cells):
        if TEST.fullmatch(cell):
            settings = _setting_titles(cells[:place])
            results = _result_titles(cells[place + 1 :], is_llama_benchs="backend" in settings)
            return [*settings, "test", *results] if results else None
    return None


def _setting_titles(cells: list[str]) -> list[str]:
    """Name the cells in front of a test as llama-bench does: model, size, params, backend."""
    titles: list[str] = []
    for place, cell in enumerate(cells, 1):
        if place == 1:
            titles.append("model")
        elif SIZE.fullmatch(cell) and "size" not in titles:
            titles.append("size")
        elif PARAMS.fullmatch(cell) and "params" not in titles:
            titles.append("params")
        elif titles[-1] == "params":
            titles.append("backend")
        else:
            titles.append(f"column {place}")
    return titles


def _result_titles(cells: list[str], is_llama_benchs: bool) -> list[str] | None:
    """Name the cells behind a test: a figure, or two and their ratio. Only llama-bench has a known unit."""
    matches = [NUMBER_CELL.fullmatch(cell) for cell in cells]
    if len(cells) == 1 and matches[0] and "." in cells[0]:
        return ["t/s" if is_llama_benchs else "result"]
    decimals = [float(match[1]) for match in matches if match and re.fullmatch(r"\d+\.\d+", match[1])]
    if len(cells) == len(decimals) == 3:
        left, right, ratio = decimals
        if math.isclose(left * ratio, right, rel_tol=0.02):
            return ["left", "right", "speedup"]
    return None


def stands_alone(titles: list[str]) -> bool:
    """Tell whether these titles need no second line: each but the first is there, and none twice."""
    return len(set(titles)) == len(titles) and all(titles[1:])


def join_header_lines(upper: list[str], lower: list[str]) -> list[str] | None:
    """Return the titles of a header on two lines, or None if the upper line is no part of the header.

    `master | | PR |` above `pp8 | tg8 | pp8 | tg8` gives `master pp8`, `master tg8`, `PR pp8` and `PR tg8`.
    """
    if sum(map(bool, upper)) < 2 or any(map(is_number, upper)):
        return None
    is_first_row = len(upper) == len(lower) and stands_alone(upper) and re.search(r"\w", lower[0])
    if is_first_row and not any(split_unit(cell)[0] for cell in lower):
        return None
    if len(upper) < len(lower):
        upper = _stretch(upper, lower)
    if len(upper) != len(lower):
        return None
    titles, spanning = [], ""
    for above, below in zip(upper, lower, strict=True):
        spanning = above or spanning
        adds_nothing = not below.strip("-") or above.endswith(below.strip("()[]"))  # as in a row of units
        titles.append(above if adds_nothing else f"{spanning} {below}".strip())
    return titles


def _stretch(upper: list[str], lower: list[str]) -> list[str]:
    """Repeat each upper title over an equal share of the lower ones. Return none if they do not divide."""
    first = next((place for place, cell in enumerate(lower) if cell), len(lower))
    span, left_over = divmod(len(lower) - first, max(1, len(upper) - first))
    if left_over:
        return []
    return upper[:first] + [title for title in upper[first:] for _ in range(span)]


def with_test_title(titles: list[str], rows: list[list[str]]) -> list[str]:
    """Give the title `test` to the column whose cells name the results, unless a column has that title."""
    if "test" in map(str.lower, titles):
        return titles
    for cells in rows:
        for place, cell in enumerate(cells):
            if names_result(cell):
                return [*titles[:place], "test", *titles[place + 1 :]]
    return titles

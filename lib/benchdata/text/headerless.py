"""Know a row that was pasted without its header, by its shape."""

import math
import re

from benchdata.text.numbers import FIGURE
from benchdata.text.workloads import TEST

BATCHED = ["PP", "TG", "B", "N_KV", "T_PP s", "S_PP t/s", "T_TG s", "S_TG t/s", "T s", "S t/s"]
SWEEP = ["PP", "TG", "N_KV", "T_PP s", "S_PP t/s", "T_TG s", "S_TG t/s"]
LOOKS = {"size": r"[\d.,]+ [MG]iB", "params": r"[\d.,]+ [MB]"}


def guess_titles(cells: list[str]) -> list[str] | None:
    """The header that these cells must have had, or None where their shape does not tell."""
    for titles in (BATCHED, SWEEP):
        if len(cells) == len(titles) and all(re.fullmatch(r"\d{1,9}(\.\d+)?", cell) for cell in cells):
            row = dict(zip(titles, map(float, cells), strict=True))
            tokens = row["TG"] * row.get("B", 1)
            fits = math.isclose(row["S_TG t/s"] * row["T_TG s"], tokens, rel_tol=0.1)
            return titles if fits else None
    test = next((place for place, cell in enumerate(cells) if TEST.fullmatch(cell)), None)
    results = None if test is None else _result_titles(cells[test + 1 :])
    if test is None or results is None:
        return None
    titles = ["model"][:test]
    for place, cell in enumerate(cells[1:test], 2):
        known = [name for name, look in LOOKS.items() if re.fullmatch(look, cell) and name not in titles]
        titles += known or ["backend" if titles[-1] == "params" else f"column {place}"]
    return [*titles, "test", *results]


def _result_titles(cells: list[str]) -> list[str] | None:
    """One figure; or two and their ratio, as the compare script prints them."""
    figures = [FIGURE.fullmatch(cell) for cell in cells]
    if len(cells) == 1 and figures[0] and "." in cells[0]:
        return ["t/s"]
    if len(cells) == 3 and all(figure and re.fullmatch(r"\d+\.\d+", figure[1]) for figure in figures):
        left, right, ratio = (float(figure[1]) for figure in figures if figure)
        if math.isclose(left * ratio, right, rel_tol=0.02):
            return ["t/s left", "t/s right", "speedup"]
    return None

"""Cut one line of a table into cells."""

import csv
import re

from benchdata.text.numbers import TYPED_CHANGE, is_number
from benchdata.text.side_words import names_side

RULE = re.compile(r"[\s|:+=-]*")  # `| --- | ---: |`, or a blank line
PART_OF_RESULT = re.compile(r"±|\| *(pp|tg) ?\d")  # `5.0 ± 0.1` or `| tg128`
DIFF_MARKS = {"-": "before", "+": "after"}


def split_cells(line: str, separator: str) -> list[str]:
    """Cut a line at a separator. Two spaces stand for any run of them."""
    if separator not in line or len(line) > csv.field_size_limit():
        return [line]
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        return [cell.replace("\\|", "|").strip().strip("`") for cell in cells]
    if separator == "  ":
        return re.split(r" {2,}", line.strip())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def fit_cells(line: str, separator: str, width: int) -> list[str]:
    """Cut a line of a table with `width` columns, and drop text that runs into it from outside.

    If that text names a side, as in `| tg8 | 5.0 | <- PR`, it moves into the first cell: `tg8 (PR)`.
    """
    cells = split_cells(line, separator)
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if separator != "|" or len(cells) <= width:
        return cells

    starts_with_pipe = line.lstrip().startswith("|")
    ends_with_pipe = line.rstrip().endswith("|")
    if starts_with_pipe:
        inside, outside = cells[:width], cells[width:]
    else:
        inside, outside = cells[-width:], cells[:-width]
    if len(outside) == 1 and outside[0] != "main:":  # which is how a program logs
        side = DIFF_MARKS.get(outside[0], outside[0].strip("<-: "))
        if names_side(side):
            return [f"{inside[0]} ({side})", *inside[1:]]
    is_stray_text = starts_with_pipe != ends_with_pipe and not any(map(is_number, outside))
    return inside if is_stray_text else cells


def unwrap_label_row(line: str) -> str:
    """Turn a row that holds only a label, such as `| master | | |`, into that label. Keep any other line."""
    if not re.fullmatch(r"\|.*\|\s*", line) or PART_OF_RESULT.search(line):
        return line
    filled = [cell for cell in split_cells(line, "|") if cell]
    is_label = len(filled) == 1 and not re.fullmatch(r"[\d.,]+", filled[0])
    return filled[0] if is_label else line


def holds_only_changes(line: str) -> bool:
    """Tell whether all numbers of a row are typed changes, as in `| tg128 | +2% | 1.02x |`."""
    cells = split_cells(line, "|")
    others = [cell for cell in cells if not TYPED_CHANGE.fullmatch(cell)]
    return len(others) < len(cells) and not any(map(is_number, others))

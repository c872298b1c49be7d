"""Find a table's header, and cut the lines below it into named cells."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass

from labbook.measurements import Record
from labbook.readers.cells import FIGURE, Unreadable, with_points
from labbook.readers.settings import name_columns

SEPARATORS = ["|", "\t", ";", ",", "  "]


@dataclass(frozen=True)
class Header:
    """A table's separator, and its columns' titles by our names for them."""

    separator: str
    titles: dict[str, str]

    def row(self, line: str) -> Record | None:
        """The line's cells by name, or None where it is no row of this table."""
        cells = split(line, self.separator)
        if not any(FIGURE.fullmatch(cell) for cell in cells) or len(cells) < 2:
            return None
        while len(cells) > len(self.titles) and not cells[-1]:
            cells.pop()
        if len(cells) != len(self.titles):
            if self.separator == "|" and not line.lstrip().startswith("|"):
                return None
            if self.separator != "|" and 2 * len(cells) <= len(self.titles):
                return None
            raise Unreadable(f"{len(cells)} cells under a header of {len(self.titles)}")
        return dict(zip(self.titles, with_points(cells), strict=True))


def find_header(line: str, is_known: Callable[[set[str]], bool]) -> Header | None:
    """The header in this line, if some separator cuts it into columns that a reader knows."""
    for separator in SEPARATORS:
        titles = name_columns(split(line, separator))
        if len(titles) > 1 and is_known(set(titles)):
            return Header(separator, titles)
    return None


def split(line: str, separator: str) -> list[str]:
    if separator not in line:
        return [line]
    if separator == "|":
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
        return [cell.replace("\\|", "|").strip().strip("`") for cell in cells]
    if separator == "  ":
        return re.split(r" {2,}", line.strip())
    line = line[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]

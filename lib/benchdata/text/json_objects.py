"""Find the JSON objects in a text, also among log lines and in an array that was never closed."""

import json
import re
from typing import Any, NamedTuple

from benchdata.table import Record

Piece = tuple[int, str | Record]  # a line or an object, with the number of the line on which it starts

MAX_DEPTH = 100
OPENING = re.compile(r'\{\s*+(?:"[^"]{0,200}+"\s*+:|$)')  # `{"model":`, or a `{` that ends its line
C_NAN = re.compile(r'": -?(?:nan(?:\(ind\))?|inf)\b')  # `"speed": -nan`
NEXT_JSONL_ROW = '\n{"'  # it is no part of the row above, even if that was cut off inside a list
DECODER = json.JSONDecoder(strict=False)  # the tools do not escape tabs


class TooDeep(ValueError):
    """Brackets are nested more than `MAX_DEPTH` deep."""

    def __init__(self, line_number: int) -> None:
        self.line_number = line_number


class Decoded(NamedTuple):
    """An object, with the index of its last line and the column behind its closing brace."""

    value: Record
    end_index: int
    end_column: int


def with_json_nan(line: str) -> str:
    """Write C's `nan` and `inf` as `NaN`, which the decoder accepts."""
    return C_NAN.sub('": NaN', line)


def read_objects(lines: list[str], index: int) -> tuple[list[Piece], int]:
    """Return the objects that start in `lines[index]`, and the index of the first line after them.

    An object that is not valid JSON comes back as text, so that a result in it can be reported.
    """
    if lines[index].lstrip().startswith("[" * (MAX_DEPTH + 1)):
        raise TooDeep(index + 1)
    pieces: list[Piece] = []
    column = 0
    while opening := OPENING.search(lines[index], column):
        decoded = _decode(lines, index, opening.start())
        if decoded is None:
            pieces.append((index + 1, lines[index][opening.start() :]))
            break
        if _is_too_deep(decoded.value):
            raise TooDeep(index + 1)
        pieces.append((index + 1, decoded.value))
        index, column = decoded.end_index, decoded.end_column
    return pieces, index + 1


def _decode(lines: list[str], index: int, column: int) -> Decoded | None:
    """Decode the object that starts at this line and column. Return None if it is not valid JSON.

    The decoder gets more lines only when it has run out of them. Each of its errors counts the lines
    before it, so handing it the whole text would make a file of broken objects quadratic.
    """
    line_count = 1
    while True:
        text, next_row = lines[index], ""
        if line_count > 1:  # searching one long line again for each of its objects would be quadratic
            text, next_row, _ = "\n".join(lines[index : index + line_count]).partition(NEXT_JSONL_ROW)
        try:
            value, end = DECODER.raw_decode(text, column)
        except RecursionError:
            raise TooDeep(index + 1) from None
        except ValueError as error:
            ran_out = isinstance(error, json.JSONDecodeError) and error.pos >= len(text)
            has_more = not next_row and index + line_count < len(lines)
            if not (ran_out and has_more):
                return None
            if _open_brackets(text[column:]) > MAX_DEPTH:  # Python 3.14's decoder goes far deeper
                raise TooDeep(index + 1) from None
            line_count *= 8
        else:
            last_line_start = text.rfind("\n", column, end) + 1
            return Decoded(value, index + text.count("\n", column, end), end - last_line_start)


def _open_brackets(text: str) -> int:
    outside_strings = re.sub(r'"[^"]*"', "", text)
    return sum(map(outside_strings.count, "{[")) - sum(map(outside_strings.count, "}]"))


def _is_too_deep(value: Record) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        contents = [part.values() if isinstance(part, dict) else part for part in level]
        level = [child for children in contents for child in children if isinstance(child, (dict, list))]
        if not level:
            return False
    return True

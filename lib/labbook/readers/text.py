"""Split text into numbered pieces: cleaned lines, and the JSON objects among them."""

import json
import re
from collections.abc import Iterator

from labbook.measurements import Record

ESCAPE_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ufeff\u200b]")
OBJECT_START = re.compile(r"[\s\[\],]*(?=\{)")


def pieces(text: str) -> Iterator[tuple[int, str | Record]]:
    """Each line or JSON object, with the number of the line on which it starts."""
    text = "\n".join(_clean(line) for line in re.split(r"\r*\n|\r", text))
    decoder = json.JSONDecoder(strict=False)
    start, line = 0, 1
    while start < len(text):
        newline = text.find("\n", start)
        end = len(text) if newline < 0 else newline + 1
        piece: str | Record = text[start:end].removesuffix("\n")
        if opening := OBJECT_START.match(text, start, end):
            try:  # noqa: SIM105 (a broken object stays text, and is reported if it held a result)
                piece, end = decoder.raw_decode(text, opening.end())
            except (ValueError, RecursionError):
                pass
        yield line, piece
        line += text.count("\n", start, end)
        start = end


def _clean(line: str) -> str:
    """A line without colours, quote marks, bold and no-break spaces."""
    line = ESCAPE_CODES.sub("", line).replace("\xa0", " ").replace("**", "")
    return re.sub(r"^( *>)+ ?", "", line)

"""Walk through one text, which may hold several tables and logs, and collect its measurements."""

import math
import re

from labbook.measurements import Record
from labbook.readers import backend_ops, batched_bench, llama_bench, saved, timings
from labbook.readers.cells import Unreadable
from labbook.readers.settings import name_columns
from labbook.readers.tables import Header, find_header
from labbook.readers.text import pieces

ROW_READERS = [saved, batched_bench, llama_bench]  # each has knows(names) and measure(row, titles)
LINE_READERS = [backend_ops, timings]  # each has measure(line)

LOOKS_LIKE_RESULT = re.compile(
    r'\d ?± ?\d|\d runs +-|us/run|eval time *=|"(avg_ts|value)" *:|\| *(pp|tg) ?\d'
)
DEVICE_BANNER = re.compile(
    r"(?:ggml_vulkan: (\d+) = |^\s*Device (\d+): |Device description: )(.+?)"
    r"(?: \([^()]*\) \|.*|, .*)?$"
)


def scan(text: str, source: str) -> tuple[list[Record], list[str]]:
    """The measurements in a text, and a message for each result that could not be read."""
    scanner = Scanner(cut_short=not text.endswith(("\n", "\r")))
    records, problems = [], []
    numbered = list(pieces(text))
    for line, piece in numbered:
        try:
            found = scanner.take(piece, is_last=line == numbered[-1][0])
        except Unreadable as error:
            problems.append(f"{source}:{line}: not read: {error}")
            continue
        for record in found:
            record.setdefault("source", source)
            record.setdefault("line", line)
        records += [record for record in found if 0 < record["value"] < math.inf]
    scanner.end_table()
    return records, problems


class Scanner:
    """What earlier lines say about the results below them."""

    def __init__(self, cut_short: bool) -> None:
        self.cut_short = cut_short
        self.header: Header | None = None
        self.devices: list[str] = []
        self.next_settings: Record = {}  # from batched-bench's line, for the table that follows it
        self.settings: Record = {}
        self.batched: list[Record] = []  # the batched-bench table that is being read
        self.in_echo = False

    def take(self, piece: str | Record, is_last: bool) -> list[Record]:
        if isinstance(piece, dict):
            titles = name_columns(list(piece))
            return self.take_row({name: piece[key] for name, key in titles.items()}, titles)
        if header := find_header(piece, lambda names: any(r.knows(names) for r in ROW_READERS)):
            self.end_table()
            self.header, self.settings, self.next_settings = header, self.next_settings, {}
            return []
        for reader in LINE_READERS:
            if record := reader.measure(piece):
                return [] if self.echoes_table(record) else [record | self.device(record)]
        if settings := batched_bench.settings_line(piece):
            self.next_settings = settings
        elif banner := DEVICE_BANNER.search(piece):
            is_further_device = int(banner[1] or banner[2] or 0) > 0
            self.devices = [*self.devices * is_further_device, banner[3].strip()]
        elif self.header and (row := self.header.row(piece)):
            if is_last and self.cut_short and piece[0] == "|" and piece.rstrip()[-1] != "|":
                raise Unreadable("the row is cut short")
            return self.take_row(row, self.header.titles)
        elif LOOKS_LIKE_RESULT.search(piece):
            raise Unreadable("it looks like a result, but is incomplete or has no header above it")
        return []

    def take_row(self, row: Record, titles: dict[str, str]) -> list[Record]:
        reader = next((reader for reader in ROW_READERS if reader.knows(set(row))), None)
        records: list[Record] = reader.measure(row, titles) if reader else []
        if reader is batched_bench:
            records = [record | self.settings | self.device(record) for record in records]
            self.batched += records
            return records
        return [record | self.device(record) for record in records]

    def device(self, record: Record) -> Record:
        """The device that a banner named, for a row that does not name its own."""
        return {"device": ", ".join(self.devices)} if self.devices and "device" not in record else {}

    def echoes_table(self, record: Record) -> bool:
        """Whether this is the timing block with which batched-bench sums up its table.

        That block books generation as prompt, so its rates mean nothing.
        """
        if record["phase"] == "prompt":
            tokens = batched_bench.prompt_tokens(self.batched)
            self.in_echo = 0 < tokens <= record["info_tokens"]
            self.end_table()
        return self.in_echo and record["tool"] == "timings"

    def end_table(self) -> None:
        batched_bench.note_shared_prompt(self.batched)
        self.batched = []

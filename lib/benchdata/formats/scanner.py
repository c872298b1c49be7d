"""Lead one file, which may hold several tables and logs, through the readers.

Each line goes to one reader: a tool's line to `tool_lines`, JSON and SQL to `objects`, and a table's row to
`tables`. Only then do the banners and the prose add to the results. So prose can label a tool's output,
but never change its values.
"""

import sqlite3
from operator import itemgetter

from bs4.dammit import UnicodeDammit

from benchdata.errors import InputError
from benchdata.formats import batched_bench, logs, perplexity, timings
from benchdata.formats.banners import add_banners
from benchdata.formats.figures import FAULT, Found, as_problem, is_measurement, is_note
from benchdata.formats.listed import unread_results
from benchdata.formats.objects import read_objects
from benchdata.formats.tables import TableScan
from benchdata.formats.tool_lines import is_tools_line, read_lines
from benchdata.problems import Kind, Problem
from benchdata.table import Record
from benchdata.text import sql
from benchdata.text.captions import Given
from benchdata.text.headings import add_labels, settle_labels
from benchdata.text.json_objects import MAX_DEPTH, TooDeep
from benchdata.text.lines import clean_lines, split_off_objects

ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # for a text without a byte order mark, in this order
LABELS_BELOW = "the labels seem to stand below their results; move them above."

Scanned = tuple[list[Record], list[Problem]]


def scan_bytes(data: bytes, source: str, given: Given, with_prose: bool = True) -> Scanned:
    """Return the measurements and problems of a file's contents: text in any encoding, or SQLite.

    Without `with_prose`, only objects and the lines of tools are read.
    """
    if not data:
        return [], []
    try:
        if data.startswith(sql.SQLITE_MAGIC):
            return _sort_out(read_objects(enumerate(sql.stored_rows(data), 1), given), source)
        text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup
        return scan_text(str(text), source, given, with_prose)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the database {source}: {error}.") from None
    except TooDeep as error:
        place = f"{source}:{error.line_number}"
        raise InputError(f"{place}: brackets are nested more than {MAX_DEPTH} deep.") from None


def scan_text(text: str, source: str, given: Given, with_prose: bool = True) -> Scanned:
    """Return the measurements in a text, and a problem for each result that could not be read."""
    lines = clean_lines(logs.without_chat_templates(text))
    tool_lines = {number: line for number, line in enumerate(lines, 1) if is_tools_line(line)}
    objects, other_lines = split_off_objects(lines, skipping=tool_lines)
    tables = TableScan(other_lines if with_prose else {}, given, unfinished_line=len(lines))
    # A tool's line may also be quoted in a sentence, or in a table of something else.
    from_lines = read_lines(dict(sorted((tool_lines | tables.prose).items())))

    found = sorted(read_objects(objects, given) + tables.found + from_lines, key=itemgetter(0))
    found = batched_bench.without_summaries(found)
    result_lines = {number for number, _ in from_lines}
    prose = {number: line for number, line in tables.prose.items() if number not in result_lines}
    label_problems = _add_context(found, lines, prose, source)

    measurements, problems = _sort_out(found, source)
    for number, message in unread_results(prose, measurements):
        problems.append(Problem(Kind.NOT_READ, message, source, number))
    return measurements, sorted(problems, key=lambda problem: problem.line or 0) + label_problems


def _add_context(found: list[Found], lines: list[str], prose: dict[int, str], source: str) -> list[Problem]:
    """Add to each result what the banners, the labels and the other results say of it."""
    # A row that we saved names its source, and is complete.
    found = [(number, record) for number, record in found if "source" not in record and not is_note(record)]
    results = [(number, record) for number, record in found if "tool" in record]
    records = [record for _, record in results]
    add_banners(results, lines)
    batched_bench.note_shared_prompts(records)
    timings.note_prompt_lengths(records)

    log_lines = {number - 1 for number in prose if number > 1 and logs.SIGNATURE.search(lines[number - 2])}
    outline = add_labels(found, prose, log_lines)
    problems = []
    if outline.has_labels_below(records):
        problems.append(Problem(Kind.LEFT_OUT, LABELS_BELOW, source))
        for record in records:
            record["side"] = None
    perplexity.add_to_speeds(found)
    settle_labels(records)
    return problems


def _sort_out(found: list[Found], source: str) -> Scanned:
    """Give each measurement its place, and make a problem of each fault."""
    measurements, problems = [], []
    for number, record in found:
        if FAULT in record:
            problems.append(as_problem(record, source, number))
        elif is_measurement(record):
            record.setdefault("source", source)
            record.setdefault("line", number)
            measurements.append(record)
    return measurements, list(dict.fromkeys(problems))

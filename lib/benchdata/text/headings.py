"""Follow the labels above the results, and settle what they say about each result's side and heading.

A label is a Markdown heading, the summary of a `<details>` block, or a short bare line.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import itemgetter

from benchdata.settings import BUILD_COLUMNS
from benchdata.table import COMMIT, REQUEST, Record
from benchdata.text.lines import MAX_LINE_LENGTH
from benchdata.text.side_words import Label, parse_label

# These two keys are in a record only until `settle_labels` has seen it.
LABEL_COMMIT = "info_label_commit"  # the commit in a label, as in `PR (1a2b3c4)`
SIDE_FROM_CELL = "side from cell"  # True where a cell of the record's row named its side
LABEL_KEYS = {"side", "heading", "info_heading", LABEL_COMMIT}

MAX_LABEL_LENGTH = 200
MAX_LABEL_WORDS = 8
MAX_ANNOUNCEMENT_WORDS = 16  # of a line that ends in a colon, or names the PR
MIN_SENTENCE_WORDS = 8
MAX_SIDE_CELL_LENGTH = 200
MAX_NESTING = 12  # more than that is no outline, but a program's chatter

# The styles of a label, besides a Markdown heading's `#` to `######`.
SUMMARY_STYLE, SIDE_STYLE, LINE_STYLE = "summary", "side", "line"

UNMARKED = "unmarked"  # the side of the results that no label names, beside one that a label does
IN_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]{1,60})[)\]]")  # ` (PR)` or ` [master]`
WORDS_BEFORE_COLON = re.compile(r"\W*+([A-Za-z][^:]{0,40}):")
SUMMARY = re.compile(r"<summary>(.*?)(?:</summary>|$)|^(.+)</summary>", re.IGNORECASE)
HEADING = re.compile(r"(#{1,6}) +(.+)")  # `## RTX 4070`
ROOT_COMMAND = re.compile(r"^\S*/\S* -|\s-m\s")  # `./llama-bench -m a.gguf`, behind root's prompt `# `
TAG = re.compile(r"</?(?:details|summary|p|br|h\d|i|em)\b[^<>]*>", re.IGNORECASE)  # `<details open>`
DECORATION = " \t#*_`=~•·-–—:,^↑"
SPEAKS_OF_EARLIER = re.compile(r"^(the )?above\b|\babove (is|was)\b", re.IGNORECASE)  # `Above is master`
PROGRAM_OUTPUT = re.compile(
    r"""^(?:[$%❯➜] | \.{1,2}[/\\] | / | PS\s | \w:\\)        # $ ls      ./llama-bench      PS C:\src
    | ^(?:git|c?make|cd|export|time|sudo|python3?)\s         # git checkout master
    | \s--?[a-z][\w-]*\s.*\s--?[a-z] | \.gguf\s+-            # bench -p 512 -n 128      a.gguf -fa 1
    | \S[$#]\s | \son\s\S+\s\[                               # box:~$ ls      llama.cpp on master [!]
    | \w@(?!(?:[0-9a-f]{7,40}|b\d{4,5})\b(?!:\S))\w          # me@box, but not main@1a2b3c4
    | ^[\w.:\[\]/-]+\s*:\s+\S | [a-z]:\s+[-\d]+$             # load: done      sampler seed: 42
    | ^sampler\s | ^[\d.]+\s[IWED]\s | \w\s+=\s              # 0.00.123 I loading      n_ctx = 512
    | \| | \t.*\t | \.\.\.                                   # cells, or dots of progress
    | ^(?:OK|FAIL|Skipping|Testing\s\d|Backend\s|Device\s)   # Backend 1/2: CUDA0
    | ^(?:\d+/\d+\s|=+\sRepacked)                            # 2/2 backends passed
    | ^(?:CREATE|\)|\w+\s(?:TEXT|INTEGER|REAL)\b)            # CREATE TABLE test (      avg_ts REAL,
    """,
    re.VERBOSE,
)


@dataclass
class Section:
    """The part of a text that one label stands above."""

    style: str
    label: Label
    has_results: bool = False


class Outline:
    """Takes the lines between results, and keeps the labels that still hold, the outermost first.

    A label replaces the last one of its style, with all that is nested in it. Any other label nests.
    """

    def __init__(self) -> None:
        self.sections: list[Section] = []
        self.side_section: Section | None = None  # the last one that named a side
        self.in_log = False
        self.cached_settings: Record | None = None
        self.passage = 0  # counts the stretches of results between a person's sentences
        self.follows_sentence = True

    def take(self, line: str, follows_log: bool) -> None:
        """Note a line of prose, which may be a label."""
        line = line.strip()[:MAX_LINE_LENGTH]
        section = _section_from(line, in_log=self.in_log or follows_log)
        is_sentence = _is_sentence(line)
        self.follows_sentence |= is_sentence and not (self.in_log or follows_log)
        if section and not self._is_remark(section):
            self._open(section)
        elif self.side_section is None and is_sentence:
            self._close_bare_line()
        if "</details>" in line.lower():
            self._close(SUMMARY_STYLE)
        self.in_log = section is None and bool(plain_words(line)) and "```" not in line

    def take_result(self) -> Record:
        """Note that a result stands here. Return the side, heading and commit that the labels give it."""
        self.in_log = False
        if self.follows_sentence:
            self.passage += 1
            self.follows_sentence = False
        if self.cached_settings is None:
            for section in filter(None, [*self.sections, self.side_section]):
                section.has_results = True
            self.cached_settings = self._settings()
        return self.cached_settings

    def has_labels_below(self, records: list[Record]) -> bool:
        """Tell whether results came first and a side last, so that each side went to the wrong results."""
        has_side = [bool(record.get("side")) for record in records]
        return any(has_side) and not has_side[0] and self._side_awaits_results()

    def _side_awaits_results(self) -> bool:
        """Tell whether a label that is nothing but a side has had no results yet."""
        section = self.side_section
        return section is not None and not section.has_results and not section.label.rest

    def _settings(self) -> Record:
        labels = [section.label for section in self.sections]
        settings: Record = {}
        if self.side_section:
            settings["side"] = self.side_section.label.side
        if headings := [label.rest for label in labels if label.rest]:
            settings["heading"] = ", ".join(headings)
        if commits := [label.commit for label in labels if label.commit]:
            settings[LABEL_COMMIT] = commits[-1]
        return settings

    def _is_remark(self, section: Section) -> bool:
        """Tell whether a label only comments on the side above it, as `Rebased on master` below `PR:`."""
        if not self.side_section or not self._side_awaits_results():
            return False
        is_next_heading = section.style != SIDE_STYLE and section.style == self.side_section.style
        return bool(section.label.side and section.label.rest) and not is_next_heading

    def _open(self, section: Section) -> None:
        if section.style.startswith("#"):
            self._close_headings(from_level=section.style)
        else:
            self._close_label_that_is_replaced(section.style)
        if len(self.sections) < MAX_NESTING:
            self.sections.append(section)
        if section.label.side:
            self.side_section = section
        self.cached_settings = None

    def _close_headings(self, from_level: str) -> None:
        for style in [section.style for section in self.sections if section.style.startswith(from_level)]:
            self._close(style)

    def _close_label_that_is_replaced(self, style: str) -> None:
        """End the last label of this style that has had results, to make room for a new one.

        Labels that still wait for results stay. So after `RTX 3060`, `7B` and a table, the two lines
        `M2` and `13B` replace one label each. Below a waiting label of another style, the new one nests.
        """
        waiting = [section for section in self.sections if not section.has_results]
        if any(section.style != style for section in waiting):
            return
        self.sections = [section for section in self.sections if section.has_results]
        self._close(style)
        self.sections += waiting[-2:]

    def _close(self, style: str) -> None:
        """End the innermost section of this style, with all that is nested in it."""
        places = [place for place, section in enumerate(self.sections) if section.style == style]
        if not places:
            return
        closed = self.sections[places[-1] :]
        self.sections = self.sections[: places[-1]]
        self.cached_settings = None
        # A side holds until the next one, or to the end of the section that it stands in.
        if style != LINE_STYLE and any(section is self.side_section for section in closed):
            self.side_section = None

    def _close_bare_line(self) -> None:
        """End a label such as `On the laptop:`, which does not reach over prose to a later table."""
        if self.sections and self.sections[-1].style == LINE_STYLE and self.sections[-1].has_results:
            self._close(LINE_STYLE)


def add_labels(
    found: list[tuple[int, Record]], prose: Mapping[int, str], log_lines: Collection[int]
) -> Outline:
    """Add to each record what the labels above it say, unless it says so itself. All come by line number."""
    outline = Outline()
    items: list[tuple[int, Record | str]] = [*found, *prose.items()]
    for line_number, item in sorted(items, key=itemgetter(0)):
        if isinstance(item, str):
            outline.take(item, follows_log=line_number - 1 in log_lines)
        else:
            _add_to_record(item, outline.take_result())
            if REQUEST in item:
                item[REQUEST] = outline.passage
    return outline


def _add_to_record(record: Record, labels: Record) -> None:
    if "heading" in record and "heading" in labels:
        record["heading"] = f"{labels['heading']}, {record['heading']}"
    has_own_side = record.get("side") and "side" in labels  # the label and its commit are then only a remark
    for name, value in labels.items():
        if record.get(name) is None and not (has_own_side and name == LABEL_COMMIT):
            record[name] = value


def side_in_front(line: str) -> str | None:
    """Return the side of a line such as `before: ADD(...): ...`. `main:` is only how a program logs."""
    words = WORDS_BEFORE_COLON.match(line)
    label = parse_label(words[1] if words else "")
    return label.side if label.side != "main" and not label.rest else None


def split_side_from_cells(cells: Record) -> tuple[str | None, Record]:
    """Return the side that a cell names, by itself or in brackets, and the cells without it."""
    for name, cell in cells.items():
        if len(cell) >= MAX_SIDE_CELL_LENGTH or not re.search("[A-Za-z]{2}", cell):
            continue
        in_brackets = [(match[1], cell.replace(match[0], "")) for match in IN_BRACKETS.finditer(cell)]
        for words, left_over in [(cell, ""), *in_brackets]:
            label = parse_label(words)
            if label.side and not label.rest:
                return label.side, cells | {name: left_over}
    return None, cells


def plain_words(line: str) -> str:
    """Return a line without its markup."""
    return TAG.sub("", line).replace("`", "").strip(DECORATION)


def _section_from(line: str, in_log: bool) -> Section | None:
    """Return the section that a line opens, or None if it is no label."""
    if len(line) > MAX_LABEL_LENGTH or line.startswith(("```", "~~~")):
        return None
    if summary := SUMMARY.search(line):
        return Section(SUMMARY_STYLE, parse_label(plain_words(summary[1] or summary[2] or "")))
    heading = HEADING.match(line)
    if heading and not ROOT_COMMAND.search(heading[2]):
        return Section(heading[1], parse_label(plain_words(heading[2])))
    label = _side_before_colon(line) or _bare_label(line, in_log)
    if label is None:
        return None
    return Section(SIDE_STYLE if label.side else LINE_STYLE, label)


def _side_before_colon(line: str) -> Label | None:
    """Read a line such as `master: anything`."""
    before, colon, after = plain_words(line).partition(":")
    lead, tail = parse_label(before), parse_label(after)
    if not colon or not lead.side or lead.rest:
        return None
    if before == "main" and tail.rest:  # `main: anything` is how a program logs
        return None
    return Label(lead.side, tail.commit)


def _bare_label(line: str, in_log: bool) -> Label | None:
    """Read a line such as `Gen4` or `With this PR I get:`, but no sentence, command or line of a log."""
    words = plain_words(line)
    has_letter = re.search(r"[^\W\d]", words)
    if not has_letter or PROGRAM_OUTPUT.search(words) or SPEAKS_OF_EARLIER.search(words):
        return None
    cites_pull_request = bool(re.match(r"#\d", line))
    label = parse_label(f"#{words}" if cites_pull_request else words)
    announces = line.endswith(":")
    max_words = MAX_ANNOUNCEMENT_WORDS if announces or label.side == "PR" else MAX_LABEL_WORDS
    if len(words.split()) > max_words:
        return None
    is_prose = words.endswith((".", "!", "?")) or cites_pull_request or (in_log and not announces)
    return None if is_prose and label.rest else label


def _is_sentence(line: str) -> bool:
    word_count = len(re.findall(r"\b[a-z]+\b", line))
    return word_count >= MIN_SENTENCE_WORDS and not PROGRAM_OUTPUT.search(plain_words(line))


def settle_labels(records: list[Record]) -> None:
    """Decide, in place, what a file's labels mean. That shows only once all of the file has been read."""
    labelled = [record for record in records if not LABEL_KEYS.isdisjoint(record)]
    _name_the_other_side(labelled)
    _tell_commits_apart(labelled)
    # One heading over everything is a title: it tells no rows apart.
    if len(labelled) == len(records) and len({record.get("heading") for record in labelled}) == 1:
        for record in labelled:
            if "heading" in record:
                record["info_heading"] = record.pop("heading")


def _name_the_other_side(records: list[Record]) -> None:
    """Where a table's cells name only one side, call its other rows by their build, or else `unmarked`."""
    tables = defaultdict(list)
    for record in records:
        tables[record.get("info_table")].append(record)
    for table in tables.values():
        named_sides = set()
        for record in table:
            if record.pop(SIDE_FROM_CELL, False) and record["side"]:
                named_sides.add(record["side"])
        if len(named_sides) != 1:
            continue
        for record in table:
            if not record.get("side"):
                build_columns = [name for name in BUILD_COLUMNS if name in record]
                record["side"] = str(record.pop(build_columns[0])) if build_columns else UNMARKED


def _tell_commits_apart(records: list[Record]) -> None:
    """Make two sides of `PR (1a2b3c4)` and `PR (5d6e7f8)` under one heading. A missing commit makes none."""
    commits = defaultdict(set)
    for record in records:
        if LABEL_COMMIT in record:
            commits[record.get("side"), record.get("heading")].add(record[LABEL_COMMIT])
    for record in records:
        if commit := record.pop(LABEL_COMMIT, None):
            if record.get("side") and len(commits[record["side"], record.get("heading")]) > 1:
                record["side"] += f" {commit}"
            record.setdefault(COMMIT, commit)

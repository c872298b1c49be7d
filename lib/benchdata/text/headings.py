"""The labels above a result: headings, summaries and short bare lines."""

import re
from dataclasses import dataclass

from benchdata.table import Record
from benchdata.text.side_words import Label, parse_label

SUMMARY = re.compile(r"<summary>(.*?)(?:</summary>|$)|^(.+)</summary>", re.IGNORECASE)
HEADING = re.compile(r"(#{1,6}) +(.+)")
TAG = re.compile(r"</?(?:details|summary|p|br|h\d|i|em)\b[^<>]*>", re.IGNORECASE)
DECORATION = " \t#*_`=~•·-–—:,^↑"
SPEAKS_OF_EARLIER = re.compile(r"^(the )?above\b|\babove (is|was)\b", re.IGNORECASE)
PROGRAM_OUTPUT = re.compile(
    r"""^(?:[$%❯➜]|\.{1,2}[/\\]|/|PS\s|\w:\\|(?:git|c?make|cd|export|time|sudo|python3?)\s)  # a command
    | \s--?[a-z][\w-]*\s.*\s--?[a-z] | \.gguf\s+-  # its options
    | \S[$#]\s | \w@(?!(?:[0-9a-f]{7,40}|b\d{4,5})\b(?!:\S))\w | \son\s\S+\s\[  # a prompt
    | ^[\w.:\[\]/-]+\s*:\s+\S | [a-z]:\s+[-\d]+$ | ^sampler\s
    | ^[\d.]+\s[IWED]\s | \w\s+=\s | \| | \t.*\t | \.\.\.  # a log line
    | ^(?:OK|FAIL|Skipping|Testing\s\d|Backend\s|Device\s|\d+/\d+\s|=+\sRepacked)  # progress
    | ^(?:CREATE|\)|\w+\s(?:TEXT|INTEGER|REAL)\b)""",
    re.VERBOSE,
)


@dataclass
class Entry:
    style: str  # `#` to `######`, `summary`, or for a bare line `side` or `line`
    label: Label
    has_results: bool = False


def plain_words(line: str) -> str:
    """Return a line without its markup."""
    return TAG.sub("", line).replace("`", "").strip(DECORATION)


def _summary(line: str) -> Entry | None:
    found = SUMMARY.search(line)
    return Entry("summary", parse_label(plain_words(found[1] or found[2] or ""))) if found else None


def _heading(line: str) -> Entry | None:
    """`## RTX 4070`, but not a command behind root's prompt."""
    found = HEADING.match(line)
    if not found or re.search(r"^\S*/\S* -|\s-m\s", found[2]):
        return None
    return Entry(found[1], parse_label(plain_words(found[2])))


def _side_before_colon(line: str) -> Entry | None:
    """`master: anything`. But `main: anything` is how a program logs."""
    lead, colon, tail = plain_words(line).partition(":")
    named, told = parse_label(lead), parse_label(tail)
    if not colon or not named.side or named.rest or (lead == "main" and told.rest):
        return None
    return Entry("side", Label(named.side, told.commit))


def _bare(line: str, in_log: bool) -> Entry | None:
    """`Gen4`, or `With this PR I get:`; not a sentence, a command or a line of a log."""
    words, announces = plain_words(line), line.endswith(":")
    if not re.search(r"[^\W\d]", words) or PROGRAM_OUTPUT.search(words) or SPEAKS_OF_EARLIER.search(words):
        return None
    label = parse_label(f"#{words}" if re.match(r"#\d", line) else words)  # it cites a pull request
    is_long = len(words.split()) > (16 if announces or label.side == "PR" else 8)
    is_prose = words.endswith((".", "!", "?")) or (in_log and not announces) or re.match(r"#\d", line)
    return None if is_long or (is_prose and label.rest) else Entry("side" if label.side else "line", label)


def _is_sentence(line: str) -> bool:
    return len(re.findall(r"\b[a-z]+\b", line)) >= 8 and not PROGRAM_OUTPUT.search(plain_words(line))


class Headings:
    """A label replaces the last one of its style, with all below it. Any other nests."""

    def __init__(self) -> None:
        self.stack: list[Entry] = []
        self.side: Entry | None = None
        self.in_log = False
        self.stated: Record | None = None

    def take(self, line: str) -> bool:
        """Note a line that holds no result. Returns whether it was a label."""
        line = line.strip()
        entry = None
        if len(line) <= 200 and not line.startswith(("```", "~~~")):
            entry = _summary(line) or _heading(line) or _side_before_colon(line) or _bare(line, self.in_log)
        if entry and not self._is_remark(entry):
            self._push(entry)
        elif self.side is None and _is_sentence(line):
            self._end_caption()
        if "</details>" in line.lower():
            self._close("summary")
        self.in_log = not entry and bool(plain_words(line)) and "```" not in line
        return entry is not None

    def waits_for_results(self) -> bool:
        """Whether a label that is nothing but a side has had no results yet."""
        return bool(self.side and not self.side.has_results and not self.side.label.rest)

    def settings(self) -> Record:
        """What the labels say about a result that stands here."""
        self.in_log = False
        if self.stated is None:
            for entry in filter(None, [*self.stack, self.side]):
                entry.has_results = True
            labels = [entry.label for entry in self.stack]
            stated = {
                "side": self.side and self.side.label.side,
                "heading": ", ".join(label.rest for label in labels if label.rest),
                "info_label_commit": next((label.commit for label in labels[::-1] if label.commit), None),
            }
            self.stated = {name: value for name, value in stated.items() if value}
        return self.stated

    def _is_remark(self, entry: Entry) -> bool:
        """`Rebased on master` right below `PR:` does not change the side."""
        is_sibling = self.side and entry.style == self.side.style != "side"
        return bool(entry.label.side and entry.label.rest and self.waits_for_results() and not is_sibling)

    def _end_caption(self) -> None:
        """A bare line such as `On the laptop:` does not reach over prose to a later table."""
        if self.stack and self.stack[-1].style == "line" and self.stack[-1].has_results:
            self._close("line")

    def _push(self, entry: Entry) -> None:
        fresh = [other for other in self.stack if not other.has_results]
        if entry.style.startswith("#"):
            for style in [other.style for other in self.stack if other.style.startswith(entry.style)]:
                self._close(style)
        elif all(other.style == entry.style for other in fresh):
            # Two labels in a row replace two, as when both the machine and the model change.
            self.stack = self.stack[: len(self.stack) - len(fresh)]
            self._close(entry.style)
            self.stack += fresh[-2:]
        if len(self.stack) < 12:  # more than that is no outline, but a program's chatter
            self.stack.append(entry)
        self.side, self.stated = entry if entry.label.side else self.side, None

    def _close(self, style: str) -> None:
        places = [place for place, entry in enumerate(self.stack) if entry.style == style]
        if places:
            closed, self.stack, self.stated = self.stack[places[-1] :], self.stack[: places[-1]], None
            # A side holds until the next one, or to the end of the section that it stands in.
            if style != "line" and any(entry is self.side for entry in closed):
                self.side = None

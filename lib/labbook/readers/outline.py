"""The labels above a result: headings, summaries and short bare lines."""

import re
from dataclasses import dataclass

from labbook.measurements import Record
from labbook.readers.sides import Label, parse_label

SUMMARY = re.compile(r"<summary>(.*?)(?:</summary>|$)|^(.+)</summary>", re.IGNORECASE)
HEADING = re.compile(r"(#{1,6}) +(.+)")
TAG = re.compile(r"</?(?:details|summary|p|br|h\d|i|em)\b[^<>]*>", re.IGNORECASE)
DECORATION = " \t#*_`=~•·-–—:,"
PROGRAM_OUTPUT = re.compile(
    r"""^(?:[$%❯➜]|\.{1,2}[/\\]|/|PS\s|\w:\\|(?:git|c?make|cd|export|time|sudo|python3?)\s)  # a command
    | \s--?[a-z][\w-]*\s.*\s--?[a-z] | \.gguf\s+- | \S[$#]\s  # its options, or a prompt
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


class Outline:
    """A label replaces the last one of its style, with all below it. Any other nests."""

    def __init__(self) -> None:
        self.stack: list[Entry] = []
        self.side: Entry | None = None
        self.in_log = False
        self.stated: Record | None = None

    def take(self, line: str) -> bool:
        """Note a line that holds no result. Returns whether it was a label."""
        found = self._label(line.strip())
        if found:
            self._push(Entry(*found))
        if "</details>" in line.lower():
            self._close("summary")
        self.in_log = not found and bool(TAG.sub("", line).strip(DECORATION)) and "```" not in line
        return found is not None

    def settings(self) -> Record:
        """What the labels say about a result that stands here."""
        self.in_log = False
        if self.stated is None:
            for entry in self.stack:
                entry.has_results = True
            labels = [entry.label for entry in self.stack]
            stated = {
                "side": self.side and self.side.label.side,
                "heading": ", ".join(label.rest for label in labels if label.rest),
                "info_label_commit": next((label.commit for label in labels[::-1] if label.commit), None),
            }
            self.stated = {name: value for name, value in stated.items() if value}
        return self.stated

    def _label(self, line: str) -> tuple[str, Label] | None:
        if len(line) > 200 or line.startswith(("```", "~~~")):
            return None
        if summary := SUMMARY.search(line):
            return "summary", parse_label(TAG.sub("", summary[1] or summary[2] or "").strip(DECORATION))
        if (heading := HEADING.match(line)) and not re.search(r"^\S*/\S* -|\s-m\s", heading[2]):
            return heading[1], parse_label(heading[2].replace("`", "").strip(DECORATION))
        words = TAG.sub("", line).replace("`", "").strip(DECORATION)
        lead, colon, tail = words.partition(":")
        named = parse_label(lead)
        # `master: anything` is a label, but `main: anything` is how a program logs.
        if colon and named.side and not named.rest and (lead != "main" or not parse_label(tail).rest):
            return "side", Label(named.side, parse_label(tail).commit)
        longest = 16 if line.endswith(":") else 8
        if not re.search(r"[^\W\d]", words) or len(words.split()) > longest or PROGRAM_OUTPUT.search(words):
            return None
        label = parse_label(words)
        if (label.rest and words.endswith((".", "!", "?"))) or (
            self.in_log and label.rest and line[-1] != ":"
        ):
            return None
        return "side" if label.side else "line", label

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

"""The log that all of llama.cpp's programs write. Of its many lines, only that of a crash says anything."""

import re

from benchdata.formats.figures import fault
from benchdata.problems import Kind
from benchdata.table import Record

SIGNATURE = re.compile(
    r"""\d\.\d\d\.\d{3}\.\d{3}\ [IWED]\b                         # 0.11.107.311 I
    | ^[^:]{6,20}:\d\d:\d\d\ \S++\ [\w.-]++\[\d++\]:            # Mar 03 12:00:00 box llama-server[812]:
    | (?:^|(?<=[\]|:]\ ))                                        # also behind a router's or container's name:
      (?: (?:srv|slot|que|res|cmn)\ ++[\w()]++:                  # slot print_timing:
        | (?:llama|ggml|common|load|print|sched|system)_[a-z_]++\ *+:\ +\S   # load_tensors: done
        | (?:INFO|VERB|WARN|ERR)\ \[                             # INFO [ print_timings]
      )
    """,
    re.VERBOSE,
)
CRASH = re.compile(
    r"""(?:CUDA|ROCm|HIP)\ error:\ | Segmentation\ fault | Killed$ | Abort(?:ed$|\ trap) | terminate\ called
    | zsh:\ (?:abort|killed|segmentation) | (?:\S++\ )?GGML_ASSERT[(:]      # all at the start of a line
    """,
    re.VERBOSE,
)
# The one message that takes several lines. It ends with a made-up chat, which may hold any text.
CHAT_TEMPLATE = re.compile(
    r"chat template, (?:chat_template: (?:(?!eval time|chat template, ).){0,40000}?)?"
    r"example_format: '(?:(?!eval time).){0,4000}?'(?=\r?$)",
    re.DOTALL | re.MULTILINE,
)


def measure_line(line: str) -> list[Record]:
    """Return a fault if the line tells of a crash."""
    has_crashed = CRASH.match(line) or "(core dumped)" in line or ": Compute error." in line
    return [fault(Kind.NOT_MEASURED, f"it says {line[:60]!r}")] if has_crashed else []


def without_chat_templates(text: str) -> str:
    """Cut short the chat template that a server logs. All lines keep their numbers."""
    return CHAT_TEMPLATE.sub(lambda message: "chat template" + "\n" * message[0].count("\n"), text)

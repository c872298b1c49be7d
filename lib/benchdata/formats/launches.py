"""Which of all that a launch printed are its results. A model's reply never is."""

import re

from benchdata.formats.scanner import Scanned, scan_bytes
from benchdata.table import HAND_MADE, Record
from benchdata.text.captions import Given
from benchdata.text.headings import LABEL_KEYS

Stream = tuple[str, bytes]  # the name and the contents of standard output or standard error

# `A=1 bin/llama-cli …`, `'my build/llama-completion' …` or `llama cli …`
WRITER_IN_COMMAND = re.compile(
    r"""(?:\w+=\S*\s+)*(?:['"][^'"]*[/\\]|\S*[/\\])?llama[- ](?:cli|completion)(?:\.exe)?['"]?(?:\s|$)"""
)
WRITER_IN_LOG = re.compile(rb"sampler seed: |generate: n_ctx = ")


def scan_launch(command: str, output: Stream, log: Stream, given: Given) -> Scanned:
    """Return a launch's measurements and problems, from its standard output or else its standard error.

    If a model wrote text, only the timings count.
    """
    if WRITER_IN_COMMAND.match(command):
        records, problems = _timings(log, given)
        records = records or _rates_of_llama_cli(output, given)
    elif WRITER_IN_LOG.search(log[1]):
        records, problems = _timings(log, given)
    elif WRITER_IN_LOG.search(output[1]):  # a script joined the two
        records, problems = _timings(output, given)
    else:
        records, problems = _scan_unknown_program(output, log, given)
    for record in records:  # the run says which side it is, whatever looks like a label
        for key in LABEL_KEYS:
            record.pop(key, None)
    return records, problems


def _scan_unknown_program(output: Stream, log: Stream, given: Given) -> Scanned:
    """Prefer a benchmark's own results; then timings, beside which any table may be a reply; then a table."""
    printed, problems = scan_bytes(output[1], output[0], given)
    if any(record["tool"] not in ("timings", HAND_MADE) for record in printed):
        return printed, problems
    for stream in (output, log):
        timings, timing_problems = _timings(stream, given)
        if timings:
            return timings, timing_problems
    if printed:
        return printed, problems
    logged, log_problems = scan_bytes(log[1], log[0], given)
    return logged, problems + log_problems


def _timings(stream: Stream, given: Given) -> Scanned:
    records, problems = scan_bytes(stream[1], stream[0], given, with_prose=False)
    return [record for record in records if record["tool"] == "timings"], problems


def _rates_of_llama_cli(output: Stream, given: Given) -> list[Record]:
    """Return the two rates that follow the reply. They count no tokens, unlike a timing block in it."""
    records, _ = _timings(output, given)
    return [record for record in records if "info_tokens" not in record][-2:]

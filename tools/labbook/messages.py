"""Progress, warnings and errors. They all pass through here to standard error, so none shows a secret."""

import sys

from benchdata.show.privacy import without_secrets
from benchdata.table import format_cell


def say(*messages: str) -> None:
    """Print messages on standard error, after all that was printed on standard output."""
    sys.stdout.flush()
    for message in messages:
        lines = [format_cell(line) for line in without_secrets(message).splitlines()]
        print("\n".join(lines), file=sys.stderr)

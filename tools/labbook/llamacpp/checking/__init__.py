"""Check that a side of a run computes the same as the baseline, with llama.cpp's own tools.

`operations` checks what test-backend-ops times, `servers` llama-server, and `models` any other program.
For that, `setups` says how the timed command runs its model, `readings` what work it timed, and `perplexity`
repeats both on our text.
"""

from benchdata.formats.run_record import Finding, Output
from labbook.llamacpp.checking.models import check_models
from labbook.llamacpp.checking.operations import check_operations, times_operations
from labbook.llamacpp.checking.servers import check_servers
from labbook.llamacpp.checking.setups import read_setups
from labbook.llamacpp.checking.tools import LOG_FILE, PERPLEXITY, CannotCheck, Checker, TimedSide
from labbook.llamacpp.commands import Command
from labbook.llamacpp.serving.jobs import Jobs
from labbook.llamacpp.serving.load import is_server

__all__ = ["LOG_FILE", "PERPLEXITY", "SKIPPED", "Checker", "TimedSide", "check_output", "needs_perplexity"]

SKIPPED = Finding(verdict=Output.NOT_CHECKED, reason="The check was switched off.")


def check_output(checker: Checker, baseline: TimedSide, change: TimedSide, jobs: Jobs | None) -> Finding:
    """Check what the change's command times: single operations, a model or, with `jobs`, a server."""
    try:
        if jobs:
            return check_servers(checker, jobs, baseline, change)
        if times_operations(baseline.command) and times_operations(change.command):
            return check_operations(checker, baseline, change)
        return check_models(checker, baseline, change)
    except CannotCheck as obstacle:
        return Finding(verdict=Output.NOT_CHECKED, reason=str(obstacle))


def needs_perplexity(command: Command) -> bool:
    """Tell whether the check of this command has a use for llama-perplexity."""
    return times_operations(command) or (bool(read_setups(command)) and not is_server(command))

"""Check that the two sides of a run compute the same, with llama.cpp's own tools."""

from benchdata.formats.runs import Output
from labbook.llamacpp.checking.models import check_models
from labbook.llamacpp.checking.operations import check_operations, is_on_cpu, times_operations
from labbook.llamacpp.checking.setups import read_setups
from labbook.llamacpp.checking.tools import LOG_FILE, PERPLEXITY, CannotCheck, Finding, Sides
from labbook.llamacpp.commands import Command

__all__ = ["LOG_FILE", "PERPLEXITY", "SKIPPED", "Finding", "Sides", "check_output", "needs_perplexity"]

SKIPPED = Finding(Output.NOT_CHECKED, "The check was switched off.")


def check_output(sides: Sides) -> Finding:
    """Check what the sides' commands time: single operations, or a model."""
    try:
        if all(map(times_operations, sides.commands.values())):
            return check_operations(sides)
        return check_models(
            sides, read_setups(sides.commands["before"]), read_setups(sides.commands["after"])
        )
    except CannotCheck as obstacle:
        return Finding(Output.NOT_CHECKED, str(obstacle))


def needs_perplexity(command: Command) -> bool:
    """Tell whether the check of this command has a use for llama-perplexity."""
    return is_on_cpu(command) if times_operations(command) else bool(read_setups(command))

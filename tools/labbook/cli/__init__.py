"""The `labbook` command, and its exit statuses.

Results go to standard output, progress and warnings to standard error. Each subcommand imports
Numba, matplotlib, gguf or Jupyter only once it runs, so that the others start quickly.
"""

import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from benchdata.errors import ChoiceNeeded, InputError
from labbook.cli import files, launching, pages, results
from labbook.cli.output import command_to_paste
from labbook.errors import RunError, SideFailed
from labbook.messages import say

EXPECTED_ERRORS = (InputError, OSError, RunError)  # shown as a message, without a traceback
BISECT_STATUSES = {"good": 0, "bad": 1, "skip": 125, "stop": 128}


class Labbook(TyperGroup):
    """The top command. It puts its arguments in the context's `obj`, and answers `git bisect run`.

    git takes any status below 128 as a verdict on the commit. So with `--bisect`, every ending but an
    answer from `run` must stop git. That includes a mistyped `run`, which no subcommand would see.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.obj = list(args)
        if not _has_bisect(ctx.obj):
            return super().parse_args(ctx, args)
        with _stopping_git_on_failure():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        if not _has_bisect(ctx.obj):
            with _choices_as_commands(ctx.obj):
                return super().invoke(ctx)
        with _stopping_git_on_failure(), _choices_as_commands(ctx.obj):
            verdict, reason = super().invoke(ctx) or ("stop", "No commit was marked.")
            say(f"Bisect: {verdict}. {reason}")
        sys.exit(BISECT_STATUSES[verdict])


app = typer.Typer(
    cls=Labbook,
    help="A workbook on llama.cpp's softmax and flash attention, and tools to compare benchmarks.",
    no_args_is_help=True,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(pages.build)
app.command()(pages.export)
app.command()(pages.lab)
app.command()(pages.new)
app.command()(results.read)
app.command()(results.compare)
app.command()(launching.run)
app.command()(launching.replay)
app.command()(files.stand_in)
app.command()(files.tiny_model)
app.command()(files.cache)
app.command()(launching.bench)


def main() -> None:
    """Run the command line. Exit with 2 for input that cannot be used, and with 1 for work that failed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="labbook")
    except EXPECTED_ERRORS as error:
        _show_error(error)
        cause = error.cause if isinstance(error, SideFailed) else error
        sys.exit(1 if isinstance(cause, RunError) else 2)


def _has_bisect(arguments: list[str]) -> bool:
    """Look at the raw arguments, since the answer is also needed when they do not parse."""
    return any(word == "--bisect" or word.startswith("--bisect=") for word in arguments)


@contextmanager
def _choices_as_commands(arguments: list[str]) -> Iterator[None]:
    """Where the input can be read in several ways, offer the user's own command with each of them."""
    try:
        yield
    except ChoiceNeeded as error:
        commands = [command_to_paste(arguments, {f"--{option}": value}) for option, value in error.choices]
        raise InputError("\n".join([error.reason, *commands])) from None


@contextmanager
def _stopping_git_on_failure() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        try:
            _show_error(error)
            say("Bisect: stop. No commit was marked.")
        except OSError:
            # Our own output cannot be written. A normal exit would try again, and end with status 120.
            os._exit(BISECT_STATUSES["stop"])
        sys.exit(BISECT_STATUSES["stop"])


def _show_error(error: BaseException) -> None:
    if isinstance(error, (KeyboardInterrupt, SystemExit, typer.Exit, typer.Abort)):
        return  # these have no message
    if isinstance(error, EXPECTED_ERRORS):
        say(f"labbook: {error}")
    elif hasattr(error, "show"):  # a usage error, whose class differs between Typer's releases
        error.show()
    else:
        traceback.print_exception(error)

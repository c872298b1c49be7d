"""The `labbook` command. Results go to standard output, progress and warnings to standard error.

Each command imports what is heavy only once it runs.
"""

import io
import sys
from contextlib import nullcontext

import typer

from benchdata import InputError
from labbook.cli import bench, compare, models, pages, read, replay, run, studies
from labbook.cli.bisecting import answering_git
from labbook.cli.presenting import warn
from labbook.errors import RunError

app = typer.Typer(
    help="A workbook on llama.cpp's softmax and flash attention, and tools to compare benchmarks.",
    no_args_is_help=True,
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(pages.build, pages.export, studies.lab, studies.new),
    *(read.read, compare.compare, run.run, replay.replay),
    *(models.stand_in, models.tiny_model, models.cache, bench.bench),
):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    is_bisecting = any(word.partition("=")[0] == "--bisect" for word in sys.argv)
    with answering_git() if is_bisecting else nullcontext():
        _run_command()


def _run_command() -> None:
    try:
        app(prog_name="labbook")
    except (InputError, OSError) as error:
        warn([f"labbook: {error}"])
        sys.exit(2)
    except RunError as error:
        warn([f"labbook: {error}"])
        sys.exit(1)

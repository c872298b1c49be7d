"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from labbook.parameters import COMPARE_OPTIONS, as_compare_options

ReadFormat = StrEnum("ReadFormat", "table csv json")
CompareFormat = StrEnum("CompareFormat", "table md csv json")
Paths = Annotated[list[str], Argument(help="Files or folders; - is standard input.")]

# What `run` and `replay` share.
CMake = Annotated[list[str] | None, Option(metavar="OPTIONS", help="For the builds: '-DGGML_CUDA=ON'.")]
CoolDown = Annotated[float, Option(min=0, max=86_400, metavar="SECONDS", help="A pause between launches.")]
NoCheck = Annotated[bool, Option("--no-check", help="Do not check that the sides compute the same.")]

# What `read`, `compare`, `run` and `new` share.
Unit = Annotated[
    str | None, Option("--unit", metavar="UNIT", help="Of a table that names none: t/s, ms, ms/token.")
]
Test = Annotated[
    str | None, Option("--test", metavar="TEST", help="Of a table that names none: tg128, pp512.")
]

# What `compare` and `run` share.
By = Annotated[
    str | None, Option(metavar="SETTING", help="The sides are its values; or heading, table, commit.")
]
Threshold = Annotated[float, Option(min=0, metavar="PERCENT", help="Smaller changes count as the same.")]
Baseline = Annotated[str | None, Option(metavar="SIDE", help="The side that the others are compared with.")]
Names = Annotated[str, Option(metavar="A,B", help="Your own names for the sides, in the order shown.")]
Where = Annotated[
    list[str] | None, Option(metavar="CONDITION", help="Keep rows: fa=1, depth>=4096, verdict=slower.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Write a figure, as .png or .svg.")]
PlotX = Annotated[str | None, Option(metavar="SETTING", help="The figure's x axis; by default depth or B.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained report.")]
FailOnRegression = Annotated[
    bool, Option("--fail-on-regression", help="Exit 1 if a row is slower or missing; 2 if unsettled.")
]
FailOnUnclear = Annotated[
    bool, Option("--fail-on-unclear", help="As --fail-on-regression, and also if a loss is not ruled out.")
]


def for_compare(context: Context) -> dict[str, Any]:
    """Return those of a command's options that are keywords of `compare`."""
    return as_compare_options({name: context.params.get(name) for name in COMPARE_OPTIONS})

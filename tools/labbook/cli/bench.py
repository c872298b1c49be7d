"""`labbook bench`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from labbook.cli.arguments import ReadFormat
from labbook.cli.read import print_measurements
from labbook.parameters import assignments

Device = StrEnum("Device", "cpu gpu")


def bench(
    experiments: Annotated[list[str] | None, Argument(help="Such as split-k; none lists them.")] = None,
    parameter: Annotated[
        list[str] | None,
        Option("--parameter", "-p", metavar="KEY=VALUE", help="For each experiment that has KEY."),
    ] = None,
    device: Device = Device.cpu,
    repetitions: Annotated[int, Option(min=1)] = 15,
    format: ReadFormat = ReadFormat.table,
) -> None:
    """Time our own softmax and attention."""
    from labbook.bench import catalogue
    from labbook.bench import run as time_kernels

    if not experiments:
        print(catalogue(device.value))
        return
    options = assignments(parameter or [])
    print_measurements(
        time_kernels(experiments, options, device=device.value, repetitions=repetitions), format
    )

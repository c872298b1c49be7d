"""`labbook replay`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labbook.cli.arguments import CMake, CoolDown
from labbook.cli.pages import finish
from labbook.cli.presenting import warn

On = StrEnum("On", "posted vulkan cpu")


def replay(
    name: Annotated[str, Argument(help="The pull request, such as pr12627.")],
    on: Annotated[On | None, Option(help="By default posted with --repo, and else cpu.")] = None,
    repo: Annotated[Path | None, Option(metavar="DIR", help="Your clone of llama.cpp.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the launches and the page; by default in runs/.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A real model in place of the stand-in.")
    ] = None,
    launches: Annotated[int | None, Option(min=1, max=100_000, help="For each side.")] = None,
    cmake: CMake = None,
    cool_down: CoolDown = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan, and do nothing.")] = False,
) -> None:
    """Repeat a pull request's experiment on real llama.cpp, and build its notebook on the results."""
    from benchdata.comparison import compare
    from labbook.llamacpp.recipes import find_recipe
    from labbook.llamacpp.replaying import Replay

    recipe = find_recipe(name, on.value if on else "posted" if repo else "cpu")
    plan = Replay(recipe, repo, out, model, launches or recipe.launches, cmake or [], cool_down)
    if dry_run:
        print(plan.in_words())
        return
    warn([plan.in_words(), ""])
    folders = plan.carry_out()
    for folder in folders:
        print(compare(folder), end="\n\n")

    from labbook.pages.build import build_notebooks
    from labbook.pages.catalogue import named

    notebook = named(recipe.name)
    sides = {side: [str(folder / side) for folder in folders] for side in ("before", "after")}
    parameters = {**sides, "live": False, "title": plan.title()}
    finish(*build_notebooks({notebook: parameters}, plan.folder))

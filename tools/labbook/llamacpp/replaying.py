"""`labbook replay`: build the two sides of a recipe, and run each of its commands."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError
from benchdata.formats.runs import SIDES
from labbook.llamacpp import cache, distributions, hardware
from labbook.llamacpp.commands import quote_word
from labbook.llamacpp.experiment import execute
from labbook.llamacpp.model import full_name, size_of, stand_ins, write_stand_in
from labbook.llamacpp.plan import RUNS, Plan, check_run_folder, with_builds
from labbook.llamacpp.recipes import Experiment, Recipe
from labbook.llamacpp.sources import Source, find_repository, find_source
from labbook.llamacpp.toolchain import find_toolchain
from labbook.llamacpp.weights import SCALE_SPREAD

TITLE_ENDINGS = {"posted": "as posted", "vulkan": "on Vulkan", "cpu": "on the CPU"}


@dataclass(frozen=True)
class Replay:
    """A recipe, with the options of `labbook replay`."""

    recipe: Recipe
    repo: Path | None
    out: Path | None
    model: Path | None
    launches: int | None  # None: as many as the recipe says
    cmake: list[str]
    cool_down: float
    checks_output: bool

    def __post_init__(self) -> None:
        if self.recipe.distribution and self.repo:
            raise InputError(f"--on {self.recipe.on} brings its own source. Leave out --repo.")
        if self.model and not self.model.expanduser().is_file():
            raise InputError(f"There is no model {self.model}.")

    @property
    def folder(self) -> Path:
        """The folder for the page, and for a run of each of the recipe's commands."""
        return (self.out or RUNS / f"{self.recipe.name}-{self.recipe.on}").expanduser()

    @property
    def title(self) -> str:
        name = re.sub(r"^pr(?=\d+$)", "#", self.recipe.name)
        return f"{name}, replayed {TITLE_ENDINGS.get(self.recipe.on, f'on {self.recipe.on}')}"

    def describe(self) -> str:
        """Say what `execute` would download, build and launch."""
        recipe = self.recipe
        opening = f"{self.title}. {recipe.about}"
        if recipe.by_hand:
            return f"{opening}\n{recipe.by_hand}"

        if recipe.distribution:
            source = f"{distributions.describe(recipe.distribution)}, downloaded once with pip"
            before, after = "that source", "that source"
        else:
            source = str(self.repo or "your clone")
            before, after = recipe.before, recipe.after
        stand_in = full_name(recipe.model)
        model = (
            self.model
            or f"the stand-in {stand_in}, with random weights ({size_of(stand_in) / 2**20:.0f} MiB)"
        )
        facts = [
            f"Needs: {hardware.describe(recipe.hardware)}; git, CMake and a C++ compiler",
            f"Source: {source}",
            "Before: " + ", with ".join(filter(None, [before, recipe.describe_patch("before")])),
            "After: " + ", with ".join(filter(None, [after, recipe.describe_patch("after")])),
            f"Built with: {' '.join(recipe.cmake + self.cmake) or 'the default options'}",
            f"MODEL: {model}",
            *(self._describe_command(name, experiment) for name, experiment in recipe.commands.items()),
            f"Output: {'checked first' if self.checks_output else 'not checked'}",
            f"Results: {self.folder}",
        ]
        return "\n  ".join([opening, *facts])

    def execute(self) -> list[Path]:
        """Build both sides, run each of the recipe's commands, and return the run folders."""
        recipe = self.recipe
        cmake = recipe.cmake + self.cmake
        experiments = {self.folder / name: experiment for name, experiment in recipe.commands.items()}

        # Refuse what can be refused before the first download or build.
        self._check_requirements()
        find_toolchain(cmake)
        for run_folder in experiments:
            check_run_folder(run_folder)

        repo = self._repository()
        refs = {"before": recipe.before, "after": recipe.after}
        sources = {side: find_source(repo, ref, recipe.make_patch(repo, side)) for side, ref in refs.items()}
        plans = {folder: self._plan(experiment, sources, cmake) for folder, experiment in experiments.items()}
        for run_folder, plan in plans.items():
            print(f"The launches go to {run_folder}.", file=sys.stderr)
            execute(plan, run_folder)
        return list(plans)

    def patch(self) -> bytes:
        """Return what the recipe changes on the side `after`, for `git apply`."""
        if not self.recipe.describe_patch("after"):
            raise InputError(f"{self.recipe.name} lays no patch on its changed side.")
        patch = self.recipe.make_patch(self._repository(), "after")
        return patch.text if patch else b""

    def _repository(self) -> Path:
        if not self.recipe.distribution and not self.repo:
            raise InputError(f"--on {self.recipe.on} builds commits. Give --repo a clone of llama.cpp.")
        return find_repository(self.repo) if self.repo else distributions.fetch(self.recipe.distribution)

    def _plan(self, experiment: Experiment, sources: dict[str, Source], cmake: list[str]) -> Plan:
        if self.model and not experiment.model:
            model = self.model.expanduser()
        else:
            model = _cached_stand_in(full_name(experiment.model or self.recipe.model))
        placeholder = re.compile(r"\bMODEL\b")
        typed = {
            side: placeholder.sub(lambda _: quote_word(str(model)), line)
            for side, line in experiment.typed().items()
        }
        plan = Plan(
            typed, self._launches(experiment), cool_down=self.cool_down, checks_output=self.checks_output
        )
        return with_builds(
            plan, dict.fromkeys(SIDES, sources["after"]) if experiment.is_switch else sources, cmake
        )

    def _launches(self, experiment: Experiment) -> int:
        return self.launches or experiment.launches or self.recipe.launches

    def _describe_command(self, name: str, experiment: Experiment) -> str:
        details = [f"{self._launches(experiment)} launches a side"]
        if experiment.model:
            details.append(f"on the stand-in {full_name(experiment.model)}")
        if experiment.is_switch:
            details.append(f"the changed build with {experiment.before!r} and with {experiment.after!r}")
        return f"Command {name} ({', '.join(details)}): {experiment.command}"

    def _check_requirements(self) -> None:
        if self.recipe.by_hand:
            raise InputError(
                "labbook cannot build for that hardware. Follow the steps above, or try --on cpu."
            )
        if missing := hardware.find_missing(self.recipe.hardware):
            raise InputError(
                f"This needs {hardware.describe(missing)}, which was not found. Nothing was built."
            )


def _cached_stand_in(name: str) -> Path:
    file_name = f"stand-in-{name}.gguf"
    model = stand_ins()[name]
    is_quantised = model["format"] != "F16"
    entry = cache.entry_path("model", model | {"scale_spread": SCALE_SPREAD} if is_quantised else model)
    cache.get_or_create(entry, file_name, lambda folder: write_stand_in(name, folder / file_name))
    return entry / file_name

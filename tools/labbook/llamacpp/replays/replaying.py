"""`labbook replay`: build the two sides of a recipe, and run each of its commands."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError
from benchdata.problems import Problem
from benchdata.show.privacy import without_secrets
from labbook.errors import NothingTimedChanged, RunError, WrongExperiment
from labbook.llamacpp import cache
from labbook.llamacpp.building.builds import build
from labbook.llamacpp.building.sources import Source, find_repository, find_source
from labbook.llamacpp.building.toolchain import find_toolchain
from labbook.llamacpp.commands import parse_command, quote_word
from labbook.llamacpp.launching.experiment import execute
from labbook.llamacpp.launching.folder import RUNS, check_run_folder
from labbook.llamacpp.launching.plan import Method, Plan
from labbook.llamacpp.launching.planning import BuildOptions, check_reaches, plan_builds
from labbook.llamacpp.libraries import with_built_program
from labbook.llamacpp.models.stand_ins import full_name, size_of, stand_ins, write_stand_in
from labbook.llamacpp.models.weights import SCALE_SPREAD
from labbook.llamacpp.processes import open_launcher
from labbook.llamacpp.replays import distributions, hardware
from labbook.llamacpp.replays.recipes import Recipe, RecipeCommand
from labbook.llamacpp.serving.load import LoadOptions
from labbook.messages import say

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
            f"Output: {'checked' if self.checks_output else 'not checked'}",
            f"Results: {self.folder}",
        ]
        return without_secrets("\n  ".join([opening, *facts]))

    def execute(self) -> dict[Path, list[Problem]]:
        """Build both sources, and run each command. Return the run folders, with the doubts of old ones."""
        recipe = self.recipe
        cmake = recipe.cmake + self.cmake
        experiments = {self.folder / name: experiment for name, experiment in recipe.commands.items()}

        # Refuse what can be refused before the first download or build.
        self._check_requirements()
        find_toolchain(cmake)
        for run_folder in experiments:
            check_run_folder(run_folder)

        repo = self._repository()
        before = find_source(repo, recipe.before, recipe.make_patch(repo, "before"))
        after = find_source(repo, recipe.after, recipe.make_patch(repo, "after"))
        self._check_reach(after, cmake)
        plans = {}
        for folder, experiment in experiments.items():
            try:
                plans[folder] = self._plan(experiment, before, after, cmake)
            except NothingTimedChanged as finding:
                say(f"{finding} So the command {folder.name} gets no verdict.")
            except WrongExperiment as refusal:
                raise InputError(_as_advice_for(recipe, refusal)) from None
        doubts = {}
        for folder, plan in plans.items():
            say(f"The launches go to {folder}.")
            doubts[folder] = execute(plan, folder).problems
        return doubts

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

    def _check_reach(self, after: Source, cmake: list[str]) -> None:
        """Refuse a model on which both sides would run the same code."""
        reach = self.recipe.reach
        if reach is None:
            return
        command = parse_command(self._with_model(reach.command))
        program = build(after, command.program_name, find_toolchain(cmake)).program
        with open_launcher() as launcher:
            outcome = launcher.launch(with_built_program(command, program), timeout=None)
        if outcome.failure:
            raise RunError(f"{command.program_name} {outcome.failure}:\n{outcome.last_lines()}")
        if reach.prints.encode() not in outcome.stdout + outcome.stderr:
            raise InputError(f"{reach.otherwise} Nothing was timed. Give another --model.")

    def _with_model(self, typed: str, fixed_stand_in: str = "") -> str:
        if self.model and not fixed_stand_in:
            model = self.model.expanduser()
        else:
            model = _cached_stand_in(full_name(fixed_stand_in or self.recipe.model))
        return re.sub(r"\bMODEL\b", lambda _: quote_word(str(model)), typed)

    def _plan(self, experiment: RecipeCommand, before: Source, after: Source, cmake: list[str]) -> Plan:
        typed = [self._with_model(line, experiment.model) for line in experiment.typed()]
        sources = [before, after]
        if experiment.is_switch:  # whose code has to be built all the same
            check_reaches(parse_command(typed[0]).program_name, before, after, find_toolchain(cmake))
            sources = [after] * len(typed)
        prompts = self.recipe.file.parent / experiment.prompts if experiment.prompts else None
        method = Method(
            self._launches(experiment),
            cool_down=self.cool_down,
            checks_output=self.checks_output,
            ladder=experiment.ladder,
            load_options=LoadOptions(tuple(experiment.requests), experiment.users, prompts),
        )
        return plan_builds(typed, sources, BuildOptions(cmake, self.recipe.diverged), method)

    def _launches(self, experiment: RecipeCommand) -> int:
        return self.launches or experiment.launches or self.recipe.launches

    def _describe_command(self, name: str, experiment: RecipeCommand) -> str:
        details = [f"{self._launches(experiment)} launches a side"]
        if experiment.model:
            details.append(f"on the stand-in {full_name(experiment.model)}")
        if experiment.requests:
            details.append(f"{experiment.users or 1} at a time of {' and '.join(experiment.requests)}")
        if experiment.is_switch:
            switches = " and with ".join(map(repr, [experiment.before, *experiment.after]))
            details.append(f"the changed build with {switches}{', as a ladder' if experiment.ladder else ''}")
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


def _as_advice_for(recipe: Recipe, refusal: WrongExperiment) -> str:
    """Write the options that would mend a run as a recipe's fields."""
    lines = [str(refusal)]
    for purpose, options in refusal.alternatives.items():
        for option, value in options.items():
            text = json.dumps([*recipe.cmake, value] if option == "--cmake" else value or True)
            lines += [f"{purpose}, write in {recipe.file.name}:", f"  {option.removeprefix('--')} = {text}"]
    return "\n".join(lines)


def _cached_stand_in(name: str) -> Path:
    file_name = f"stand-in-{name}.gguf"
    key = stand_ins()[name]  # all that decides the file's bytes
    if key["format"] != "F16":
        key["scale_spread"] = SCALE_SPREAD
    entry = cache.entry_path("model", key)
    cache.get_or_create(entry, file_name, lambda folder: write_stand_in(name, folder / file_name))
    return entry / file_name

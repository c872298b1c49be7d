"""`labbook replay`: carry out a recipe."""

from dataclasses import dataclass
from pathlib import Path

from benchdata import InputError
from labbook.llamacpp import cache, distributions, hardware
from labbook.llamacpp.commands import quoted
from labbook.llamacpp.experiment import execute
from labbook.llamacpp.folder import check_usable
from labbook.llamacpp.model import size_of, stand_ins, write_stand_in
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.recipes import Recipe
from labbook.llamacpp.refs import RUNS, with_builds
from labbook.llamacpp.sources import find_source, repository
from labbook.llamacpp.toolchain import find_toolchain

PLACES = {"posted": "as posted", "vulkan": "on Vulkan", "cpu": "on the CPU"}


@dataclass(frozen=True)
class Replay:
    recipe: Recipe
    repo: Path | None
    out: Path | None
    model: Path | None
    launches: int
    cmake: list[str]
    cool_down: float

    def __post_init__(self) -> None:
        if self.recipe.distribution and self.repo:
            raise InputError(f"--on {self.recipe.on} brings its own source. Leave out --repo.")
        if self.model and not self.model.expanduser().is_file():
            raise InputError(f"There is no model {self.model}.")

    @property
    def folder(self) -> Path:
        return (self.out or RUNS / f"{self.recipe.name}-{self.recipe.on}").expanduser()

    def title(self) -> str:
        return f"#{self.recipe.name[2:]}, replayed {PLACES[self.recipe.on]}"

    def in_words(self) -> str:
        recipe = self.recipe
        if recipe.by_hand:
            return f"{self.title()}. {recipe.about}\n{recipe.by_hand}"
        source = distributions.in_words(recipe.distribution) if recipe.distribution else ""
        stand_in = (
            f"the stand-in {recipe.model}, with random weights ({size_of(recipe.model) / 2**20:.0f} MiB)"
        )
        facts = [
            ("Needs", f"{hardware.in_words(recipe.hardware)}; git, CMake and a C++ compiler"),
            ("Source", f"{source}, downloaded once with pip" if source else self.repo or "your clone"),
            (
                "Before",
                ", with ".join(filter(None, ["that source" if source else recipe.before, recipe.switch()])),
            ),
            ("After", "that source as it is" if source else recipe.after),
            ("Built with", " ".join(recipe.cmake + self.cmake) or "the default options"),
            ("MODEL", self.model or stand_in),
            *(("Command", command) for command in recipe.commands.values()),
            ("Launches", f"{self.launches} a side, in turn, after 1 discarded"),
            ("Results", self.folder),
        ]
        return "\n".join([f"{self.title()}. {recipe.about}", *(f"  {name}: {fact}" for name, fact in facts)])

    def carry_out(self) -> list[Path]:
        """Returns the run folder of each command. What can be refused is refused before the first build."""
        recipe, cmake = self.recipe, self.recipe.cmake + self.cmake
        folders = {self.folder / name: command for name, command in recipe.commands.items()}
        self._check()
        find_toolchain(cmake)
        for folder in folders:
            check_usable(folder)
        repo = repository(self.repo) if self.repo else distributions.repository_of(recipe.distribution)
        sources = {
            "before": find_source(repo, recipe.before, recipe.patch(repo)),
            "after": find_source(repo, recipe.after),
        }
        model = quoted(self.model.expanduser() if self.model else _kept_stand_in(recipe.model))
        for folder, command in folders.items():
            typed = dict.fromkeys(sources, command.replace("MODEL", model))
            execute(with_builds(Plan(typed, self.launches, None, 1, self.cool_down), sources, cmake), folder)
        return list(folders)

    def _check(self) -> None:
        recipe = self.recipe
        if recipe.by_hand:
            raise InputError(
                "labbook cannot build for that hardware. Follow the steps above, or try --on cpu."
            )
        if lacking := hardware.lacking(recipe.hardware):
            raise InputError(
                f"This needs {hardware.in_words(lacking)}, which was not found. Nothing was built."
            )
        if not recipe.distribution and not self.repo:
            raise InputError("--on posted builds the real commits. Give --repo a clone of llama.cpp.")


def _kept_stand_in(name: str) -> Path:
    file, folder = f"stand-in-{name}.gguf", cache.place("model", stand_ins()[name])
    return cache.kept(folder, file, lambda entry: write_stand_in(name, entry / file)) / file

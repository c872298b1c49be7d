"""`labbook replay`: repeat a pull request's experiment from its recipe in `data/replays/`."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record
from labbook.llamacpp import cache, distributions, hardware
from labbook.llamacpp.commands import quote_word
from labbook.llamacpp.experiment import execute
from labbook.llamacpp.model import size_of, stand_ins, write_stand_in
from labbook.llamacpp.plan import RUNS, Plan, check_run_folder, with_builds
from labbook.llamacpp.sources import Patch, diff_against, find_commit, find_repository, find_source, read_file
from labbook.llamacpp.toolchain import find_toolchain
from labbook.llamacpp.weights import SCALE_SPREAD
from labbook.locations import DATA

RECIPES = DATA / "replays"
TITLE_ENDINGS = {"posted": "as posted", "vulkan": "on Vulkan", "cpu": "on the CPU"}


@dataclass(frozen=True)
class Recipe:
    """How a pull request's idea is switched off and timed. `data/replays/README.md` explains the fields."""

    name: str
    on: str
    about: str
    hardware: list[str] = field(default_factory=list)
    distribution: str = ""
    before: str = "HEAD"
    after: str = "HEAD"
    edits: list[Record] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)
    cmake: list[str] = field(default_factory=list)
    model: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    launches: int = 10
    by_hand: str = ""

    def describe_patch(self) -> str:
        """Say what the recipe changes in the baseline's source. It is empty if nothing is changed."""
        files_by_edit: dict[tuple[str, str], list[str]] = {}
        for edit in self.edits:
            names = files_by_edit.setdefault((edit["old"], edit["new"]), [])
            names += [Path(file).name for file in edit["files"]]
        changes = [
            f'"{new}" for "{old}" in {", ".join(names)}' for (old, new), names in files_by_edit.items()
        ]
        changes += [f"{file} from {self.after}" for file in self.borrowed]
        return " and ".join(changes)

    def make_patch(self, repo: Path) -> Patch | None:
        """Return the recipe's changes to the baseline's source as a patch, or None if it has none."""
        before = find_commit(repo, self.before)
        after = find_commit(repo, self.after)
        new_texts = {file: read_file(repo, after, file) for file in self.borrowed}
        for edit in self.edits:
            for file in edit["files"]:
                text = new_texts.get(file) or read_file(repo, before, file)
                if edit["old"] not in text:
                    raise InputError(
                        f"The recipe does not fit: {file} at {self.before} has no {edit['old']!r}."
                    )
                new_texts[file] = text.replace(edit["old"], edit["new"])
        diff = diff_against(repo, before, new_texts)
        return Patch(self.describe_patch(), diff) if diff else None


def find_recipe(pull_request: str, on: str) -> Recipe:
    """Return the recipe of a pull request, such as `pr12627` or `#12627`, for this value of `--on`."""
    number = pull_request.lower().lstrip("#").removeprefix("pr").lstrip("-")
    name = f"pr{number}"
    known = sorted(file.stem for file in RECIPES.glob("pr*.toml"))
    if name not in known:
        raise InputError(f"There is no replay {pull_request!r}. Choose from {', '.join(known)}.")
    recipes = tomllib.loads((RECIPES / f"{name}.toml").read_text(encoding="utf-8"))
    if on not in recipes:
        raise InputError(f"{name} has no recipe for --on {on}. Choose from {', '.join(recipes)}.")
    return Recipe(name, on, **recipes[on])


@dataclass(frozen=True)
class Replay:
    """A recipe, with the options of `labbook replay`."""

    recipe: Recipe
    repo: Path | None
    out: Path | None
    model: Path | None
    launches: int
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
        return f"#{self.recipe.name.removeprefix('pr')}, replayed {TITLE_ENDINGS[self.recipe.on]}"

    def describe(self) -> str:
        """Say what `execute` would download, build and launch."""
        recipe = self.recipe
        opening = f"{self.title}. {recipe.about}"
        if recipe.by_hand:
            return f"{opening}\n{recipe.by_hand}"

        if recipe.distribution:
            source = f"{distributions.describe(recipe.distribution)}, downloaded once with pip"
            before, after = "that source", "that source as it is"
        else:
            source = str(self.repo or "your clone")
            before, after = recipe.before, recipe.after
        if changes := recipe.describe_patch():
            before += f", with {changes}"
        stand_in_size = size_of(recipe.model) / 2**20
        model = self.model or f"the stand-in {recipe.model}, with random weights ({stand_in_size:.0f} MiB)"
        facts = [
            f"Needs: {hardware.describe(recipe.hardware)}; git, CMake and a C++ compiler",
            f"Source: {source}",
            f"Before: {before}",
            f"After: {after}",
            f"Built with: {' '.join(recipe.cmake + self.cmake) or 'the default options'}",
            f"MODEL: {model}",
            *(f"Command: {command}" for command in recipe.commands.values()),
            f"Output: {'checked first' if self.checks_output else 'not checked'}",
            f"Launches: {self.launches} a side, in turn, after 1 discarded",
            f"Results: {self.folder}",
        ]
        return "\n  ".join([opening, *facts])

    def execute(self) -> list[Path]:
        """Build both sides, run each of the recipe's commands, and return the run folders."""
        recipe = self.recipe
        cmake = recipe.cmake + self.cmake
        commands = {self.folder / name: command for name, command in recipe.commands.items()}

        # Refuse what can be refused before the first download or build.
        self._check_requirements()
        find_toolchain(cmake)
        for run_folder in commands:
            check_run_folder(run_folder)

        repo = find_repository(self.repo) if self.repo else distributions.fetch(recipe.distribution)
        sources = {
            "before": find_source(repo, recipe.before, recipe.make_patch(repo)),
            "after": find_source(repo, recipe.after),
        }
        model = self.model.expanduser() if self.model else _cached_stand_in(recipe.model)
        for run_folder, command in commands.items():
            typed = dict.fromkeys(sources, command.replace("MODEL", quote_word(str(model))))
            plan = Plan(typed, self.launches, cool_down=self.cool_down, checks_output=self.checks_output)
            execute(with_builds(plan, sources, cmake), run_folder)
        return list(commands)

    def _check_requirements(self) -> None:
        if self.recipe.by_hand:
            raise InputError(
                "labbook cannot build for that hardware. Follow the steps above, or try --on cpu."
            )
        if missing := hardware.find_missing(self.recipe.hardware):
            raise InputError(
                f"This needs {hardware.describe(missing)}, which was not found. Nothing was built."
            )
        if not self.recipe.distribution and not self.repo:
            raise InputError("--on posted builds the real commits. Give --repo a clone of llama.cpp.")


def _cached_stand_in(name: str) -> Path:
    file_name = f"stand-in-{name}.gguf"
    model = stand_ins()[name]
    is_quantised = model["format"] != "F16"
    entry = cache.entry_path("model", model | {"scale_spread": SCALE_SPREAD} if is_quantised else model)
    cache.get_or_create(entry, file_name, lambda folder: write_stand_in(name, folder / file_name))
    return entry / file_name

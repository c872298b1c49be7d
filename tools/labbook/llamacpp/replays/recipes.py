"""A recipe: the two sides of a replay, and their commands. docs/reference/replays.md has its fields."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveInt

from benchdata import InputError
from benchdata.table import Record
from labbook.llamacpp.building.sources import Patch, diff_against, find_commit, read_file
from labbook.llamacpp.replays.hardware import REQUIREMENTS
from labbook.locations import DATA
from labbook.toml_files import Fields, checked, read_toml

RECIPES = DATA / "replays"


class Edit(Fields):
    files: list[str]
    old: str
    new: str


class Reach(Fields):
    """A command of the changed build that `prints` some text if the model reaches the change."""

    command: str
    prints: str
    otherwise: str = "This model never reaches the change."


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_table(value: object) -> object:
    return {"command": value} if isinstance(value, str) else value


class RecipeCommand(Fields):
    """One command of a recipe. With variables for `before` and `after`, all sides are the changed build."""

    command: str
    before: str = ""
    after: Annotated[list[str], BeforeValidator(_as_list)] = Field([""], min_length=1)  # one for each side
    ladder: bool = False
    requests: list[str] = Field(default_factory=list)  # these three are for llama-server
    users: PositiveInt | None = None
    prompts: str = ""
    model: str = ""  # a stand-in that is used whatever model the user gives
    launches: PositiveInt | None = None

    @property
    def is_switch(self) -> bool:
        return bool(self.before) or self.after != [""]

    def typed(self) -> list[str]:
        """Return each side's command, with `MODEL` still in it."""
        return [f"{variables} {self.command}".strip() for variables in [self.before, *self.after]]


class Recipe(Fields):
    """One table of a recipe's file."""

    file: Path
    on: str
    about: str = ""
    hardware: list[str] = Field(default_factory=list)
    distribution: str = ""
    before: str = "HEAD"
    after: str = "HEAD"
    diverged: bool = False
    edits: list[Edit] = Field(default_factory=list)
    borrowed: list[str] = Field(default_factory=list)
    before_patch: str = ""
    after_patch: str = ""
    after_edits: list[Edit] = Field(default_factory=list)
    after_files: dict[str, str] = Field(default_factory=dict)
    change_from: str = ""
    cmake: list[str] = Field(default_factory=list)
    model: str = "tiny"
    commands: dict[str, Annotated[RecipeCommand, BeforeValidator(_as_table)]] = Field(default_factory=dict)
    reach: Reach | None = None
    launches: PositiveInt = 10
    notebook: str = ""
    by_hand: str = ""

    @property
    def name(self) -> str:
        return self.file.stem

    def describe_patch(self, side: str) -> str:
        """Say what the recipe changes in a side's source. It is empty if nothing is changed."""
        if side == "before":
            changes = _describe_edits(self.edits) + [f"{file} from {self.after}" for file in self.borrowed]
        else:
            places = [self.file.parent / name for name in self.after_files.values()]
            changes = [f"the {'folder' if place.is_dir() else 'file'} {place.name}" for place in places]
            if self.after_edits:
                edited = {Path(file).name for edit in self.after_edits for file in edit.files}
                changes.append(f"edits to {', '.join(sorted(edited))}")
        if patch := self._patch_file(side):
            changes.append(f"the patch {Path(patch).name}")
        return " and ".join(changes)

    def make_patch(self, repo: Path, side: str) -> Patch | None:
        """Return the recipe's changes to a side's source as one patch, or None if it has none."""
        ref = self.before if side == "before" else self.after
        commit = find_commit(repo, ref)
        if side == "before":
            new_texts = {file: read_file(repo, find_commit(repo, self.after), file) for file in self.borrowed}
        else:
            new_texts = self._new_files()
        for edit in self.edits if side == "before" else self.after_edits:
            for file in edit.files:
                text = new_texts.get(file) or read_file(repo, commit, file)
                if edit.old not in text:
                    raise InputError(f"The recipe does not fit: {file} at {ref} has no {edit.old!r}.")
                new_texts[file] = text.replace(edit.old, edit.new)

        diff = diff_against(repo, commit, new_texts)
        if patch := self._patch_file(side):
            diff += self._read_beside(patch)
        return Patch(self.describe_patch(side), diff) if diff else None

    def check_files(self) -> None:
        """Refuse a recipe that names a file which does not lie beside it."""
        for name in filter(None, [self.before_patch, self.after_patch]):
            self._read_beside(name)
        self._new_files()

    def _new_files(self) -> dict[str, str]:
        """Return the text of each of `after_files` under its path in the source. A folder gives its files."""
        names: dict[str, str] = {}
        for path, name in self.after_files.items():
            inside = sorted(file.name for file in (self.file.parent / name).glob("[!.]*"))
            names |= {f"{path}/{file}": f"{name}/{file}" for file in inside} or {path: name}
        return {path: os.fsdecode(self._read_beside(name)) for path, name in names.items()}

    def _patch_file(self, side: str) -> str:
        return self.before_patch if side == "before" else self.after_patch

    def _read_beside(self, name: str) -> bytes:
        file = self.file.parent / name
        if not file.is_file():
            raise InputError(f"{self.file} names {name}, and there is no file {file}.")
        return file.read_bytes()


def find_recipe(name: str, on: str | None, has_repo: bool = False) -> Recipe:
    """Return one table of a recipe.

    Args:
        name: One of ours, such as `decode`, `pr12627` or `#12627`; or a FILE.toml.
        on: The table. Without it, that is a file's only one, or `posted` with a repository, or else `cpu`.
        has_repo: Whether the user gave a clone of llama.cpp.
    """
    recipe = _read_recipe(_find_file(name, Path()), on, has_repo)
    if recipe.change_from:
        recipe = _with_change_from(recipe)
    recipe.check_files()
    return recipe


def _read_recipe(file: Path, on: str | None, has_repo: bool) -> Recipe:
    tables = read_toml(file)
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"{file} must have its fields under a heading: [cpu], [vulkan] or [posted].")
    if on is None:
        usual = "posted" if has_repo else "cpu"
        on = next(iter(tables)) if len(tables) == 1 else usual
    if on not in tables:
        raise InputError(f"{file.stem} has no recipe for --on {on}. Choose from {', '.join(tables)}.")
    return _read_table(file, on, tables[on])


def _find_file(name: str, folder: Path) -> Path:
    if name.lower().endswith(".toml"):
        file = folder / Path(name).expanduser()
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        return file.absolute()
    ours = {file.stem: file for file in sorted(RECIPES.glob("*.toml")) if file.stem != "distributions"}
    number = name.lower().lstrip("#").removeprefix("pr").lstrip("-")
    for stem in (name.lower(), f"pr{number}"):
        if stem in ours:
            return ours[stem]
    raise InputError(f"There is no replay {name!r}. Choose from {', '.join(ours)}, or name a FILE.toml.")


def _read_table(file: Path, on: str, table: Record) -> Recipe:
    recipe = checked(Recipe, table | {"file": file, "on": on}, file)
    if unknown := set(recipe.hardware) - REQUIREMENTS.keys():
        raise InputError(
            f"{file} names the hardware {min(unknown)!r}. Choose from {', '.join(REQUIREMENTS)}."
        )
    for name in recipe.commands:
        if not name or Path(name).name != name or name.startswith("."):
            raise InputError(f"In {file}, commands.{name} needs a name that suits a folder.")
    if not recipe.commands and not recipe.by_hand:
        raise InputError(f"{file} has no command. Add one like commands.model = 'llama-bench -m MODEL'.")
    return recipe


def _with_change_from(recipe: Recipe) -> Recipe:
    """Take over the source and the change of the recipe that `change_from` names, or of one that it names."""
    seen, other, hardware = set(), recipe, recipe.hardware
    while other.change_from:
        seen.add((other.file.resolve(), other.on))
        other = _read_recipe(_find_file(other.change_from, other.file.parent), "cpu", has_repo=False)
        hardware = [*other.hardware, *hardware]
        if (other.file.resolve(), other.on) in seen:
            raise InputError(
                f"In {recipe.file}, change_from leads in a circle. Name a recipe that has a change."
            )
    shared: Record = {
        "distribution": other.distribution,
        "hardware": hardware,
        "after_files": {path: str(other.file.parent / name) for path, name in other.after_files.items()},
        "after_edits": other.after_edits,
    }
    if other.after_patch and not recipe.after_patch:
        shared["after_patch"] = str(other.file.parent / other.after_patch)
    return recipe.model_copy(update=shared)


def _describe_edits(edits: list[Edit]) -> list[str]:
    files_by_edit: dict[tuple[str, str], list[str]] = {}
    for edit in edits:
        names = files_by_edit.setdefault((edit.old, edit.new), [])
        names += [Path(file).name for file in edit.files]
    return [f'"{new}" for "{old}" in {", ".join(names)}' for (old, new), names in files_by_edit.items()]

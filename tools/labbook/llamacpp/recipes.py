"""A recipe: the two sides of a replay, and what is launched on them. docs/recipes.md has its fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchdata import InputError
from benchdata.formats.runs import SIDES, has_shape
from benchdata.table import Record
from labbook.llamacpp.hardware import REQUIREMENTS
from labbook.llamacpp.sources import Patch, diff_against, find_commit, read_file
from labbook.locations import DATA
from labbook.toml_files import read_toml

RECIPES = DATA / "replays"
EDIT = {"files": [str], "old": str, "new": str}
EXPERIMENT = {"command": str, "before": str, "after": str, "model": str, "launches": int}
FIELDS = {
    "about": str,
    "hardware": [str],
    "distribution": str,
    "before": str,
    "after": str,
    "edits": [EDIT],
    "borrowed": [str],
    "before_patch": str,
    "after_patch": str,
    "after_edits": [EDIT],
    "after_files": dict,
    "change_from": str,
    "cmake": [str],
    "model": str,
    "commands": dict,
    "launches": int,
    "notebook": str,
    "by_hand": str,
}


@dataclass(frozen=True)
class Experiment:
    """One command of a recipe. With variables for `before` and `after`, both sides are the changed build."""

    command: str
    before: str = ""
    after: str = ""
    model: str = ""  # a stand-in that is used whatever model the user gives
    launches: int | None = None

    @property
    def is_switch(self) -> bool:
        return bool(self.before or self.after)

    def typed(self) -> dict[str, str]:
        """Return each side's command, with `MODEL` still in it."""
        return {side: f"{getattr(self, side)} {self.command}".strip() for side in SIDES}


@dataclass(frozen=True)
class Recipe:
    """One table of a recipe's file."""

    file: Path
    on: str
    about: str = ""
    hardware: list[str] = field(default_factory=list)
    distribution: str = ""
    before: str = "HEAD"
    after: str = "HEAD"
    edits: list[Record] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)
    before_patch: str = ""
    after_patch: str = ""
    after_edits: list[Record] = field(default_factory=list)
    after_files: dict[str, str] = field(default_factory=dict)
    cmake: list[str] = field(default_factory=list)
    model: str = "tiny"
    commands: dict[str, Experiment] = field(default_factory=dict)
    launches: int = 10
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
            changes = [f"the file {Path(name).name}" for name in self.after_files.values()]
            if self.after_edits:
                edited = {Path(file).name for edit in self.after_edits for file in edit["files"]}
                changes.append(f"edits to {', '.join(sorted(edited))}")
        if patch := self._patch_file(side):
            changes.append(f"the patch {patch}")
        return " and ".join(changes)

    def make_patch(self, repo: Path, side: str) -> Patch | None:
        """Return the recipe's changes to a side's source as one patch, or None if it has none."""
        ref = self.before if side == "before" else self.after
        commit = find_commit(repo, ref)
        if side == "before":
            new_texts = {file: read_file(repo, find_commit(repo, self.after), file) for file in self.borrowed}
        else:
            new_texts = {file: self._read_beside(name).decode() for file, name in self.after_files.items()}
        for edit in self.edits if side == "before" else self.after_edits:
            for file in edit["files"]:
                text = new_texts.get(file) or read_file(repo, commit, file)
                if edit["old"] not in text:
                    raise InputError(f"The recipe does not fit: {file} at {ref} has no {edit['old']!r}.")
                new_texts[file] = text.replace(edit["old"], edit["new"])

        diff = diff_against(repo, commit, new_texts)
        if patch := self._patch_file(side):
            diff += self._read_beside(patch)
        return Patch(self.describe_patch(side), diff) if diff else None

    def check_files(self) -> None:
        """Refuse a recipe that names a file which does not lie beside it."""
        for name in filter(None, [self.before_patch, self.after_patch, *self.after_files.values()]):
            self._read_beside(name)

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
    file = _find_file(name)
    tables = read_toml(file)
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"{file} must have its fields under a heading: [cpu], [vulkan] or [posted].")
    if on is None:
        usual = "posted" if has_repo else "cpu"
        on = next(iter(tables)) if len(tables) == 1 else usual
    if on not in tables:
        raise InputError(f"{file.stem} has no recipe for --on {on}. Choose from {', '.join(tables)}.")
    return _read_table(file, on, tables[on])


def _find_file(name: str) -> Path:
    if name.lower().endswith(".toml"):
        file = Path(name).expanduser()
        if not file.is_file():
            raise InputError(f"There is no file {name}.")
        return file.absolute()
    ours = {file.stem: file for file in sorted(RECIPES.glob("*.toml")) if file.stem != "distributions"}
    number = name.lower().lstrip("#").removeprefix("pr").lstrip("-")
    for stem in (name.lower(), f"pr{number}"):
        if stem in ours:
            return ours[stem]
    raise InputError(f"There is no replay {name!r}. Choose from {', '.join(ours)}, or name a FILE.toml.")


def _read_table(file: Path, on: str, table: Record) -> Recipe:
    _check_fields(file, table, FIELDS)
    if unknown := set(table.get("hardware", [])) - REQUIREMENTS.keys():
        raise InputError(
            f"{file} names the hardware {min(unknown)!r}. Choose from {', '.join(REQUIREMENTS)}."
        )
    if "change_from" in table:
        other = find_recipe(table.pop("change_from"), "cpu")
        files = {path: str(other.file.parent / name) for path, name in other.after_files.items()}
        table |= {"distribution": other.distribution, "after_files": files, "after_edits": other.after_edits}
        table["hardware"] = [*other.hardware, *table.get("hardware", [])]
    commands = {}
    for name, given in table.get("commands", {}).items():
        fields = given if isinstance(given, dict) else {"command": given}
        _check_fields(file, fields, EXPERIMENT)
        if "command" not in fields or Path(name).name != name or name.startswith("."):
            raise InputError(f"In {file}, commands.{name} needs a command, and a name that suits a folder.")
        commands[name] = Experiment(**fields)
    if not commands and "by_hand" not in table:
        raise InputError(f"{file} has no command. Add one like commands.model = 'llama-bench -m MODEL'.")
    table["commands"] = commands
    recipe = Recipe(file, on, **table)
    recipe.check_files()
    return recipe


def _check_fields(file: Path, fields: Record, shapes: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if name not in shapes:
            raise InputError(f"{file} has the unknown field {name!r}. Choose from {', '.join(shapes)}.")
        if not has_shape(value, shapes[name]) or (name == "launches" and value < 1):
            raise InputError(f"In {file}, {name} cannot be {value!r}. docs/recipes.md has its form.")


def _describe_edits(edits: list[Record]) -> list[str]:
    files_by_edit: dict[tuple[str, str], list[str]] = {}
    for edit in edits:
        names = files_by_edit.setdefault((edit["old"], edit["new"]), [])
        names += [Path(file).name for file in edit["files"]]
    return [f'"{new}" for "{old}" in {", ".join(names)}' for (old, new), names in files_by_edit.items()]

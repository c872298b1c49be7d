"""The recipes in `data/replays/`: where each pull request's idea is switched, and how it is timed."""

import difflib
import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from benchdata import InputError
from benchdata.table import Record
from labbook.llamacpp.sources import Patch, commit_of, git
from labbook.locations import DATA

RECIPES = DATA / "replays"


@dataclass(frozen=True)
class Recipe:
    """`data/replays/README.md` explains the fields."""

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

    def switch(self) -> str:
        """What is done to the baseline, in words."""
        files: dict[tuple[str, str], list[str]] = {}
        for edit in self.edits:
            files.setdefault((edit["old"], edit["new"]), []).extend(Path(file).name for file in edit["files"])
        edits = [f'"{new}" for "{old}" in {", ".join(names)}' for (old, new), names in files.items()]
        return " and ".join(edits + [f"{file} from {self.after}" for file in self.borrowed])

    def patch(self, repo: Path) -> Patch | None:
        """The same as a patch."""
        before, after = commit_of(repo, self.before), commit_of(repo, self.after)
        changed = {file: git(repo, "cat-file", "blob", f"{after}:{file}") for file in self.borrowed}
        for edit in self.edits:
            for file in edit["files"]:
                code = changed.get(file) or git(repo, "cat-file", "blob", f"{before}:{file}")
                if edit["old"] not in code:
                    raise InputError(
                        f"The recipe does not fit: {file} at {self.before} has no {edit['old']!r}."
                    )
                changed[file] = code.replace(edit["old"], edit["new"])
        lines: list[str] = []
        for file, code in changed.items():
            old = git(repo, "cat-file", "blob", f"{before}:{file}")
            lines += difflib.unified_diff(
                old.splitlines(True), code.splitlines(True), f"a/{file}", f"b/{file}"
            )
        return Patch(self.switch(), os.fsencode("".join(lines))) if lines else None


def find_recipe(given: str, on: str) -> Recipe:
    name = "pr" + given.lower().lstrip("#").removeprefix("pr").lstrip("-")
    known = sorted(file.stem for file in RECIPES.glob("pr*.toml"))
    if name not in known:
        raise InputError(f"There is no replay {given!r}. Choose from {', '.join(known)}.")
    recipes = tomllib.loads((RECIPES / f"{name}.toml").read_text(encoding="utf-8"))
    if on not in recipes:
        raise InputError(f"{name} has no recipe for --on {on}. Choose from {', '.join(recipes)}.")
    return Recipe(name, on, **recipes[on])

"""A run's record, `run.json`: its sides, its plan and its finished launches."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from benchdata.errors import InputError

RECORD = "run.json"
FORMAT, VERSION = "labbook run", 2
BEFORE, AFTER = "before", "after"
SIDE_NAME = r"^(?:before|after(?:-[1-9]\d{0,3})?)$"  # also the name of the side's folder


class Output(StrEnum):
    """Whether a side computes the same as the baseline."""

    MATCHES = "matches"
    DIFFERS = "differs"
    DIFFERS_AS_CHOSEN = "differs as chosen"
    NOT_CHECKED = "not checked"


class Finding(BaseModel):
    """What the check of a side's output found. `reason` is whole sentences, on one line."""

    verdict: Output
    reason: str


class BuildRecord(BaseModel):
    source: str
    commit: str = ""
    tree: str = ""
    options: list[str]
    unknown_options: list[str] = []
    compiler: str


class SideRecord(BaseModel):
    """One side. The digests that an earlier release did not take are None."""

    name: Annotated[str, Field(pattern=SIDE_NAME)]
    command: str  # with its secrets masked
    key: str | None = None  # a digest of the whole command and of the exported variables
    program: str
    libraries: str | None = None
    files: dict[str, str] | None = None
    build: BuildRecord | None = None
    same_as: str | None = None  # an earlier side with the very same code and command
    output: Finding | None = None


class LoadRecord(BaseModel):
    """What the servers of a run were asked. The name of our own text is empty."""

    requests: list[str]
    users: int
    text_name: str
    text_digest: str


class Launch(BaseModel):
    side: str
    number: int  # of its round
    started: str
    seconds: float = 0
    devices: list[str] = []
    peak_mib: float | None = None
    buffers_mib: dict[str, float] = {}
    drafted: int | None = None  # tokens
    accepted: int | None = None


class Failure(BaseModel):
    side: str
    message: str
    warm_up_timeout: float | None = None  # the limit, if a warm-up ran into one


class Machine(BaseModel):
    system: str = ""
    cpu: str = ""
    cores: int | None = None


class RunRecord(BaseModel):
    """docs/reference/saved.md explains the fields. `version` is that of the file that was read."""

    format: Literal["labbook run"] = "labbook run"
    version: int = VERSION
    labbook: str = ""
    sides: Annotated[list[SideRecord], Field(min_length=2)]
    load: LoadRecord | None = None
    ladder: bool = False
    seed: str = ""
    environment: list[str] | None = None
    stand_ins: dict[str, str] = {}
    directory: str
    machine: Machine | None = None
    warm_up: int = 0
    cool_down: float = 0
    notes: list[str] = []
    failures: list[Failure] = []
    looks: list[int] = []
    seconds: float = 0
    order: Annotated[list[list[str]], Field(min_length=1)]
    launches: list[Launch]

    @model_validator(mode="after")
    def _check_launches(self) -> Self:
        if self.names != side_names(len(self.sides)):
            raise ValueError("the sides have other names than a run gives them")
        if any(sorted(names) != sorted(self.names) for names in self.order):
            raise ValueError("a round does not launch each side once")
        done = [(launch.side, launch.number) for launch in self.launches]
        if len(set(done)) < len(done) or not set(done) <= set(self.planned()):
            raise ValueError("a launch is listed twice, or was not planned")
        return self

    @property
    def names(self) -> list[str]:
        return [side.name for side in self.sides]

    def side(self, name: str) -> SideRecord:
        return self.sides[self.names.index(name)]

    def planned(self) -> list[tuple[str, int]]:
        """List the side and the round of each planned launch, in order."""
        return [(name, number) for number, names in enumerate(self.order, 1) for name in names]

    def remaining(self) -> list[tuple[str, int]]:
        return self.planned()[len(self.launches) :]


class SidesInVersion1(BaseModel):
    """Version 1 had two sides, and a table by their names for each fact about them."""

    commands: dict[str, str]
    programs: dict[str, str]
    libraries: dict[str, str] = {}
    files: dict[str, dict[str, str]] = {}
    builds: dict[str, BuildRecord] = {}
    output: Finding | None = None

    def as_list(self) -> list[dict[str, Any]]:
        before, after = self._side(BEFORE), self._side(AFTER)
        has_one_tree = len({build.tree for build in self.builds.values()}) == 1
        if before["command"] == after["command"] and (has_one_tree or not self.builds):
            after["same_as"] = BEFORE
        if self.output and self.output.verdict is Output.MATCHES and "KL divergence" in self.output.reason:
            self.output.reason += " That check read only 1,024 tokens, as one sequence."
        return [before, after | {"output": self.output}]

    def _side(self, name: str) -> dict[str, Any]:
        return {
            "name": name,
            "command": self.commands.get(name),
            "program": self.programs.get(name),
            "libraries": self.libraries.get(name),
            "files": self.files.get(name),
            "build": self.builds.get(name),
        }


def side_names(count: int) -> list[str]:
    """Name the sides of a run: `before` and `after`, or `before`, `after-1`, `after-2` and so on."""
    return [BEFORE, AFTER] if count == 2 else [BEFORE, *(f"{AFTER}-{number}" for number in range(1, count))]


def read_record(folder: Path) -> RunRecord | None:
    """Return a folder's record, or None where it has none. Only the launches that it lists have finished."""
    path = folder / RECORD
    if not path.is_file():
        return None
    data = path.read_bytes()
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = None

    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        if FORMAT.encode() in data or (folder / BEFORE / "01.txt").exists():
            raise _damaged(path, "it is no record of a run")
        return None  # some other program's file of that name
    version = fields.get("version")
    if version not in (1, VERSION):
        raise InputError(f"{path} has format version {version}; this labbook reads 1 and {VERSION}.")
    try:
        if version == 1:
            fields["sides"] = SidesInVersion1.model_validate(fields).as_list()
        return RunRecord.model_validate(fields)
    except ValidationError as error:
        raise _damaged(path, first_mistake(error)) from None


def first_mistake(error: ValidationError) -> str:
    """Say which field of a file is wrong, and how."""
    mistake = error.errors()[0]
    place = ".".join(map(str, mistake["loc"]))
    message = mistake["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged ({cause}). Move it away to read the launches' files with --as-launches."
    )

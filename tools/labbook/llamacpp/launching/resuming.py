"""Refuse to add launches to a folder, or to show it again, unless it holds the very same experiment."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from benchdata import InputError
from benchdata.formats.run_record import VERSION, RunRecord, SideRecord
from benchdata.show.privacy import for_posting
from labbook.llamacpp.commands import parse_command


def check_same_run(path: Path, stored: RunRecord, new: RunRecord) -> None:
    """Raise InputError unless the record in a folder and that of a new run describe one experiment.

    What an earlier release did not record cannot be compared.
    """
    check_same_commands(path, stored, [side.command for side in new.sides])
    if stored.version < VERSION and stored.remaining():
        _refuse(f"{path} holds an unfinished run of an earlier release, which labbook compare still shows.")
    if stored.environment not in (None, new.environment):
        exported = " ".join(stored.environment or []) or "none"
        _refuse(f"{path} holds a run with other exported variables for llama.cpp: {exported}")
    for then, now in zip(stored.sides, new.sides, strict=True):
        _check_same_side(path, then, now)
    _check_same_launches(path, stored, new)


def check_same_commands(path: Path, stored: RunRecord, typed: Sequence[str]) -> None:
    """Refuse other commands than a folder's record shows, and relative paths that now mean other files."""
    if len(stored.sides) != len(typed):
        _refuse(f"{path} holds a run of {len(stored.sides)} sides.")
    for side, line in zip(stored.sides, typed, strict=True):
        line_then = for_posting(side.command)
        command = parse_command(for_posting(line))
        if parse_command(line_then) != command:
            _refuse(f"{path} holds a run with another command for {side.name!r}: {line_then}")
        for word in command.arguments if side.build else command.words:
            file_then = (Path(stored.directory).expanduser() / word).resolve()
            file_now = Path(word).resolve()
            if file_then != file_now and any(map(os.path.isfile, (file_then, file_now))):
                raise InputError(f"The run in {path} has relative paths. Resume it from {stored.directory}.")


def _check_same_side(path: Path, then: SideRecord, now: SideRecord) -> None:
    if then.key not in (None, now.key):
        _refuse(f"{path} holds a run with another masked value in the command or variables of {now.name!r}.")
    build_then, build_now = (side.build and (side.build.commit, side.build.options) for side in (then, now))
    if build_then != build_now:
        _refuse(f"{path} holds a run with another build for {now.name!r}.")
    if then.program != now.program or then.libraries not in (None, now.libraries):
        program = parse_command(now.command).words[0]
        _refuse(f"{program} has changed since the run in {path} began, or one of its libraries has.")
    for name, digest in (then.files or {}).items():
        if digest != (now.files or {}).get(name):
            _refuse(f"{name} has changed since the run in {path} began.")


def _check_same_launches(path: Path, stored: RunRecord, new: RunRecord) -> None:
    """Refuse another number of launches than the run began with. Giving no number continues any run."""
    if not new.looks and stored.looks:
        _refuse(f"{path} holds a run that goes on until it is settled. Leave out --launches to continue it.")
    if not new.looks and len(stored.order) != len(new.order):
        _refuse(
            f"{path} holds a run of {len(stored.order)} launches a side. That number is fixed beforehand, "
            "since going on until the result pleases gives false alarms."
        )
    if new.load != stored.load:
        _refuse(f"{path} holds a run with another --request, --users or text.")
    if new.ladder != stored.ladder:
        _refuse(f"{path} holds a run {'with' if stored.ladder else 'without'} --ladder.")
    if new.warm_up < stored.warm_up or new.cool_down != stored.cool_down:
        _refuse(f"{path} holds a run with --warm-up {stored.warm_up} --cool-down {stored.cool_down:g}.")


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"{reason}\nGive --out a new folder.")

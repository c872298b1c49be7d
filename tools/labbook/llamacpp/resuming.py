"""Refuse to add launches to a folder, or to show it again, unless it holds the very same experiment."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from benchdata import InputError
from benchdata.formats.runs import SIDES
from benchdata.table import Record
from benchdata.text.privacy import for_posting
from labbook.llamacpp.commands import parse_command


def check_same_run(path: Path, stored: Record, new: Record) -> None:
    """Raise InputError unless the record in a folder and that of a new run describe one experiment."""
    check_same_commands(path, stored, new["commands"])
    for side in SIDES:
        _check_same_build(path, stored, new, side)
        _check_same_files(path, stored, new, side)
    if stored.get("environment", new["environment"]) != new["environment"]:
        exported = " ".join(stored["environment"]) or "none"
        _refuse(f"{path} holds a run with other exported variables for llama.cpp: {exported}")
    _check_same_launches(path, stored, new)


def check_same_commands(path: Path, stored: Record, typed: Mapping[str, str]) -> None:
    """Refuse other commands than a folder's record has, and relative paths that now mean other files."""
    for side in SIDES:
        line_then = for_posting(stored["commands"][side])
        command = parse_command(for_posting(typed[side]))
        if parse_command(line_then) != command:
            _refuse(f"{path} holds a run with another --{side}: {line_then}")
        for word in command.arguments if stored.get("builds") else command.words:
            file_then = (Path(stored["directory"]).expanduser() / word).resolve()
            file_now = Path(word).resolve()
            if file_then != file_now and any(map(os.path.isfile, (file_then, file_now))):
                raise InputError(
                    f"The run in {path} has relative paths. Resume it from {stored['directory']}."
                )


def _check_same_build(path: Path, stored: Record, new: Record, side: str) -> None:
    build_then = stored.get("builds", {}).get(side, {})
    build_now = new["builds"].get(side, {})
    if any(build_then.get(name) != build_now.get(name) for name in ("commit", "options")):
        _refuse(f"{path} holds a run with another build for --{side}.")


def _check_same_files(path: Path, stored: Record, new: Record, side: str) -> None:
    for digests in ("programs", "libraries"):
        if digests in stored and stored[digests].get(side) != new[digests][side]:
            program = parse_command(new["commands"][side]).words[0]
            _refuse(f"{program} has changed since the run in {path} began, or one of its libraries has.")
    if "files" not in stored:  # what an older record does not state cannot be checked
        return
    files_then, files_now = stored["files"][side], new["files"][side]
    for name in files_now | files_then:
        if files_then.get(name) != files_now.get(name):
            _refuse(f"{name} has changed since the run in {path} began.")


def _check_same_launches(path: Path, stored: Record, new: Record) -> None:
    """Refuse another number of launches than the run began with. Giving no number continues any run."""
    if not new["looks"] and stored.get("looks"):
        _refuse(f"{path} holds a run that goes on until it is settled. Leave out --launches to continue it.")
    if not new["looks"] and len(stored["order"]) != len(new["order"]):
        _refuse(
            f"{path} holds a run of {len(stored['order'])} launches a side. That number is fixed beforehand, "
            "since going on until the result pleases gives false alarms."
        )
    warm_up, cool_down = stored.get("warm_up", 0), stored.get("cool_down", new["cool_down"])
    if new["warm_up"] < warm_up or new["cool_down"] != cool_down:
        _refuse(f"{path} holds a run with --warm-up {warm_up} --cool-down {cool_down:g}.")


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"{reason}\nGive --out a new folder.")

"""Say in words how a run was made: its sources, commands, models, machine and launches."""

import re
from collections.abc import Iterable
from pathlib import Path

from benchdata.formats.runs import SIDES, Output, Run, run_at
from benchdata.table import Record, format_cell
from benchdata.text.privacy import for_posting

# The facts whose text is a command, options or a commit's title, by the start of their label.
VERBATIM_LABELS = ("Before", "After", "Command", "Built", "Environment")


def about(places: Iterable[Path]) -> list[str]:
    """Say how the runs among these paths were made, as lines of the form `Label: text`, each once."""
    runs = [run for run in map(run_at, places) if run]
    facts = []
    for run in runs:
        facts += _describe_programs(run.record)
        if variables := run.record.get("environment"):
            facts.append(f"Environment: {' '.join(variables)}")
        facts += _describe_stand_ins(run.record)
        if run.record.get("machine"):
            facts.append(_describe_machine(run.record))
        facts.append(_describe_launches(run.record))
        if _has_both_sides(run, runs) and run.output is not Output.DIFFERS:  # that is a problem
            facts.append(run.output_line)
    return list(dict.fromkeys(for_posting(format_cell(fact)) for fact in facts))


def _has_both_sides(run: Run, runs: list[Run]) -> bool:
    sides = {side for other in runs if other.folder.samefile(run.folder) for side in other.sides}
    return sides == set(SIDES)


def _describe_programs(record: Record) -> list[str]:
    commands = dict(record["commands"])
    for path in record.get("stand_ins", {}):
        if _sides_with(path, record) == list(SIDES):  # where their one stand-in was kept says nothing
            commands = {side: command.replace(path, Path(path).name) for side, command in commands.items()}
    builds = record.get("builds")
    if not builds:
        return [f"Before: {commands['before']}", f"After: {commands['after']}"]

    return [
        f"Before: {builds['before']['source']}",
        f"After: {builds['after']['source']}",
        *_once_or_by_side("Command", commands),
        *_once_or_by_side("Built with", {side: _describe_build(builds[side]) for side in SIDES}),
    ]


def _once_or_by_side(label: str, texts: dict[str, str]) -> list[str]:
    if texts["before"] == texts["after"]:
        return [f"{label}: {texts['after']}"]
    return [f"{label} ({side}): {texts[side]}" for side in SIDES]


def _describe_build(build: Record) -> str:
    text = f"{' '.join(build['options']) or 'the default options'}; {build['compiler']}"
    if unknown := build.get("unknown_options"):
        text += f"; this source ignored {', '.join(unknown)}"
    return text


def _describe_stand_ins(record: Record) -> list[str]:
    facts = []
    for path, name in record.get("stand_ins", {}).items():
        sides = _sides_with(path, record)
        label = f"Model ({sides[0]})" if len(sides) == 1 else "Model"
        facts.append(f"{label}: {name}, and not a real one")
    return facts


def _sides_with(path: str, record: Record) -> list[str]:
    """List the sides whose command names this very path."""
    whole_path = rf"""(?<![^\s=,'"]){re.escape(for_posting(path))}(?![^\s,'"])"""
    return [side for side in SIDES if re.search(whole_path, for_posting(record["commands"][side]))]


def _describe_machine(record: Record) -> str:
    machine = record["machine"]
    devices = [name for launch in record["launches"] for name in launch.get("devices", [])]
    parts = [*devices, machine.get("cpu"), f"{machine.get('cores')} cores", machine.get("system")]
    distinct_parts = dict.fromkeys(part for part in parts if part)
    return f"Launched on: {', '.join(distinct_parts)}"


def _describe_launches(record: Record) -> str:
    rounds, done = len(record["order"]), len(record["launches"])
    planned = len(SIDES) * rounds
    if done < planned:
        text = f"Launches: only {done} of the {planned} that were planned, in turn"
    else:
        text = f"Launches: {rounds} a side, in turn"
    if record.get("warm_up"):
        text += f", after {record['warm_up']} discarded"
    if record.get("cool_down"):
        text += f", with pauses of {format_cell(record['cool_down'])} s"
    return text

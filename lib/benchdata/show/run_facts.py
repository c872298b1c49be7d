"""Say in words how a run was made: its sources, commands, models, machine, launches and memory."""

import re
from collections import defaultdict
from pathlib import Path

from benchdata.formats.run_record import BEFORE, BuildRecord, LoadRecord, Machine, Output, RunRecord
from benchdata.formats.runs import Run, describe_output, finding_of
from benchdata.reading import Source, runs_among
from benchdata.show.privacy import for_posting
from benchdata.table import format_cell

# The facts whose text is a command, options or a commit's title, by the start of their label.
VERBATIM_LABELS = ("Before", "After", "Command", "Built", "Environment")


def about_runs(*sources: Source) -> list[str]:
    """Say how the runs among these sources were made, as lines of the form `Label: text`, each once."""
    runs = runs_among(*sources)
    facts = []
    for run in runs:
        record = run.record
        facts += _describe_programs(record)
        if record.load:
            facts.append(_describe_load(record.load))
        if record.environment:
            facts.append(f"Environment: {' '.join(record.environment)}")
        facts += _describe_stand_ins(record)
        if record.machine:
            facts.append(_describe_machine(record.machine, record))
        facts.append(_describe_launches(record))
        facts += _describe_drafts(record)
        facts += _describe_memory(record)
        facts += _describe_outputs(record, _names_read(run, runs))
    return list(dict.fromkeys(for_posting(format_cell(fact)) for fact in facts))


def _names_read(run: Run, runs: list[Run]) -> set[str]:
    return {name for other in runs if other.folder.samefile(run.folder) for name in other.names}


def _by_side(label: str, texts: dict[str, str], count: int) -> list[str]:
    """Write each text once, with the sides that have it, unless all `count` of them do."""
    names_by_text = defaultdict(list)
    for name, text in texts.items():
        names_by_text[text].append(name)
    return [
        f"{label}: {text}" if len(names) == count else f"{label} ({', '.join(names)}): {text}"
        for text, names in names_by_text.items()
    ]


def _describe_programs(record: RunRecord) -> list[str]:
    commands = {side.name: side.command for side in record.sides}
    for path in record.stand_ins:
        if _sides_with(path, record) == record.names:  # where their one stand-in was kept says nothing
            commands = {name: command.replace(path, Path(path).name) for name, command in commands.items()}
    builds = {side.name: side.build for side in record.sides if side.build}
    if not builds:
        return [f"{name.capitalize()}: {command}" for name, command in commands.items()]

    return [
        *(f"{name.capitalize()}: {build.source}" for name, build in builds.items()),
        *_by_side("Command", commands, len(commands)),
        *_by_side(
            "Built with", {name: _describe_build(build) for name, build in builds.items()}, len(builds)
        ),
    ]


def _describe_build(build: BuildRecord) -> str:
    text = f"{' '.join(build.options) or 'the default options'}; {build.compiler}"
    if build.unknown_options:
        text += f"; this source ignored {', '.join(build.unknown_options)}"
    return text


def _describe_stand_ins(record: RunRecord) -> list[str]:
    facts = []
    for path, model in record.stand_ins.items():
        names = _sides_with(path, record) or record.names
        facts += _by_side("Model", dict.fromkeys(names, f"{model}, and not a real one"), len(record.sides))
    return facts


def _sides_with(path: str, record: RunRecord) -> list[str]:
    """List the sides whose command names this very path."""
    whole_path = rf"""(?<![^\s=,'"]){re.escape(for_posting(path))}(?![^\s,'"])"""
    return [side.name for side in record.sides if re.search(whole_path, for_posting(side.command))]


def _describe_machine(machine: Machine, record: RunRecord) -> str:
    devices = [name for launch in record.launches for name in launch.devices]
    parts = [*devices, machine.cpu, f"{machine.cores} cores", machine.system]
    distinct_parts = dict.fromkeys(part for part in parts if part)
    return f"Launched on: {', '.join(distinct_parts)}"


def _describe_launches(record: RunRecord) -> str:
    if record.remaining():
        text = (
            f"Launches: only {len(record.launches)} of the {len(record.planned())} that were planned, in turn"
        )
    else:
        text = f"Launches: {len(record.order)} a side, in turn"
    if record.warm_up:
        text += f", after {record.warm_up} discarded"
    if record.cool_down:
        text += f", with pauses of {format_cell(record.cool_down)} s"
    if record.launches:
        text += f", {describe_dates(record)}"
    return text


def describe_dates(record: RunRecord) -> str:
    """Say on which days a run's launches were made, in UTC."""
    first, last = (launch.started[:10] for launch in (record.launches[0], record.launches[-1]))
    return f"on {first}" if first == last else f"from {first} to {last}"


def _describe_load(load: LoadRecord) -> str:
    users = "one user" if load.users == 1 else f"{load.users} users at once"
    text = f"the text of {load.text_name}" if load.text_name else "labbook's own text, which is English prose"
    rates = "" if load.users == 1 else ". Generation is one user's rate, once that user is served"
    return f"Requests: {', '.join(load.requests)}, from {users}, on {text}{rates}"


def _describe_drafts(record: RunRecord) -> list[str]:
    shares = []
    for name in record.names:
        launches = [launch for launch in record.launches if launch.side == name]
        if drafted := sum(launch.drafted or 0 for launch in launches):
            accepted = sum(launch.accepted or 0 for launch in launches)
            shares.append(
                f"{name} {100 * accepted / drafted:.0f} % of {drafted / len(launches):.0f} a launch"
            )
    return [f"Drafted tokens that were accepted, on that text: {', '.join(shares)}"] if shares else []


def _describe_memory(record: RunRecord) -> list[str]:
    """Give the most that any launch of each side took, and the buffers of each side's last launch."""
    peaks, buffers = [], {}
    for name in record.names:
        launches = [launch for launch in record.launches if launch.side == name]
        if measured := [launch.peak_mib for launch in launches if launch.peak_mib]:
            peaks.append(f"{name} {max(measured):.0f} MiB")
        if launches and launches[-1].buffers_mib:
            sizes = launches[-1].buffers_mib.items()
            buffers[name] = ", ".join(f"{buffer} {size:.1f} MiB" for buffer, size in sizes)
    peak_line = [f"Peak memory on this machine, without a GPU's own: {', '.join(peaks)}"] if peaks else []
    return peak_line + _by_side("Buffers", buffers, len(record.sides))


def _describe_outputs(record: RunRecord, names_read: set[str]) -> list[str]:
    """Give each check's line, if its side and the baseline were both read. A difference is a problem."""
    changes = record.sides[1:]
    shown = [side for side in changes if {BEFORE, side.name} <= names_read]
    lines = {side.name: describe_output(side) for side in shown if finding_of(side).verdict != Output.DIFFERS}
    return _by_side("Output", lines, len(changes))

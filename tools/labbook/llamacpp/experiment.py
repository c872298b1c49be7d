"""`labbook run`: launch two commands in turn, in random order within each pair."""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from benchdata.formats.banners import devices_in
from benchdata.formats.runs import SIDES
from benchdata.reading import scan_launch
from benchdata.table import Record
from labbook.errors import RunError, blaming
from labbook.llamacpp.children import Launcher, Outcome, launcher
from labbook.llamacpp.commands import expected_rows
from labbook.llamacpp.folder import FAILED, RunFolder, open_run
from labbook.llamacpp.plan import Plan
from labbook.llamacpp.progress import launch_progress

RESUME = "The finished launches are kept, and the same command resumes."
Check = Callable[[list[str]], object]


def run_in_turn(
    before: str,
    after: str,
    out: Path,
    launches: int,
    timeout: float | None = None,
    *,
    check: Check = len,
    quiet: bool = False,
) -> list[str]:
    """`carry_out` for two plain commands."""
    return execute(Plan({"before": before, "after": after}, launches, timeout), out, check=check, quiet=quiet)


def execute(plan: Plan, out: Path, *, check: Check = len, quiet: bool = False) -> list[str]:
    """Returns the two sides' folders. `check` gets them after the first pair, to stop a useless run early."""
    out = out.expanduser()
    sides = [str(out / side) for side in SIDES]
    try:
        with (
            open_run(out, plan) as folder,
            launcher() as starter,
            launch_progress(folder.path, folder.record, quiet) as (say, advance),
        ):
            warm_ups = [(side, 0) for side in SIDES] * plan.warm_up if folder.remaining() else []
            for place, (side, number) in enumerate(warm_ups + folder.remaining()):
                time.sleep(plan.cool_down if place else 0)
                if not number:
                    say(f"warm-up {place + 1}/{len(warm_ups)} ({side})")
                    _launch(folder, starter, plan, side, "The warm-up")
                    continue
                say(_measure(folder, starter, plan, side, number))
                advance()
                if len(folder.record["launches"]) == 2:
                    check(sides)
    except KeyboardInterrupt:
        print(f"Interrupted. {RESUME}", file=sys.stderr)
        raise
    except OSError as error:
        raise RunError(f"Cannot write to {out}: {error.strerror}. {RESUME}") from None
    return sides


def _measure(folder: RunFolder, starter: Launcher, plan: Plan, side: str, number: int) -> str | None:
    """Run one launch and keep it. Returns what the user should know about it."""
    started, clock = datetime.now(UTC).isoformat(), time.monotonic()
    outcome, records = _launch(folder, starter, plan, side, f"Launch {number}")
    launch = {
        "side": side,
        "number": number,
        "started": started,
        "seconds": round(time.monotonic() - clock, 3),
    }
    devices = devices_in((outcome.log + outcome.output).decode(errors="replace"))
    folder.add(launch | {"devices": devices}, bytes(outcome.output), bytes(outcome.log))
    printed = sum(record["phase"] == "generation" for record in records)
    if 0 < printed < (wanted := expected_rows(plan.command(side)) or 0):
        return (
            f"--{side} printed {printed} of {wanted} rows. batched-bench skips those that need a larger -c, "
            "and on a busy machine it can lose its last one."
        )
    return None


def _launch(
    folder: RunFolder, starter: Launcher, plan: Plan, side: str, name: str
) -> tuple[Outcome, list[Record]]:
    with blaming(side):
        outcome = starter.launch(plan.command(side), plan.timeout)
    output, log = bytes(outcome.output), bytes(outcome.log)
    records, problems = ([], []) if outcome.fault else scan_launch(("stdout", output), ("stderr", log))
    if not records:
        folder.write(folder.path / FAILED, output + log)
        lines = [f"{name} of --{side} {outcome.fault or 'printed no results'}.", *map(str, problems[:3])]
        if output or log:
            lines += [f"Its output, all of which is in {folder.path / FAILED}, ends:", outcome.ending()]
        with blaming(side):
            raise RunError("\n".join([*lines, RESUME]))
    return outcome, records

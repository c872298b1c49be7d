"""Describe a plan as a run's record, with all that a later command must agree in to be the same run."""

import hashlib
import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchdata.formats.run_record import Machine, RunRecord, SideRecord
from benchdata.show.privacy import for_posting
from labbook.llamacpp.commands import parse_command
from labbook.llamacpp.launching.fingerprints import (
    file_digest,
    fingerprint,
    libraries_digest,
    named_files,
    watched_files,
)
from labbook.llamacpp.launching.plan import Plan, Side
from labbook.llamacpp.launching.rounds import draw_rounds
from labbook.llamacpp.launching.stopping import LOOKS
from labbook.llamacpp.models.stand_ins import read_stand_in_name
from labbook.llamacpp.processes import find_program
from labbook.machine import processor

TUNING_VARIABLE = re.compile(r"GGML_|LLAMA_|OMP_NUM_THREADS|LD_PRELOAD|\w+_VISIBLE_DEVICES")
HASH_ROUNDS = 100_000  # a record may be posted, so guessing a secret from its key has to be slow


def new_record(plan: Plan, seed: str) -> RunRecord:
    """Return the record of a run without launches. `seed` decides their order, and salts the keys."""
    method = plan.method
    record = RunRecord(
        labbook=version("llama-labbook"),
        sides=[_describe_side(side, seed) for side in plan.sides],
        load=plan.load.to_record() if plan.load else None,
        ladder=method.ladder,
        seed=seed,
        environment=_exported_variables(),
        stand_ins=_stand_ins_in(plan),
        directory=str(Path.cwd()),
        machine=Machine(system=platform.platform(), cpu=processor(), cores=os.cpu_count()),
        warm_up=method.warm_up,
        cool_down=method.cool_down,
        notes=list(plan.notes),
        looks=[] if method.launches else LOOKS,
        order=draw_rounds([side.name for side in plan.sides], method.launches or LOOKS[0], seed),
        launches=[],
    )
    return RunRecord.model_validate_json(as_json(record))


def as_json(record: RunRecord) -> bytes:
    """Write a record with the secrets and the home folder masked in all of its texts."""
    fields = record.model_dump(mode="json", exclude_none=True)
    long_lists = ("order", "launches")  # they hold no text of the user's
    masked = {name: value if name in long_lists else _masked(value) for name, value in fields.items()}
    return json.dumps(masked, indent=1).encode()


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {_masked(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return for_posting(value) if isinstance(value, str) else value


def _describe_side(side: Side, seed: str) -> SideRecord:
    typed, program = parse_command(side.typed), Path(find_program(side.command))
    unmasked = json.dumps([typed.words, typed.environment, _exported_variables()], sort_keys=True)
    return SideRecord(
        name=side.name,
        command=side.typed,
        key=hashlib.pbkdf2_hmac("sha256", unmasked.encode(), seed.encode(), HASH_ROUNDS).hex()[:12],
        program=file_digest(program),
        libraries=libraries_digest(program, side.command),
        files={name: fingerprint(file) for name, file in watched_files(side.command).items()},
        build=side.build.to_record() if side.build else None,
        same_as=side.same_as,
    )


def _exported_variables() -> list[str]:
    """List the variables from the user's shell that can change llama.cpp's speed."""
    return [f"{name}={value}" for name, value in sorted(os.environ.items()) if TUNING_VARIABLE.match(name)]


def _stand_ins_in(plan: Plan) -> dict[str, str]:
    """Find our own models among the commands' arguments, and return the name of each by its path."""
    names = {path: read_stand_in_name(path) for side in plan.sides for path in named_files(side.command)}
    return {path: name for path, name in names.items() if name}

"""Write the commands with which `driver.py` launches a run's servers, and keep their slot files."""

import json
import secrets
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from labbook.llamacpp import cache
from labbook.llamacpp.commands import Command
from labbook.llamacpp.models.stand_ins import read_stand_in_name
from labbook.llamacpp.processes import find_program
from labbook.llamacpp.serving.load import Load

DRIVER = Path(__file__).with_name("driver.py")
# The options that say where the server listens, who may ask it, and whether its log names its port.
OURS_TO_SET = (
    *("--host", "--port", "--api-key", "--api-key-file", "--api-prefix", "--ssl-key-file", "--ssl-cert-file"),
    *("--slot-save-path", "--log-disable", "-lv", "--verbosity", "--log-verbosity"),
)
VARIABLES_FOR_THOSE = ("LLAMA_API_KEY", "LLAMA_ARG_API_", "LLAMA_ARG_SSL_", "LLAMA_ARG_LOG_", "LLAMA_LOG_")
# A stand-in's tokens for these bytes make no valid text, which some servers answer with an error.
HIGH_BYTE_TOKENS = list(range(131, 259))
Task = Literal["fill", "measure", "probe", "verify"]


@dataclass(frozen=True)
class Jobs:
    """`folder` holds the key, the text and a folder of slot files for each server."""

    load: Load
    folder: Path

    def folder_of(self, server: Command) -> Path:
        """Return the folder for what this very command saves."""
        folder = self.folder / cache.digest([server.words, server.environment])
        folder.mkdir(exist_ok=True)
        return folder

    def command(self, server: Command, task: Task) -> Command:
        """Return the command for one launch of a server."""
        slots, key = self.folder_of(server), _new_key()
        key_file, text_file, job_file = (self.folder / file for file in ("key.txt", "text.txt", "job.json"))
        is_stand_in = any(map(read_stand_in_name, server.values_of("-m", "--model")))
        job = {
            "task": task,
            "key": key,
            "slots": str(slots),
            "text": str(text_file),
            "requests": [request._asdict() for request in self.load.requests],
            "users": self.load.users,
            "banned": HIGH_BYTE_TOKENS if is_stand_in else [],
        }
        key_file.write_text(f"{key}\n", encoding="utf-8")
        text_file.write_text(self.load.text, encoding="utf-8")
        job_file.write_text(json.dumps(job), encoding="utf-8")

        added = ["--host", "127.0.0.1", "--port", "0", "--api-key-file", str(key_file)]
        if task == "fill":  # only at this level does the log name devices and buffers
            added += ["-lv", "4"]
        if self.has_depth:
            added += ["--slot-save-path", str(slots)]
        if self.has_depth and self.load.users > 1:  # or the first request would clear the others' slots
            added += ["--cache-ram", "0"]
        server = server.without_options(*OURS_TO_SET).without_variables(*VARIABLES_FOR_THOSE)
        words = [
            sys.executable,
            "-I",
            "-S",
            str(DRIVER),
            str(job_file),
            find_program(server),
            *server.words[1:],
        ]
        return Command([*words, *added], server.environment, server.hidden_prefixes)

    @property
    def has_depth(self) -> bool:
        return any(request.depth for request in self.load.requests)


def _new_key() -> str:
    """Return a key of a random length, which moves the server's later allocations about within a page.

    Where those lie would else follow from the lengths of its arguments, and be the same in every launch.
    An unlucky place slows attention on a CPU by a tenth, which would count as a side's own speed.
    """
    return secrets.token_hex(16 + secrets.randbelow(2048))


@contextmanager
def open_jobs(load: Load | None, run_folder: Path) -> Iterator[Jobs | None]:
    """Keep a run's slot files in the cache while it goes on. A killed run's go when it is resumed."""
    if load is None:
        yield None
        return
    entry = cache.entry_path("slots", str(run_folder.resolve()))
    with cache.locked(entry):
        shutil.rmtree(entry, ignore_errors=True)
        entry.mkdir(mode=0o700)
        cache.mark_entry(entry, f"the filled caches of {run_folder}")
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` cleans up too
        try:
            yield Jobs(load, entry)
        finally:
            signal.signal(signal.SIGTERM, usual)
            shutil.rmtree(entry)

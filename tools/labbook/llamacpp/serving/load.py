"""What the servers of a run are asked: `--request`, `--users` and `--prompts`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchdata import InputError
from benchdata.formats.extras import name_of_request
from benchdata.formats.run_record import LoadRecord
from labbook.llamacpp.commands import Command
from labbook.locations import DATA

SERVERS = ("llama-server", "llama-serve")  # the second is `llama serve`
DEFAULT_REQUEST = "pp512+tg64"
OUR_TEXT = DATA / "check-text.txt"
REQUEST = re.compile(r"(?:pp(?P<pp>\d{1,7}))?(?:\+?tg(?P<tg>\d{1,7}))?(?:@d(?P<depth>\d{1,7}))?")
MODEL_OPTION = re.compile(r"(?<!\S)(?:-m|-hfr?|-mu|-dr|--model|--hf.repo|--docker.repo|--[\w-]+-default)\b")


class Request(NamedTuple):
    """A prompt of `pp` new tokens behind `depth` cached ones, and then `tg` generated ones."""

    pp: int
    tg: int
    depth: int

    def __str__(self) -> str:
        return name_of_request(*self)


@dataclass(frozen=True)
class LoadOptions:
    """The three options as they were given."""

    requests: Sequence[str] = ()
    users: int | None = None
    prompts: Path | None = None


@dataclass(frozen=True)
class Load:
    requests: list[Request]
    users: int
    text: str
    text_name: str  # the user's file, without its folder; empty for our own text

    def to_record(self) -> LoadRecord:
        return LoadRecord(
            requests=list(map(str, self.requests)),
            users=self.users,
            text_name=self.text_name,
            text_digest=hashlib.sha256(self.text.encode()).hexdigest()[:12],
        )


def is_server(command: Command) -> bool:
    return command.tool_name in SERVERS


def load_for(commands: Sequence[Command], options: LoadOptions) -> Load | None:
    """Return what these commands are asked if they are servers, and None if they are benchmarks."""
    for command in commands:
        _check_can_drive(command)
    if not all(map(is_server, commands)):
        if any(map(is_server, commands)):
            raise InputError(
                "Only some of the commands start llama-server. Its times compare with no other's."
            )
        if options != LoadOptions():
            raise InputError("--request, --users and --prompts need commands that start llama-server itself.")
        return None
    requests = [_parse_request(text) for text in options.requests or [DEFAULT_REQUEST]]
    text = _read_text(options.prompts or OUR_TEXT)
    return Load(
        list(dict.fromkeys(requests)),
        options.users or 1,
        text,
        options.prompts.name if options.prompts else "",
    )


def _check_can_drive(command: Command) -> None:
    if not is_server(command) and re.search(r"(?<![\w-])llama-server(?![\w./-])", " ".join(command.words)):
        raise InputError(
            f"labbook cannot drive a llama-server behind {command.program_name}: it has to choose the "
            "server's port, key and cache files, and to stop it. Run labbook on that machine, with the "
            "server's own command."
        )
    names_model = MODEL_OPTION.search(" ".join(command.arguments)) or any(
        name in ("LLAMA_ARG_MODEL", "LLAMA_ARG_HF_REPO")
        for name in command.whole_environment | command.variables
    )
    if is_server(command) and not names_model:
        raise InputError("Give llama-server its model with -m or -hf. Without one, it only routes to others.")


def _parse_request(text: str) -> Request:
    found = REQUEST.fullmatch("".join(text.lower().split()))
    request = Request(*(int(count or 0) for count in found.groups())) if found else Request(0, 0, 0)
    if not request.pp and not request.tg:
        raise InputError(f"--request needs a test such as pp512+tg64 or tg64@d8000, not {text!r}.")
    return request


def _read_text(file: Path) -> str:
    if not file.expanduser().is_file():  # a pipe could not be read again, as to resume
        raise InputError(f"--prompts needs a text file, and {file} is none.")
    try:
        text = file.expanduser().read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file} is no text in UTF-8. Save it in that encoding.") from None
    if not text.strip():
        raise InputError(f"{file} is empty.")
    return text

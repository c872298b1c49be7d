"""Keep a user's secrets and home folder out of a text that may be posted."""

import os
import re
from collections.abc import Iterable

MASK = "***"
SECRET_NAME = r"(?:token|key|secret|password|passwd|credentials?|connect[-_]code)"
VARIABLE = (
    rf"{SECRET_NAME}(?-i:_[A-Z0-9_]+|\d+)?(?::\w+)?="  # HF_TOKEN_2=, --api-key=, ?token=, -DKEY:STRING=
)
OPTION = rf"(?<![\w-])(?:(?:-hft|--[\w-]*{SECRET_NAME})\s+(?!-)|sshpass\s+-p\s*)"
QUOTED_VALUE = r"""(?P<quote>['"])(?P<secret>[^\s'"].*?)(?P=quote)"""  # 'two words'
BARE_VALUE = r"""(?P<secret>[^\s'"]+)"""
KNOWN_PREFIX = r"\b(?P<secret>(?:hf_|gh[pousr]_|github_pat_|sk-)[a-z0-9_]*[a-z0-9]{20,})"  # under any name
SECRET_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:{VARIABLE}|{OPTION}){QUOTED_VALUE}",
        rf"(?:{VARIABLE}|{OPTION}){BARE_VALUE}",
        rf"(?:\bBearer |\bAuthorization: *(?:[a-z]+ )?+|[-_]{SECRET_NAME}: ) *{BARE_VALUE}",  # an HTTP header
        r"(?:://[^\s/@:]+:|https?://)(?P<secret>[^\s/@:]+)@",  # https://name:…@host, https://…@host
        rf"""(?<![\w-])(?:-u|--user)[ =]['"]?[^\s:'"]+:{BARE_VALUE}""",  # curl -u name:…
        KNOWN_PREFIX,
    )
]
# As in PER_TOKEN=1, our own KEY=VALUE, or llama.cpp's --override-kv add_bos_token=bool:false
NO_SECRET = re.compile(r"\d{1,4}|on|off|true|false|VALUE\W?|(?:bool|int|float):[\w.+-]+", re.IGNORECASE)
START_OF_PATH = r"(?:(?<![\w.~-])|(?<=\B-[A-Za-z]))"  # also in -I/home/me
SHORTEST_SECRET_IN_OUTPUT = 8  # characters; a shorter one could be part of a result


def for_posting(text: str) -> str:
    """Mask the tokens, keys and passwords in a command, and write the home folder as `~`."""
    return without_home(without_secrets(text))


def without_secrets(command: str) -> str:
    """Replace each token, key and password in a command by `MASK`."""
    for pattern in SECRET_PATTERNS:
        command = pattern.sub(_mask_secret, command)
    return command


def without_secrets_of(texts: Iterable[str], output: bytes) -> bytes:
    """Mask in a program's output the secrets of its command and variables, and any with a known prefix."""
    matches = [found for text in texts for pattern in SECRET_PATTERNS for found in pattern.finditer(text)]
    for secret in sorted({found["secret"] for found in matches}, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET_IN_OUTPUT and not NO_SECRET.fullmatch(secret):
            output = output.replace(os.fsencode(secret), MASK.encode())
    return re.sub(KNOWN_PREFIX.encode(), MASK.encode(), output, flags=re.IGNORECASE)


def without_home(text: str) -> str:
    """Write `~` for the user's home folder, wherever a path starts with it."""
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib's raises if there is none)
    for spelling in (home, os.path.realpath(home)):
        folder = spelling.rstrip("/\\")
        if folder:
            text = re.sub(rf"{START_OF_PATH}{re.escape(folder)}(?![\w.-])", "~", text)
    return text


def _mask_secret(found: re.Match[str]) -> str:
    if NO_SECRET.fullmatch(found["secret"]):
        return found[0]
    before = found.string[found.start() : found.start("secret")]
    after = found.string[found.end("secret") : found.end()]
    return before + MASK + after

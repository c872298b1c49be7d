"""Keep a user's secrets and home folder out of a text that may be posted."""

import os
import re

MASK = "***"
SECRET_NAME = r"(?:token|key|secret|password|passwd|credentials?)"
VALUE = r"""(?P<secret>'[^'\s]+'|"[^"\s]+"|[^\s'"]+)"""
SECRET_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""{SECRET_NAME}=(?P<quote>['"])(?P<secret>[^\s'"].*?)(?P=quote)""",  # PASSWORD='two words'
        rf"{SECRET_NAME}(?::\w+)?={VALUE}",  # HF_TOKEN=…, --api-key=…, ?token=…, -DKEY:STRING=…
        rf"(?<![\w-])(?:-hft|--[\w-]*{SECRET_NAME})\s+(?!-){VALUE}",  # --hf-token …
        rf"(?:\bBearer|\bBasic|[-_]{SECRET_NAME}:) +{VALUE}",  # an HTTP header
        r"://[^\s/@:]+:(?P<secret>[^\s/@]+)@",  # https://name:…@host
        r"\b(?P<secret>(?:hf_|gh[pousr]_|github_pat_|sk-)[a-z0-9_]*[a-z0-9]{20,})",  # under any name
    )
]
NO_SECRET = re.compile(r"\d{1,4}|on|off|true|false", re.IGNORECASE)  # as in PER_TOKEN=1
SHORTEST_SECRET_IN_OUTPUT = 8  # characters; a shorter one could be part of a result


def for_posting(text: str) -> str:
    """Mask the tokens, keys and passwords in a command, and write the home folder as `~`."""
    return without_home(without_secrets(text))


def without_secrets(command: str) -> str:
    """Replace each token, key and password in a command by `MASK`."""
    for pattern in SECRET_PATTERNS:
        command = pattern.sub(_mask_secret, command)
    return command


def without_secrets_of(command: str, output: bytes) -> bytes:
    """Mask a command's secrets where its program printed them."""
    for pattern in SECRET_PATTERNS:
        for found in pattern.finditer(command):
            secret = found["secret"].strip("'\"")
            if len(secret) >= SHORTEST_SECRET_IN_OUTPUT:
                output = output.replace(os.fsencode(secret), MASK.encode())
    return output


def without_home(text: str) -> str:
    """Write `~` for the user's home folder, wherever a path starts with it."""
    home = os.path.expanduser("~")  # noqa: PTH111 (pathlib's raises if there is none)
    for spelling in (home, os.path.realpath(home)):
        folder = spelling.rstrip("/\\")
        if folder:
            text = re.sub(rf"(?<![\w.~-]){re.escape(folder)}(?![\w.-])", "~", text)
    return text


def _mask_secret(found: re.Match[str]) -> str:
    if NO_SECRET.fullmatch(found["secret"]):
        return found[0]
    before = found.string[found.start() : found.start("secret")]
    after = found.string[found.end("secret") : found.end()]
    return before + MASK + after

"""A post: benchmark results that somebody published, with the credit for them."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from benchdata import InputError
from benchdata.formats.runs import has_shape
from benchdata.table import Record
from labbook.toml_files import read_toml

POST_FILE = "post.toml"
SHAPE = {
    "url": str,
    "author": str,
    "setups": [{"label?": str, "before": [str], "after": [str]}],
    "posted_by?": str,
    "hardware?": str,
    "commands?": [str],
}
EXAMPLE = """\
url = {url}
author = {author}
hardware = "hardware not stated"
commands = []  # as they were posted
setups = [{{ before = [{before}], after = [{after}] }}]
"""


@dataclass(frozen=True)
class Post:
    """`setups` has the files of each machine's two sides, relative to `folder`."""

    folder: Path
    url: str
    author: str
    setups: list[Record]
    posted_by: str = ""
    hardware: str = "hardware not stated"
    commands: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_url(self.url)

    @property
    def name(self) -> str:
        """`#12627` for a pull request or an issue of llama.cpp, and else the address."""
        found = re.match(r"https://github\.com/(?:ggml-org|ggerganov)/llama\.cpp/\w+/(\d+)", self.url)
        return f"#{found[1]}" if found else self.url


def read_post(folder: Path) -> Post:
    """Read the description in a post's own folder."""
    file = folder / POST_FILE
    if not file.is_file():
        raise InputError(f"There is no {file}. labbook new NAME PATH... --url URL --author NAME writes one.")
    fields = read_toml(file)
    has_unknown = any(name not in SHAPE and f"{name}?" not in SHAPE for name in fields)
    if has_unknown or not has_shape(fields, SHAPE) or not fields["setups"]:
        example = describe_post("https://…", "name", "old.txt", "new.txt")
        raise InputError(f"{file} must have this form, and may add posted_by:\n{example}")
    return Post(folder, **fields)


def describe_post(url: str, author: str, before: str, after: str) -> str:
    """Write the text of a post's description, with the file of each side."""
    texts = {"url": url, "author": author, "before": before, "after": after}
    return EXAMPLE.format_map({name: json.dumps(text, ensure_ascii=False) for name, text in texts.items()})


def check_url(url: str) -> None:
    if not re.match(r"https?://\S+$", url):
        raise InputError(f"A post's address must start with https://, and {url!r} does not.")

"""A post: benchmark results that somebody published, with the credit for them."""

import json
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from benchdata import InputError
from benchdata.show.privacy import for_posting
from labbook.toml_files import Fields, checked, read_toml

POST_FILE = "post.toml"
URL = r"^https?://\S+$"
EXAMPLE = """\
url = {url}
author = {author}
hardware = "hardware not stated"
commands = []  # as they were posted
setups = [{{ before = [{before}], after = [{after}] }}]
"""


class PostedSides(Fields):
    """The files of one machine's two sides, relative to the post's folder."""

    label: str = ""
    before: Annotated[list[str], Field(min_length=1)]
    after: Annotated[list[str], Field(min_length=1)]


class Post(Fields):
    folder: Path
    url: Annotated[str, Field(pattern=URL)]
    author: str
    setups: Annotated[list[PostedSides], Field(min_length=1)]
    posted_by: str = ""
    hardware: str = "hardware not stated"
    commands: list[Annotated[str, AfterValidator(for_posting)]] = Field(default_factory=list)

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
    try:
        return checked(Post, fields | {"folder": folder}, file)
    except InputError as error:
        example = describe_post("https://…", "name", "old.txt", "new.txt")
        raise InputError(f"{error}\nIt must have this form, and may add posted_by:\n{example}") from None


def describe_post(url: str, author: str, before: str, after: str) -> str:
    """Write the text of a post's description, with the file of each side."""
    texts = {"url": url, "author": author, "before": before, "after": after}
    return EXAMPLE.format_map({name: json.dumps(text, ensure_ascii=False) for name, text in texts.items()})


def check_url(url: str) -> None:
    if not re.match(URL, url):
        raise InputError(f"A post's address must start with https://, and {url!r} does not.")

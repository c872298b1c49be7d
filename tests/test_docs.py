"""The docs' examples run, and print what the docs say. One that cannot run here is shown as skipped."""

import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr
from pathlib import Path

import pytest

from labbook.locations import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REASONS_TO_SKIP = {
    r"^(make|python|pip|\.)( |$)": "it installs or tests the project",
    r"^git |--repo": "it needs a clone of llama.cpp",
    r"replay(?!.*--dry-run)": "it builds llama.cpp, as .ci/run does for one replay",
    r"my-pr": "test_recipes.py follows that example, with its files",
    r"^labbook build( flash)?$": "test_posted.py builds the whole workbook",
}


def code_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def blocks(language):
    for page in PAGES:
        for number, code in enumerate(code_in(page, language)):
            yield pytest.param(code, id=f"{page.stem}-{number}")


def reason_to_skip(command):
    return next((why for pattern, why in REASONS_TO_SKIP.items() if re.search(pattern, command)), None)


def shell_examples():
    """The commands of each block that can run, unless an earlier block had them all; and each that cannot."""
    seen = set()
    for block in blocks("sh"):
        lines = block.values[0].replace("\\\n", " ").splitlines()
        commands = [shlex.join(shlex.split(line, comments=True)) for line in lines]
        runnable = [command for command in commands if not reason_to_skip(command)]
        if not seen.issuperset(runnable):
            marks = [pytest.mark.llamacpp] if "llama-bench -m" in "".join(runnable) else []
            yield pytest.param(runnable, id=block.id, marks=marks)
        seen.update(runnable)
        for command in filter(reason_to_skip, commands):
            skip = pytest.mark.skip(reason=reason_to_skip(command))
            yield pytest.param([command], id=f"{block.id}: {command[:40]}", marks=skip)


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    for name in ("data", "notebooks"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("commands", list(shell_examples()))
@pytest.mark.slow
def test_commands_succeed(commands):
    for command in commands:
        program, _, target = command.partition(" '>' ")
        done = subprocess.run([sys.executable, "-m", *shlex.split(program)], capture_output=True)
        assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
        if target:
            Path(target).write_bytes(done.stdout)


@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page, "console")], ids=lambda p: p.stem)
def test_shown_output_is_what_the_command_prints(labbook_command, page):
    """`$ cat FILE` shows an input, which the page's later commands can use."""
    status = None
    for step in re.split(r"(?m)^\$ ", "".join(code_in(page, "console")))[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(arguments[0]).write_text(shown, encoding="utf-8")
        elif command == "echo $?":
            assert shown == f"{status}\n"
        else:
            with redirect_stderr(sys.stdout):
                done = labbook_command(*arguments)
            status = done.status
            assert done.out == shown, command


def test_the_readmes_excerpts_are_from_our_runs(labbook_command):
    excerpts = re.findall(
        r"<!-- from (\S+) -->\n```text\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.S
    )
    assert excerpts
    for folder, excerpt in excerpts:
        printed = labbook_command("compare", folder).out
        assert [part for part in re.split("[\n…]", excerpt) if part.strip() not in printed] == []


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_runs(code):
    assert subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code]).returncode == 0


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link

"""The docs' examples run, and print what the docs say."""

import re
import shlex
import subprocess
import sys

import pytest

from labbook.locations import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Installing, a build of llama.cpp, a GPU or PyTorch, or the notebooks' tests again.
CANNOT_RUN = re.compile(
    r"^(make|python|pip|conda)\b|--repo|replay(?!.*--dry-run)|--device gpu|bench peers", re.MULTILINE
)


def blocks(language):
    for page in PAGES:
        for n, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
        ):
            if not CANNOT_RUN.search(code):
                marks = [pytest.mark.llamacpp] * ("llama-bench -m" in code)
                yield pytest.param(code, id=f"{page.stem}-{n}", marks=marks)


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    for name in ("data", "notebooks"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", list(blocks("sh")))
@pytest.mark.slow
def test_commands_succeed(code):
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        target = words[words.index(">") + 1] if ">" in words else "printed"
        with open(target, "w") as printed:  # noqa: PTH123
            done = subprocess.run(
                [sys.executable, "-m", *words[: words.index(">") if ">" in words else None]], stdout=printed
            )
        assert done.returncode == 0, line


@pytest.mark.parametrize("code", list(blocks("console")))
def test_shown_output_is_what_the_command_prints(labbook_command, code):
    command, _, shown = code.partition("\n")
    assert labbook_command(*shlex.split(command)[2:]).out == shown


@pytest.mark.parametrize("code", list(blocks("python")))
def test_python_runs(code):
    assert subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code]).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []

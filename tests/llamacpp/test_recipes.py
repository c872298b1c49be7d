"""A study of the user's own, outside the checkout: a post with its credit, and a recipe."""

import re
import shlex
from pathlib import Path

import pytest

import labbook
from labbook.locations import ROOT
from labbook.notebook import load_post
from page_reader import HOLDS, Page
from repositories import git, make_repository, set_rate
from samples import bench

MANUAL = (ROOT / "docs" / "reference" / "replays.md").read_text(encoding="utf-8")
EXAMPLE = MANUAL.partition("## From a post to a page")[2]
PASTED = "master\n" + bench({"tg128": 50.1}) + "\nPR\n" + bench({"tg128": 56.3})
NEW, BUILD, REPLAY = (shlex.split(line)[1:] for line in re.findall(r"(?m)^labbook .*", EXAMPLE))
RECIPE = """
[cpu]
before = "main"
after = "main"
after_patch = "change.patch"
launches = 3
commands.short = "llama-bench -m MODEL"
commands.deep = "llama-bench -m MODEL -d 2048"
"""
NO_FILES = 'url = "https://example.org"\nauthor = "a"\nsetups = [{ before = [], after = ["b"] }]'


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch, write):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    write("pasted.txt", PASTED)


@pytest.fixture
def clone(tmp_path, write):
    """A repository, and a patch that makes it half as fast again."""
    clone = make_repository(tmp_path / "clone")
    set_rate(clone, 300)
    write("change.patch", git(clone, "diff") + "\n")
    git(clone, "checkout", ".")
    return clone


def test_from_a_pasted_post_to_a_page_with_its_credit(labbook_command):
    assert labbook_command(*NEW).status == 0
    Path("pasted.txt").unlink()
    assert labbook_command(*BUILD).status == 0
    page = Page(Path("reports/my-pr.html"))
    assert page.lacks("llama.cpp #99999", "by NAME", "posted upstream in #99999", "1.124") == []
    assert page.verdicts[0] == HOLDS


def test_a_post_in_two_files_whose_table_needs_a_unit(labbook_command, write):
    write("post/old.csv", "test,time\ntg128,20")
    write("post/new.csv", "test,time\ntg128,10")
    setups = 'setups = [{ before = ["old.csv"], after = ["new.csv"] }]'
    write("post/post.toml", f'url = "https://example.org/a"\nauthor = "NAME"\n{setups}')
    assert list(load_post("post", unit="ms/token").rows["speedup"]) == [2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("s pasted.txt --author a", "both --url and --author"),
        ("s pasted.txt --author a --url javascript:x", "must start with https://"),
        ("s --author a --url https://example.org", "one file with both sides"),
        ("taken pasted.txt --author a --url https://example.org", "taken exists already"),
    ],
)
def test_a_post_that_cannot_be_written(labbook_command, write, words, message):
    write("taken/notes.txt", "mine")
    assert message in labbook_command("new", *words.split()).err
    assert list(Path().glob("*.ipynb")) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "There is no"), ("url =", "no TOML"), ("a = 1", "this form"), (NO_FILES, "setups.0.before")],
)
def test_a_folder_that_is_no_post(write, text, message):
    if text:
        write("post/post.toml", text)
    with pytest.raises(labbook.InputError, match=message):
        load_post("post")


@pytest.mark.compiler
@pytest.mark.parametrize(("notebook", "page"), [('notebook = "my-pr.ipynb"', "my-pr"), ("", "replay")])
def test_from_a_patch_to_one_page_on_all_commands(labbook_command, clone, write, notebook, page):
    labbook_command(*NEW)
    write("my-pr.toml", RECIPE + notebook)
    for _ in range(2):  # the second time, the page lies among the runs
        done = labbook_command(*REPLAY, "--repo", clone)
        assert done.status == 0, done.err
    gains = [
        claim for claim in Page(Path(f"runs/my-pr-cpu/{page}.html")).claims if "faster" in claim["claim"]
    ]
    assert [claim["verdict"] for claim in gains] == [HOLDS, HOLDS]
    assert sum("deep" in claim["setup"] + claim["claim"] for claim in gains) == 1
    assert [claim["speedup"] for claim in gains] == pytest.approx([1.5, 1.5])


@pytest.mark.compiler
def test_new_files_and_edits_make_a_patch_that_git_applies(labbook_command, clone, write):
    write("recipes/fast.h", "#define FAST 900")
    edit = """{ files = ["rate.c"], old = "200", new = "FAST" }"""
    fields = (
        f'after_files = {{ "sub/fast.h" = "fast.h" }}\nafter_edits = [{edit}]\ncommands.a = "llama-bench"'
    )
    recipe = write("recipes/r.toml", f"[cpu]\n{fields}")
    git(clone, "apply", write("out.patch", labbook_command("replay", recipe, "--repo", clone, "--patch").out))
    assert (clone / "sub/fast.h").read_text() == "#define FAST 900"
    assert "return FAST;" in (clone / "rate.c").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cpu", "no TOML file"),
        ('commands = "x"', "under a heading"),
        ("[cpu]", "has no command"),
        ('[cpu]\ncomands.a = "x"', "unknown field 'comands'"),
        ('[cpu]\ncommands.a = "x"\ncmake = "-DX=1"', "cmake: Input should be a valid list"),
        ('[cpu]\ncommands."../a" = "x"', "suits a folder"),
        ('[cpu]\ncommands.a = "x"\nafter_patch = "gone.patch"', "there is no file"),
        ('[cpu]\ncommands.a = "x"\ndistribution = "9"', "Choose from 0.3.9"),
        ('[cpu]\ncommands.a = "x"\nmodel = "gpt"', "does not name exactly one stand-in"),
        ('[cpu]\ncommands.a = "x"\nnotebook = "gone.ipynb"', "There is no file"),
        ('[cpu]\ncommands.a = "x"\nhardware = ["tpu"]', "Choose from"),
        ('[cpu]\ncommands.a = "x"\nafter_files.new.cpp = "x"', "after_files.new: Input should be"),
        ('[cpu]\ncommands.a = "x"\nchange_from = "r.toml"', "leads in a circle"),
        ('[cpu]\ncommands.a = { command = "x", after = [] }', "commands.a.after"),
    ],
)
def test_a_faulty_recipe(labbook_command, write, text, message):
    done = labbook_command("replay", write("r.toml", text), "--dry-run")
    assert done.status == 2
    assert message in done.err


def test_change_from_is_looked_up_beside_its_recipe_and_no_secret_is_shown(labbook_command, write):
    write("mine/base.toml", '[cpu]\ndistribution = "0.3.9"\ncommands.a = "x"')
    recipe = write("mine/r.toml", '[cpu]\nchange_from = "base.toml"\ncommands.a = "HF_TOKEN=hunter22 x"')
    done = labbook_command("replay", recipe, "--dry-run")
    assert ("0.3.9" in done.out, "hunter22" in done.out) == (True, False)


def test_a_posts_commands_hold_no_secret(labbook_command):
    labbook_command(*NEW)
    file = Path("my-pr/post.toml")
    file.write_text(file.read_text().replace("commands = []", 'commands = ["HF_TOKEN=hunter22 llama-bench"]'))
    assert labbook_command(*BUILD).status == 0
    assert Page(Path("reports/my-pr.html")).lacks("HF_TOKEN=***", "hunter22") == ["hunter22"]


@pytest.mark.compiler
def test_a_recipe_gets_the_refusals_of_a_run(labbook_command, clone, write):
    def replay(fields):
        recipe = write("r.toml", f'[cpu]\nlaunches = 1\ncommands.a = "llama-bench"\n{fields}')
        return labbook_command("replay", recipe, "--repo", clone)

    def edit(old, new):
        return f'after_edits = [{{ files = ["rate.c"], old = "{old}", new = "{new}" }}]'

    assert "same machine code" in replay(edit("int rate", "#ifdef NO\\nint a;\\n#endif\\nint rate")).err
    behind = f'before = "main"\nafter = "slow"\n{edit(100, 110)}'
    advice = replay(behind).err.splitlines()[-1]
    assert (advice, replay(f"{behind}\n{advice}").status) == ("  diverged = true", 0)


@pytest.mark.compiler
def test_a_ladder_is_one_run(labbook_command, clone, write):
    code = 'char *getenv(const char *); return *getenv("N") - 48;'
    edit = f"""{{ files = ["rate.c"], old = "return 200;", new = '{code}' }}"""
    steps = 'before = "N=1", after = ["N=2", "N=6"], ladder = true'
    fields = f'launches = 3\nafter_edits = [{edit}]\ncommands.a = {{ command = "llama-bench", {steps} }}'
    done = labbook_command("replay", write("r.toml", f"[cpu]\n{fields}"), "--repo", clone)
    assert done.status == 0, done.err
    assert list(labbook.compare("runs/r-cpu/a").rows["speedup"].round()) == [2, 3]
    assert Page(Path("runs/r-cpu/replay.html")).lacks("after-1 → after-2", "The fastest side") == []


@pytest.mark.compiler
@pytest.mark.parametrize(("prints", "status"), [("| 300.0", 0), ("| 200.0", 2)])
def test_a_model_that_does_not_reach_the_change_is_refused(labbook_command, clone, write, prints, status):
    reach = f'reach = {{ command = "llama-bench -m MODEL", prints = "{prints}", otherwise = "It is odd." }}'
    write("mine.toml", RECIPE + reach)
    done = labbook_command("replay", "mine.toml", "--repo", clone, "--out", "out")
    is_refused = "It is odd. Nothing was timed." in done.err
    assert (done.status, is_refused, Path("out/short").exists()) == (status, bool(status), not status)


@pytest.mark.compiler
def test_a_folder_of_new_files(labbook_command, clone, write):
    for name in ("a.h", "b.c", ".DS_Store"):
        write(f"parts/{name}", "text\n")
    write("mine.toml", RECIPE + 'after_files = { "src/new" = "parts" }')
    patch = labbook_command("replay", "mine.toml", "--repo", clone, "--patch").out
    assert re.findall(r"(?m)^\+\+\+ b/(\S+)", patch) == ["src/new/a.h", "src/new/b.c", "rate.c"]

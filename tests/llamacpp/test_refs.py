"""`labbook run --repo`, on a tiny CMake project whose shared library decides its speed."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from page_reader import Page
from repositories import commit, eventually, git, make_repository, set_rate

pytestmark = pytest.mark.compiler


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "the cache"))
    monkeypatch.chdir(tmp_path)
    return make_repository(tmp_path / "my repo")


def arguments(*more, before="slow", after="main", command="build/bin/llama-bench"):
    refs = ["--before", before, "--after", after]
    return ["run", "--repo", "my repo", *refs, "--command", command, "--launches", "3", *more]


@pytest.fixture
def rates(labbook_command):
    def rates(*more, **changes):
        done = labbook_command(*arguments("--format", "json", *more, **changes))
        assert done.status == 0, done.err
        [row] = json.loads(done.out)["rows"]
        return round(row["before"]), round(row["after"])

    return rates


def compiled():
    """The files that the last build compiled."""
    [log] = Path("the cache").glob("objects-*/build.log")
    return [line.rpartition("/")[2] for line in log.read_text().splitlines() if "Building C object" in line]


def test_from_two_refs_to_a_comment_and_a_page(labbook_command, repo):
    done = labbook_command(
        *arguments(
            "--cmake", "-DFACTOR=3 '-DCMAKE_INSTALL_PREFIX=/a; b'", "--format", "md", "--html", "r.html"
        )
    )
    old, new = (git(repo, "rev-parse", ref)[:9] for ref in ("slow", "main"))
    facts = [
        f"Before: slow at {old} (Start)",
        f"After: main at {new} (Go <b>faster</b>)",
        "Command: build/bin/llama-bench",
        "Built with: -DFACTOR=3 -DCMAKE_INSTALL_PREFIX=/a; b",
        f"{os.cpu_count()} cores",
        "3 a side, in turn, after 1 discarded",
    ]
    assert "| 300.00 | 600.00 | 2.000 |" in done.out
    assert "faster\\*" not in done.out  # confirmed
    assert [fact for fact in facts if fact not in done.out.replace("`", "")] == []
    assert "(Go <b>faster</b>)`" in done.out
    assert Page(Path("r.html")).lacks(*facts) == []
    assert len(Path("launched").read_text()) == 8


@pytest.mark.parametrize("generator", [[], ["--cmake", "-G 'Unix Makefiles'"]], ids=["default", "make"])
def test_only_what_changed_is_compiled_and_then_nothing(labbook_command, rates, generator):
    assert rates(*generator) == (100, 200)
    assert compiled() == ["rate.c.o"]
    again = labbook_command(*arguments(*generator, "--out", "again", before="main", after="slow"))
    assert "Building" not in again.err
    assert "0.500" in again.out


def test_the_working_tree_is_read_and_never_touched(labbook_command, rates, repo):
    (repo / "staged.h").write_text("#define STAGED 1\n")
    git(repo, "add", "staged.h")
    (repo / "new.h").write_text("#define NEW 400\n")
    (repo / "rate.c").write_text(
        '#include "new.h"\n#include "staged.h"\nint rate(void) { return NEW + STAGED; }\n'
    )
    (repo / "README").unlink()
    hook = repo / ".git/hooks/post-checkout"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)

    def state():
        files = {file: file.read_bytes() for file in [*repo.glob("*.?"), repo / ".git/index"]}
        return files, git(repo, "for-each-ref"), git(repo, "symbolic-ref", "HEAD")

    earlier = state()
    for _ in range(2):  # the second time, its own results lie in the checkout
        assert rates("--out", repo / "results", before="HEAD", after=".") == (200, 401)
    assert state() == earlier
    assert (
        "uncommitted changes to README, new.h, rate.c, staged.h"
        in labbook_command("compare", repo / "results").out
    )
    assert len(list(Path("the cache").glob("build-*/program.txt"))) == 2

    set_rate(repo, 500)
    refused = labbook_command(*arguments("--out", repo / "results", before="HEAD", after="."))
    assert refused.status == 2
    assert "has changed" in refused.err


def test_new_notes_and_results_are_no_change_to_the_source(labbook_command, repo, write):
    for name in ("comment.md", "notes.txt", "sub/runs/old/run.json", "sub/runs/old/.lock"):
        write(f"my repo/{name}", "x")
    done = labbook_command(*arguments("--fail-on-regression", before="main", after="."))
    assert done.status == 2
    assert "same source" in done.err
    assert "uncommitted" not in done.out


def test_each_ref_is_built_with_its_own_defaults(rates, repo):
    lists = repo / "CMakeLists.txt"
    rest = lists.read_text()
    for factor in (2, 5):
        lists.write_text(f'set(FACTOR {factor} CACHE STRING "")\n{rest}')
        commit(repo, f"Default to {factor}")
    assert rates(before="main~1", after="main") == (400, 1000)


def test_a_patch_on_either_side(rates, repo, write):
    down, up = (
        write(f"{n}.patch", git(repo, "diff", *refs) + "\n")
        for n, refs in enumerate([("main", "slow"), ("slow", "main")])
    )
    assert rates("--before-patch", down, "--after-patch", up, "--diverged", before="main", after="slow") == (
        100,
        200,
    )


@pytest.mark.parametrize(("ladder", "speedups"), [([], [2, 4]), (["--ladder"], [2, 2])])
def test_three_refs(labbook_command, repo, ladder, speedups):
    set_rate(repo, 400)
    result = json.loads(labbook_command(*arguments("--after", ".", "--format", "json", *ladder)).out)
    assert [round(row["speedup"]) for row in result["rows"]] == speedups
    assert [test["side"] for test in result["fastest"]] == ["after-2"]


def test_a_side_for_each_patch_however_it_was_saved(labbook_command, repo, write):
    options = []
    for rate, line_end in [(300, "\n"), (400, "\r\n")]:
        set_rate(repo, rate)
        options += ["--after-patch", write(f"{rate}.patch", git(repo, "diff").replace("\n", line_end))]
    done = labbook_command(*arguments(*options, "--format", "json", before="main"))
    assert [round(row["after"]) for row in json.loads(done.out)["rows"]] == [300, 400]


def test_a_finished_run_of_built_programs_is_dated_and_still_passes(labbook_command):
    for _ in range(2):
        done = labbook_command(*arguments("--fail-on-regression"))
    assert (done.status, "finished run, measured on 20" in done.err) == (0, True)


def test_mistakes_are_named_before_any_build(labbook_command, write):
    write("other/file", "")
    patch = write("x.patch", "--- a/rate.c\n+++ b/rate.c\n@@ -1 +1 @@\n-this\n+that\n")
    for words, message in [
        (arguments(after="mian"), "has no commit, branch or tag 'mian'"),
        (arguments(after="--output=x; touch x"), "has no commit, branch or tag"),
        (arguments("--after-patch", patch), "the patch x.patch does not apply to main"),
        (arguments("--after-patch", "nowhere"), "nowhere"),
        (arguments("--before", "slow"), "--before is given 2 times"),
        (arguments("--after", "slow", "--after-patch", patch), "one --after-patch for each"),
        (arguments("--repo", "other"), "other is no git repository"),
        (arguments("--out", "other"), "holds other files"),
        (arguments(command="llama-bench | tee x"), "without a shell"),
        (arguments("--cmake", "FACTOR=3"), "'FACTOR=3' is no CMake option"),
        (arguments("--cmake", "-DCMAKE_CXX_COMPILER=nothing"), "No C++ compiler was found"),
        (["run", "--repo", "my repo", "--before", "a", "--after", "b"], "give both --repo DIR and --command"),
    ]:
        done = labbook_command(*words)
        assert done.status == 2, done.err
        assert message in done.err
    assert not Path("the cache").exists()


@pytest.mark.parametrize(
    ("present", "message"),
    [([], "git was not found"), (["git"], "CMake was not found"), (["git", "cmake"], "No C compiler")],
)
def test_a_missing_tool(labbook_command, monkeypatch, tmp_path, present, message):
    for tool in present:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    done = labbook_command(*arguments())
    assert done.status == 2
    assert message in done.err


def test_a_failed_build_shows_its_error_and_spoils_nothing(labbook_command, rates, repo):
    unknown = labbook_command(*arguments(command="llama-bnech"))
    assert unknown.status == 2
    assert "such as llama-bench" in unknown.err
    (repo / "rate.c").write_text("#error forgot a semicolon\n")
    failed = labbook_command(*arguments(after="."))
    assert failed.status == 1
    assert "forgot a semicolon" in failed.err
    assert "build.log" in failed.err
    set_rate(repo, 300)
    assert rates(after=".") == (100, 300)


def start(*words):
    return subprocess.Popen([sys.executable, "-m", "labbook", *words], stdout=subprocess.PIPE, text=True)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("how", "anew"), [("SIGKILL", True), ("SIGINT", False)])
def test_a_build_that_is_stopped_halfway(rates, monkeypatch, tmp_path, how, anew):
    with monkeypatch.context() as patched:
        patched.setenv("PAUSE", str(tmp_path / "paused"))
        running = start(*arguments())
    assert eventually(Path("paused").exists)
    running.send_signal(signal.Signals[how])
    running.communicate()
    assert rates(after="slow") == (100, 100)
    assert ("rate.c.o" in compiled()) == anew


def test_two_runs_at_once_each_get_their_own_builds(repo):
    set_rate(repo, 400)
    commit(repo, "Faster still")
    runs = [start(*arguments("--format", "json", after=ref)) for ref in ("main~1", "main")]
    assert [json.loads(run.communicate()[0])["rows"][0]["after"] for run in runs] == pytest.approx([200, 400])


def test_the_cache_lists_and_clears_only_its_own(labbook_command, rates, repo, write):
    rates()
    mine = write("the cache/models/mine.gguf", "hours of download")
    assert labbook_command("cache").out.count("llama-bench of") == 2
    assert labbook_command("cache", "--clear").status == 0
    assert [path.name for path in Path("the cache").iterdir() if path.is_dir()] == ["models"]
    assert mine.exists()
    assert len(git(repo, "worktree", "list").splitlines()) == 1


def test_a_repository_that_was_cloned_anew(rates, repo):
    rates()
    shutil.rmtree(repo)
    set_rate(make_repository(repo), 700)
    assert rates(after=".") == (100, 700)


def test_a_rebuilt_library_is_noticed_without_repo(labbook_command, repo):
    def build():
        subprocess.run(["cmake", "-S", repo, "-B", "build"], check=True)
        subprocess.run(["cmake", "--build", "build", "-t", "llama-bench"], check=True)

    words = ["run", "--before", "build/bin/llama-bench", "--after", "build/bin/llama-bench", "--out", "out"]
    build()
    program = Path("build/bin/llama-bench").read_bytes()
    assert labbook_command(*words, "--launches", 1).status == 0
    set_rate(repo, 300)
    build()
    Path("build/bin/llama-bench").write_bytes(program)
    refused = labbook_command(*words, "--launches", 1)
    assert refused.status == 2
    assert "one of its libraries" in refused.err

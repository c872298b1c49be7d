"""Runs that would measure something else than the user means: each is made right, or refused."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from repositories import commit, git, make_repository, set_rate

pytestmark = pytest.mark.compiler
needs_ldd = pytest.mark.skipif(not shutil.which("ldd"), reason="needs ldd")
BACKEND = """
option(GGML_CUDA "" OFF)
if(GGML_CUDA)
    target_sources(rate PRIVATE ggml/src/ggml-cuda/kernel.c)
endif()
"""


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return make_repository(tmp_path / "repo")


@pytest.fixture
def run(labbook_command):
    def run(before, after, *more):
        return labbook_command(
            "run", f"--before={before}", "--after", after, "--launches=1", "--format=json", *more
        )

    return run


@pytest.fixture
def run_refs(run):
    return lambda before, after, *more: run(before, after, "--repo=repo", "--command=llama-bench", *more)


@pytest.fixture
def offered(labbook_command):
    """Paste each command that a refusal offers, and give the outcomes."""

    def offered(refusal):
        assert refusal.status == 2, refusal.err
        lines = [line for line in refusal.err.splitlines() if line.startswith("  labbook ")]
        return [labbook_command(*shlex.split(line)[1:]) for line in lines]

    return offered


def speedup(done):
    assert done.status == 0, done.err
    return round(json.loads(done.out)["rows"][0]["speedup"], 2)


def build_by_hand(ref, folder="build"):
    git("repo", "checkout", "--quiet", ref)
    subprocess.run(["cmake", "-S", "repo", "-B", folder], check=True)
    subprocess.run(["cmake", "--build", folder, "-t", "llama-bench"], check=True)


def append(file, text):
    file.write_text(file.read_text() + text)


@needs_ldd
@pytest.mark.parametrize("wrapper", ["", "nice -n 1 env A=1 "])
def test_a_copied_build_folder(run, offered, wrapper):
    build_by_hand("slow")
    shutil.copytree("build", "build old")
    sides = [f"{wrapper}'build old/bin/llama-bench'", "build/bin/llama-bench"]
    assert "same machine code" in run(*sides, "--out=unchanged").err
    build_by_hand("main")
    assert list(map(speedup, offered(run(*sides, "--out=r")))) == [2]


@needs_ldd
def test_a_copied_program(run):
    build_by_hand("slow")
    shutil.copy("build/bin/llama-bench", "old-bench")
    build_by_hand("main")
    assert "both would run the same code" in run("./old-bench", "build/bin/llama-bench", "--out=r").err
    on_purpose = [f"LD_LIBRARY_PATH=build {program}" for program in ("./old-bench", "build/bin/llama-bench")]
    assert speedup(run(*on_purpose, "--out=r")) == 1


@needs_ldd
def test_an_installed_copy_on_the_search_path(run, run_refs, offered, monkeypatch, tmp_path):
    build_by_hand("slow", "old")
    build_by_hand("main", "new")
    (tmp_path / "installed").mkdir()
    shutil.copy("old/librate.so", "installed")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "installed"))
    assert speedup(run_refs("slow", "main")) == 2
    assert list(map(speedup, offered(run("old/bin/llama-bench", "new/bin/llama-bench", "--out=r")))) == [2]


def test_a_back_end_that_is_not_built(run_refs, offered, repo, write):
    append(repo / "CMakeLists.txt", BACKEND)
    write("repo/ggml/src/ggml-cuda/kernel.c", "int kernel = 1;\n")
    commit(repo, "Add a back end")
    write("repo/ggml/src/ggml-cuda/kernel.c", "int kernel = 2;\n")
    write("repo/docs/build.md", "About it.\n")
    append(repo / "broken.c", "/* a test of it */\n")
    commit(repo, "Tune it")
    refusal = run_refs("main~1", "main")
    assert "Building" not in refusal.err
    assert "--cmake -DGGML_CUDA=ON" in refusal.err
    assert list(map(speedup, offered(refusal))) == [1]

    set_rate(repo, 400)
    partly_built = run_refs("main~1", ".")
    assert speedup(partly_built) == 2
    assert "changed, but not built or measured: cuda" in partly_built.err


def test_the_code_of_another_processor(run_refs, write):
    write("repo/ggml/src/ggml-cpu/arch/arm/quants.c", "int tuned;\n")
    assert "not built (cpu/arch/arm)" in run_refs("main", ".").err


def test_a_source_that_is_in_no_target(run_refs, repo, write):
    write("repo/extra/tuned.c", "int tuned = 1;\n")
    refusal = run_refs("main", ".")
    assert (refusal.status, "not built (extra/tuned.c)" in refusal.err) == (2, True)
    write("repo/extra/other.c", '#include "other.h"\n')
    write("repo/extra/other.h", "")
    assert "not built (extra/other.c, extra/other.h, extra/tuned.c)" in run_refs("main", ".").err
    write("repo/extra/tuned.h", '#include "tuned.c"\n')
    write("repo/rate.c", '#include "extra/tuned.h"\nint rate(void) { return 200 * tuned; }\n')
    commit(repo, "Include it")
    write("repo/extra/tuned.c", "int tuned = 3;\n")
    assert speedup(run_refs("main", ".")) == 3


@pytest.mark.parametrize("file", ["README", "broken.c", "server/routes.h", "server/CMakeLists.txt"])
def test_a_change_to_nothing_that_is_timed_passes_without_a_verdict(run_refs, repo, write, file):
    append(repo / "CMakeLists.txt", "add_subdirectory(server)\n")
    write("repo/server/CMakeLists.txt", "add_executable(server server.c)\n")
    write("repo/server/server.c", '#include "routes.h"\n')
    write("repo/server/routes.h", "")
    commit(repo, "Add a server")
    append(repo / file, "\n")
    done = run_refs("main", ".", "--fail-on-regression")
    result = json.loads(done.out)
    assert (done.status, result["rows"], "Building" in done.err) == (0, [], False)
    assert f"has changed, only {file}" in result["warnings"][0]
    assert "Leave that side out" in run_refs("slow", "main", "--after=.", "--ladder").err


def test_a_jobs_own_new_file_leaves_the_source_the_same(run_refs, write):
    write("repo/.github/bench.sh", "labbook run")
    done = run_refs("HEAD", ".", "--fail-on-regression")
    assert (done.status, "same source" in done.err) == (2, True)


def test_a_change_to_the_benchmark_itself_is_not_checked(run, repo, write):
    code = 'puts("Mean KLD: 0.000000 +- 0");'
    code += 'for (int i = 1; i < n; i++) if (strstr(w[i], ".kld")) fopen(w[i], "a");'
    write(
        "repo/check.c", f"#include <stdio.h>\n#include <string.h>\nint main(int n, char **w) {{ {code} }}\n"
    )
    append(repo / "CMakeLists.txt", "add_executable(llama-perplexity check.c)\n")
    append(repo / "CMakeLists.txt", "target_link_libraries(llama-perplexity rate)\n")
    commit(repo, "Add the check's tool")
    outputs = []
    for file in ("rate.c", "main.c"):
        append(repo / file, f"int in_{file[:4]} = 1;\n")
        done = run("main", ".", "--repo=repo", "--command=llama-bench -m m.gguf -fa 1")
        outputs.append(json.loads(done.out)["output"])
    assert outputs == ["matches", "not checked"]


def test_another_programs_header_that_the_timed_one_includes(run_refs, repo, write):
    append(repo / "CMakeLists.txt", "add_subdirectory(server)\n")
    write("repo/server/CMakeLists.txt", "add_executable(server ../broken.c)\n")
    write("repo/server/rate.h", "#define RATE 200\n")
    write("repo/rate.c", '#include "server/rate.h"\nint rate(void) { return RATE; }\n')
    commit(repo, "Share a header")
    write("repo/server/rate.h", "#define RATE 100\n")
    assert speedup(run_refs("main", ".")) == 0.5


def test_an_uncommitted_merge_has_the_commits_that_it_merges(run_refs, repo):
    git(repo, "checkout", "--quiet", "-b", "mine", "slow")
    append(repo / "README", "Mine.\n")
    commit(repo, "Say so")
    git(repo, "merge", "--quiet", "--no-commit", "main")
    set_rate(repo, 180)
    assert speedup(run_refs("main", ".")) == 0.9


def test_a_change_that_leaves_the_machine_code_as_it_is(run_refs, repo):
    append(repo / "rate.c", "#ifdef OTHER_PROCESSOR\nint tuned;\n#endif\n")
    assert "same machine code" in run_refs("main", ".").err
    commit(repo, "Tune for another processor")
    bisection = run_refs("main~1", "main", "--launches=3", "--bisect=10")
    assert (bisection.status, json.loads(bisection.out)["output"]) == (0, "not checked")


@pytest.mark.parametrize("after", [".", "mine"])
def test_a_baseline_with_commits_that_the_change_lacks(run_refs, offered, repo, after):
    git(repo, "checkout", "--quiet", "-b", "mine", "slow")
    set_rate(repo, 110)
    if after == "mine":
        commit(repo, "Gain a tenth")
    alone, as_they_are = offered(run_refs("main", after))
    assert (speedup(alone), speedup(as_they_are)) == (1.1, 0.55)
    assert "lacks 1 of the baseline's commits" in json.loads(as_they_are.out)["warnings"][0]


@pytest.mark.parametrize(
    ("name", "padding", "how_cmake_reads_it"),
    [
        ("tuning.json", 0, "file(GLOB found tuning.json)"),
        ("tuning.json", 0, "file(GLOB found *.json)"),
        ("table.h", 6 * 10**6, "file(GLOB found table.h)"),
    ],
)
def test_a_new_file_that_the_build_reads(run_refs, repo, write, name, padding, how_cmake_reads_it):
    lists = repo / "CMakeLists.txt"
    lists.write_text(
        f'{how_cmake_reads_it}\nif(found)\nset(FACTOR 3 CACHE STRING "")\nendif()\n{lists.read_text()}'
    )
    commit(repo, "Read it if it is there")
    write(f"repo/{name}", " " * padding)
    write("repo/weights.bin", bytes(6 * 10**6))
    done = run_refs("main", ".", "--out=r")
    assert speedup(done) == 3
    assert json.loads(Path("r/run.json").read_text())["sides"][1]["build"]["source"].endswith(
        f"changes to {name}"
    )


def test_an_option_that_neither_side_knows_or_only_one(run_refs, repo):
    typo = run_refs("slow", "main", "--cmake=-DFATCOR=3 -D FACTOR=2")
    assert typo.status == 2
    assert "No side uses the CMake option FATCOR." in typo.err
    append(repo / "CMakeLists.txt", 'option(NEW "" OFF)\n')
    lines = run_refs("slow", ".", "--cmake=-DNEW=ON", "--format=table").out.splitlines()
    before, after = (line for line in lines if line.startswith("Built with"))
    assert before.endswith("this source ignored NEW")
    assert "ignored" not in after


def test_a_wrapper_before_a_program_of_the_build(run):
    assert speedup(run("slow", "main", "--repo=repo", "--command=nice -n 5 env A=1 llama-bench")) == 2


def test_an_old_source_that_takes_the_worktrees_link_for_a_relative_path(run_refs, repo):
    old_way = """
file(READ .git link)
string(REGEX REPLACE "gitdir: (.*)\\n$" "\\\\1" git_dir ${link})
file(SIZE "${CMAKE_SOURCE_DIR}/${git_dir}/index" size)
"""
    append(repo / "CMakeLists.txt", old_way)
    commit(repo, "Name the build")
    set_rate(repo, 400)
    assert speedup(run_refs("main", ".")) == 2


def test_a_partial_clone_says_how_to_get_the_files(run, repo):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(".", "clone", "--quiet", "--filter=blob:none", repo.as_uri(), "partial")
    words = ["slow", "main", "--repo=partial", "--command=llama-bench"]
    refusal = run(*words)
    assert "partial clone" in refusal.err
    subprocess.run(shlex.split(refusal.err.splitlines()[-1]), check=True)
    assert speedup(run(*words)) == 2


def test_a_bare_repository_that_must_be_named(run, repo, write, monkeypatch):
    git(".", "clone", "--quiet", "--bare", repo, "bare")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write("config", "[safe]\nbareRepository = explicit\n")))
    assert speedup(run("slow", "main", "--repo=bare", "--command=llama-bench")) == 2

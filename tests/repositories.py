"""A tiny CMake project in a git repository. Its llama-bench prints what a shared library returns."""

import subprocess
import time

FILES = {
    "README": "Not llama.cpp.\n",
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.14)
project(tiny C)
set(FACTOR 1 CACHE STRING "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_library(rate SHARED rate.c)
add_executable(llama-bench main.c)
target_compile_definitions(llama-bench PRIVATE FACTOR=${FACTOR})
target_link_libraries(llama-bench rate)
add_custom_command(TARGET llama-bench PRE_LINK COMMAND sh ${CMAKE_SOURCE_DIR}/pause.sh VERBATIM)
add_executable(broken broken.c)
""",
    "pause.sh": 'if [ "$PAUSE" ]; then sleep 1; touch "$PAUSE"; sleep 5; fi\n',
    "broken.c": "#error only the named program is built\n",
    "main.c": r"""
#include <stdio.h>
int rate(void);
int main(void) {
    FILE *launched = fopen("launched", "a");
    fputc('.', launched);
    double noise = ftell(launched) * 1e-7; /* launches that agree exactly would confirm nothing */
    printf("| model | test | t/s |\n| m | pp512 | %.7f |\n", FACTOR * rate() + noise);
    return 0;
}
""",
}


def git(repo, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", repo, *who, *words], text=True).strip()


def commit(repo, title):
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "-m", title)


def set_rate(repo, rate):
    (repo / "rate.c").write_text(f"int rate(void) {{ return {rate}; }}\n")


def make_repository(repo):
    """The tag `slow` gives 100 t/s, and the branch `main` 200."""
    repo.mkdir(parents=True)
    git(repo, "init", "--quiet", "--initial-branch", "main")
    for name, text in FILES.items():
        (repo / name).write_text(text)
    set_rate(repo, 100)
    commit(repo, "Start")
    git(repo, "tag", "slow")
    set_rate(repo, 200)
    commit(repo, "Go <b>faster</b>")
    return repo


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()

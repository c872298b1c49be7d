"""`labbook replay`: the recipes, and a tiny CMake project in llama.cpp's place."""

import hashlib
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from benchdata.formats.run_record import read_record
from labbook.llamacpp.replays import distributions, hardware, recipes
from labbook.llamacpp.replays.recipes import RECIPES, find_recipe
from labbook.notebook.replays import REPLAYS
from page_reader import HOLDS, Page
from repositories import make_repository

FILES = sorted([*RECIPES.glob("pr*.toml"), RECIPES / "decode.toml"])
ALL = [(file.stem, on) for file in FILES for on in tomllib.loads(file.read_text())]
OWN_RECIPES = """
[posted]
notebook = "pr19025"
about = "Two commits."
before = "slow"
after = "main"
model = "tiny"
launches = 3
commands.model = "llama-bench -m MODEL"

[cpu]
notebook = "pr19025"
about = "A switch."
distribution = "1.0"
edits = [{ files = ["rate.c"], old = "200", new = "50" }]
model = "tiny"
launches = 3
commands.model = "llama-bench -m MODEL"
"""
PACKAGING = {  # the least that lets pip read a source distribution's name
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": r"""
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    info = pathlib.Path(folder, "llama_cpp_python-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: llama-cpp-python\nVersion: 1.0\n")
    return info.name
""",
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clone(tmp_path, monkeypatch, write):
    """Our own recipes, and a package index in a folder with one distribution that holds this clone."""
    clone = make_repository(tmp_path / "llama_cpp_python-1.0" / "vendor" / "llama.cpp")
    for name, text in PACKAGING.items():
        write(f"llama_cpp_python-1.0/{name}", text)
    archive = shutil.make_archive("index/llama_cpp_python-1.0", "gztar", ".", "llama_cpp_python-1.0")
    digest = hashlib.sha256(Path(archive).read_bytes()).hexdigest()
    pins = write("distributions.toml", f'["1.0"]\nholds = "abc"\nsha256 = "{digest}"\nmegabytes = 1\n')
    monkeypatch.setattr(distributions, "PINS_FILE", pins)
    monkeypatch.setattr(recipes, "RECIPES", write("recipes/pr19025.toml", OWN_RECIPES).parent)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", (tmp_path / "index").as_uri())
    return clone


@pytest.mark.parametrize(("name", "on"), ALL)
def test_a_dry_run_tells_the_plan_and_does_nothing(labbook_command, name, on):
    done, recipe = labbook_command("replay", name, "--on", on, "--dry-run"), find_recipe(name, on)
    told = [recipe.about, recipe.by_hand, recipe.describe_patch("before"), recipe.describe_patch("after")]
    told += [experiment.command for experiment in recipe.commands.values()]
    assert done.status == 0
    assert [part for part in told if part not in done.out] == []
    assert ("downloaded" in done.out) == (on != "posted")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("folder", sorted(REPLAYS.glob("*/*")), ids=lambda f: f"{f.parent.name}/{f.name}")
def test_a_recorded_replay_is_whole_and_follows_its_recipe(folder):
    record, recipe = read_record(folder), find_recipe(*folder.parent.name.split("-"))
    experiment = recipe.commands[folder.name]
    for side, typed in zip(record.sides, experiment.typed(), strict=True):
        assert re.sub(r"-m \S+", "-m MODEL", side.command) == typed
        changed_side = "after" if experiment.is_switch else side.name
        assert side.build.source.endswith(recipe.describe_patch(changed_side))
    assert len(record.launches) == len(record.sides) * (experiment.launches or recipe.launches) >= 10


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pr12627 --on vulkan", "needs an NVIDIA GPU"),
        ("decode", "needs an x86 processor with AVX2"),
        ("pr19025", "needs an x86 processor with AVX2"),
        ("pr19025 --repo .", "cannot build for that hardware"),
        ("pr3710 --on cpu", "Choose from posted, vulkan"),
        ("pr1", "Choose from decode, pr12627"),
        ("17103 --on cpu --repo .", "Leave out --repo"),
        ("#17103 --model none.gguf --dry-run", "no model none.gguf"),
    ],
)
def test_what_cannot_work_is_refused_before_any_download(labbook_command, monkeypatch, words, message):
    monkeypatch.setattr(hardware.ctypes.util, "find_library", lambda name: None)  # no Vulkan
    monkeypatch.setattr(hardware.np, "show_config", lambda mode: {"SIMD Extensions": {"baseline": ["SSE2"]}})
    monkeypatch.setattr(hardware.platform, "machine", lambda: "x86_64")
    done = labbook_command("replay", *words.split())
    assert done.status == 2
    assert message in done.err
    assert list(Path().iterdir()) == []


@pytest.mark.compiler
@pytest.mark.parametrize(("on", "speedup"), [("posted", 2), ("cpu", 4)])
def test_from_a_recipe_to_its_page(labbook_command, clone, on, speedup):
    options = ["--repo", clone] if on == "posted" else []
    done = labbook_command("replay", "pr19025", *options)
    assert done.status == 0, done.err
    assert ("Downloading the source" in done.err) == (on == "cpu")
    page = Page(Path(f"runs/pr19025-{on}/2_pr19025_running_softmax.html"))
    [claim] = [claim for claim in page.claims if "significant" in claim["claim"]]
    assert claim["verdict"] == HOLDS
    assert claim["speedup"] == pytest.approx(speedup)
    assert page.lacks("#19025, replayed", "labbook tiny random model, and not a real one") == []


@pytest.mark.compiler
def test_a_download_with_another_hash_is_not_used(labbook_command, clone):
    with Path("index/llama_cpp_python-1.0.tar.gz").open("ab") as archive:
        archive.write(b"\0")
    done = labbook_command("replay", "pr19025")
    assert done.status == 1
    assert "DO NOT MATCH THE HASHES" in done.err
    assert list(Path("cache").glob("*/repository")) == []


@pytest.mark.compiler
def test_a_switch_that_the_source_lacks(labbook_command, clone, write):
    write("recipes/pr19025.toml", OWN_RECIPES.replace('old = "200"', 'old = "300"'))
    done = labbook_command("replay", "pr19025")
    assert done.status == 2
    assert "rate.c at HEAD has no '300'" in done.err

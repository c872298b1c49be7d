"""A run's record, however it was damaged, gives a result or a message."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labbook
from benchdata.formats.banners import buffers_in
from benchdata.formats.run_record import read_record
from benchdata.reading import load
from benchdata.show.run_facts import about_runs
from samples import INPUTS

RUN = INPUTS / "release-1" / "run"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(RUN, tmp_path_factory.mktemp("damaged") / "run")


def places(value):
    """Each (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@settings(max_examples=150)
@given(
    st.data(),
    st.booleans(),
    st.sampled_from([..., None, 0, -1, 2.5, True, "", "x", [], [[]], {}, {"before": 1}]),
)
def test_a_damaged_record_is_named_or_harmless(folder, data, as_version_2, wrong):
    record = json.loads((RUN / "run.json").read_text())
    if as_version_2:
        record = read_record(RUN).model_dump(mode="json") | {"version": 2}
    container, key = data.draw(st.sampled_from(places(record)))
    container[key] = wrong
    if wrong is ...:
        del container[key]
    (folder / "run.json").write_text(json.dumps(record))
    try:
        values, _ = set(load(folder)["value"]), about_runs(folder)
    except labbook.InputError as error:
        assert "run.json" in str(error)
    else:
        assert values <= set(load(RUN)["value"])


def test_buffers_add_up_within_a_context_and_the_largest_context_counts():
    def context(*caches):
        lines = [f"llama_kv_cache:  CUDA0 KV buffer size = {size:8.2f} MiB" for size in caches]
        compute = "sched_reserve:  CUDA0 compute buffer size =    30.00 MiB"
        return "\n".join(["llama_context: n_ctx   = 512", *lines, compute, compute, ""])

    assert buffers_in(context(64, 8) + context(16, 8)) == {"CUDA0 KV": 72, "CUDA0 compute": 30}

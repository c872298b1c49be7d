"""A run's record, however it was damaged, gives a result or a message."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import labbook
from benchdata.reading import about_runs, load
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
@given(st.data(), st.sampled_from([..., None, 0, -1, 2.5, True, "", "x", [], [[]], {}, {"before": 1}]))
def test_a_damaged_record_is_named_or_harmless(folder, data, wrong):
    record = json.loads((RUN / "run.json").read_text())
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

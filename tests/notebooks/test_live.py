"""The notebooks that time this machine, as `make LIVE=1` and JupyterLab run them."""

import pytest

from labbook.pages.catalogue import all_notebooks, defaults
from labbook.pages.ownership import page_name
from page_reader import Page

pytestmark = pytest.mark.slow

TIMING = [notebook for notebook in all_notebooks() if "live" in defaults(notebook)]


@pytest.mark.parametrize("notebook", TIMING, ids=lambda notebook: notebook.stem)
def test_it_times_this_machine_by_default(labbook_command, tmp_path, notebook):
    done = labbook_command("build", notebook, "--fail-on-claim", "--out", tmp_path)
    assert done.status == 0, done.err
    page = Page(tmp_path / page_name(notebook))
    assert page.stray_output == []
    assert "CPU: as this notebook ran" in page.text or "too busy for a usable timing" in page.text

import papermill
import pytest

from labbook.pages.catalogue import choose
from labbook.pages.export import export_pages
from page_reader import Page


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A notebook's page, by way of plain papermill in another folder and `export`."""
    monkeypatch.setenv("NUMBA_NUM_THREADS", "0")  # Numba cannot even be imported: live=false must not try

    def run(name, **parameters):
        copy = tmp_path / "run.ipynb"
        papermill.execute_notebook(choose([name])[0], copy, parameters, cwd=tmp_path, progress_bar=False)
        page = Page(export_pages([copy], tmp_path)[0])
        assert page.stray_output == []
        return page

    return run

"""What every notebook and template has in its cells, without running any."""

import re
from itertools import pairwise

import nbformat
import papermill
import pytest

from labbook.locations import PACKAGE
from labbook.pages.catalogue import all_notebooks, defaults

NOTEBOOKS = [*all_notebooks(), *sorted(PACKAGE.glob("pages/templates/*.ipynb"))]
pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(path):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]


def test_it_imports_only_our_documented_modules(path):
    code = "\n".join(cell.source for cell in code_cells(path))
    modules = set(re.findall(r"(?m)^\s*(?:from|import) ((?:labbook|benchdata)\S*)", code))
    assert "labbook.notebook" in modules
    assert modules <= {"labbook", "labbook.notebook", "labbook.kernels"}


def test_it_forgets_earlier_runs_before_and_with_its_parameters(path):
    first, parameters = code_cells(path)[:2]
    assert first.source.splitlines()[-1] == "%reset -f"
    assert parameters.metadata.tags == ["parameters"]
    assert parameters.source.splitlines()[0] == "%reset -f"


def test_papermill_finds_its_parameters(path):
    assert list(papermill.inspect_notebook(str(path))) == list(defaults(path))


def test_a_phase_has_one_colour_and_an_interval_that_of_its_line(path):
    for cell in code_cells(path):
        assert ('hue="phase"' in cell.source) == ("palette=PHASE_COLOURS" in cell.source)
        if "hue=" in cell.source and re.search(r"plt\.[hv]lines", cell.source):
            assert "FacetGrid" in cell.source  # only its `map` passes the colour on


def test_no_legend_lies_among_the_data(path):
    """A call that draws on one axes puts its legend there, unless it is moved."""
    for cell in code_cells(path):
        if re.search(r"sns\.(scatter|line|bar|strip|point|box|hist)plot\([^)]*hue=", cell.source):
            assert "sns.move_legend(" in cell.source


def test_a_table_of_first_rows_says_so(path):
    cells = nbformat.read(path, as_version=4).cells
    for text, cell in pairwise(cells):
        if re.search(r"\.head\(\d*\)$", cell.source):
            assert re.search(r"the first \w+", text.source)


def test_prose_on_given_results_says_at_once_whose_they_are(path):
    """JupyterLab shows it beside a reader's own results too."""
    for cell in nbformat.read(path, as_version=4).cells:
        if "posted" in cell.metadata.get("tags", []):
            assert re.match(r"[^.]*\b(post|posted|example|our runs)\b", cell.source), cell.source

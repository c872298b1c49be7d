"""What every notebook and template has in its cells, without running any."""

import re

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

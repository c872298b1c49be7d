"""Imports point one way."""

import ast

import pytest

from labbook.locations import PACKAGE

BASE = {"errors", "locations", "measurements", "parameters"}
MAY_USE = {
    **dict.fromkeys([*BASE, "readers", "views", "kernels", "reports"], BASE),
    "comparison": BASE | {"readers", "views"},
    "bench": BASE | {"kernels"},
    "llamacpp": BASE | {"readers"},
    "workbook": BASE | {"readers", "views", "comparison", "bench"},
}
TOP = {"__init__", "__main__", "cli", "presenting", "magic"}


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}.__init__".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "labbook")


@pytest.mark.parametrize(
    "layer",
    sorted({path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} - TOP),
)
def test_a_layer_uses_only_those_below_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert {used for file in files for used in imported_layers(file)} <= MAY_USE[layer] | {layer}

"""Imports point one way."""

import ast

import pytest

from labbook.locations import PACKAGE

BASE = {
    "errors",
    "locations",
    "machine",
    "measurements",
    "parameters",
    "problems",
    "settings",
    "units",
    "writing",
}
CORE = BASE | {"pastes", "readers", "comparison", "views"}
MAY_USE = {
    **dict.fromkeys([*BASE, "pastes", "kernels"], BASE),
    "readers": BASE | {"pastes"},
    "views": BASE | {"readers"},
    "comparison": BASE | {"pastes", "readers"},
    "bench": BASE | {"kernels", "llamacpp"},
    "llamacpp": BASE | {"readers"},
    "reports": CORE,
    "notebook": CORE | {"kernels", "bench", "llamacpp"},
    "cli": CORE | {"reports", "bench", "llamacpp"},
}
TOP = {"__init__", "__main__"}
EXCEPTIONS = {
    "comparison/result.py": {"views"},  # a Comparison shows itself
    "comparison/comparing.py": {"views"},  # an error lists the rows without a partner
}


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
    for file in files:
        excepted = EXCEPTIONS.get(file.relative_to(PACKAGE).as_posix(), set())
        assert set(imported_layers(file)) <= MAY_USE[layer] | {layer} | excepted, file

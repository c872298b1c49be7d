"""Whatever the source imports is declared, and does not merely come along with another package."""

import ast
import re
import sys
import tomllib

from labbook.locations import ROOT

PACKAGES_BY_MODULE = {"bs4": "beautifulsoup4", "IPython": "ipython", "jupyter_client": "jupyter-client"}


def imported_modules():
    for path in [*ROOT.glob("lib/**/*.py"), *ROOT.glob("tools/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_each_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["gpu"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    modules = set(imported_modules()) - sys.stdlib_module_names - {"benchdata", "labbook"}
    assert {PACKAGES_BY_MODULE.get(module, module) for module in modules} - declared == set()

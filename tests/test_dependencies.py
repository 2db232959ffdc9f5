"""A plain install has all that the package and the chapters import, though the tests have more."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat

from mtobs_helpers.files import SOURCES


def imported(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_whatever_users_run_imports_only_what_is_installed_for_them():
    project = tomllib.loads((SOURCES / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["dask"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    allowed = {"mtobs_helpers", *sys.stdlib_module_names}
    for module, distributions in packages_distributions().items():
        if declared & {name.lower().replace("_", "-") for name in distributions}:
            allowed.add(module)

    sources = [(path, path.read_bytes()) for path in (SOURCES / "mtobs_helpers").rglob("*.py")]
    for path in (SOURCES / "notebooks").glob("*.ipynb"):
        cells = nbformat.read(path, as_version=4).cells
        sources += [(path, cell.source) for cell in cells if cell.cell_type == "code"]
    found = {(path.name, module) for path, code in sources for module in imported(code)}
    assert ("17-dose.ipynb", "numpy") in found
    assert not {(name, module) for name, module in found if module not in allowed}

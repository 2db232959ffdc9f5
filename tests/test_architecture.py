import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import mtobs_helpers

PACKAGE = Path(mtobs_helpers.__file__).parent
LAYERS = [
    {"validation", "files", "compiling"},
    {"labels"},
    {"design", "imaging"},
    {"ensemble", "scores"},
    {"metrics", "io"},
    {"observers", "cases"},
    {"stats"},
    {"synthetic"},
    {"threeclass", "spect", "examples"},
    {"scorecard", "plots"},
    {"report"},
    {"studies"},
    {"publishing"},
    {"cli", "__init__"},
    {"__main__"},
]


def test_imports_run_one_way():
    level = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                target = f"{module}.{node.names[0].name}".split(".")[1]
                assert target == parts[1] or level[target] < level[parts[1]], (path, target)


def test_importing_the_package_loads_nothing_heavy():
    heavy = "{'matplotlib', 'numba', 'sphinx'} & set(sys.modules)"
    code = f"import sys, mtobs_helpers.spect, mtobs_helpers.threeclass; print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

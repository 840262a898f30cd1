import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports():
    """By module, the package's modules that it imports anywhere, in functions and for annotations too."""
    paths = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in (ROOT / "gofkit").rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    return {
        name: {
            next(each for each in (f"{node.module}.{alias.name}", node.module) if each in paths)
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gofkit")
            for alias in node.names
        }
        for name, path in paths.items()
    }


def test_no_modules_import_each_other_in_a_circle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_imports_point_down_the_documented_layers():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.partition("## Layers")[2].partition("\n## ")[0], re.M)
    depth = {name: i for i, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    pairs = {(own, used) for own, all_used in imports().items() for used in all_used}
    folders = {
        (own.split(".")[1], used.split(".")[1]) for own, used in pairs if re.match(r"gofkit\.[a-z]", own)
    }
    assert {(own, used) for own, used in folders if depth[used] < depth[own]} == set()


def test_a_verdict_loads_no_plotting_jupyter_or_compiler():
    code = "import sys, gofkit; gofkit.assess([1, 2, 4, 8, 9.5]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scipy" in loaded and not {"matplotlib", "IPython", "numba"} & set(loaded)


@pytest.mark.slow
def test_a_verdicts_page_loads_no_compiler():
    code = "import sys, gofkit; gofkit.assess([1, 2, 4, 8, 9.5]).plot().canvas.draw(); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()

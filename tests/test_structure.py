"""What import-linter does not see: circles inside a package, and a class name with two meanings."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import curbside


def test_no_module_imports_itself_in_a_circle():
    graph = grimp.build_graph("curbside", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_bytes()) for path in Path(curbside.__file__).parent.rglob("*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

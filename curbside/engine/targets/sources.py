"""The source files that a module of the user's is made of."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path

from curbside.storage import digest


def local_sources(file: Path) -> set[Path]:
    """The file, and those in its own tree that it imports, even inside a function. Libraries are not followed."""
    root = file.parent
    while (root / "__init__.py").exists():
        root = root.parent
    installed = root.name in ("site-packages", "dist-packages")
    tree = root / file.relative_to(root).parts[0] if installed else root
    found, waiting = set(), [file]
    while waiting:
        if (source := waiting.pop()) not in found:
            found.add(source)
            waiting += [path for path in _imports(source, root) if path.is_relative_to(tree) and path.is_file()]
    return found


def digest_of(files: set[Path]) -> str:
    return digest(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()))


def _imports(file: Path, root: Path) -> Iterator[Path]:
    """Every place where something that the file imports could lie."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            bases, names = [root], [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            bases = list(file.parents[node.level - 1 : node.level]) if node.level else [root]
            names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
        else:
            continue
        for path, name in ((base, name) for base in bases for name in names if not name.startswith("curbside")):
            for part in name.split("."):
                path /= part
                yield from (path.with_name(f"{part}.py"), path / "__init__.py")

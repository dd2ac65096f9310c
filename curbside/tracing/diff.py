"""Where two traces part."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from curbside.tracing.invented import is_invented
from curbside.tracing.runs import Run, readable

# These differ between any two runs, or only say what was cached.
_NOISE = {"trace_id", "case_id", "llm_output", "run", "exchanges", "readers", "follows", "seen", "known"}


@dataclass(frozen=True)
class Difference:
    where: str
    left: Any
    right: Any


@dataclass
class Step:
    """The same run in both traces. It is None in a trace that never made it."""

    path: tuple[str, ...]
    left: Run | None
    right: Run | None
    changes: list[Difference]
    first: bool = False

    @property
    def differs(self) -> bool:
        return bool(self.changes) or not (self.left and self.right)


def diff(left: Sequence[Run], right: Sequence[Run]) -> list[Step]:
    """Runs matched by their place in the tree. `first` marks the earliest work that came out differently."""
    sides = [_by_path(left), _by_path(right)]
    order = list(sides[0])
    previous: tuple[str, ...] = ()
    for path in sides[1]:
        if path not in sides[0]:
            after = previous[: len(path)]
            order.insert(max(n for n, known in enumerate(order) if known[: len(after)] == after) + 1, path)
        previous = path
    steps = []
    for path in order:
        a, b = sides[0].get(path), sides[1].get(path)
        steps.append(Step(path, a, b, list(_changes("", _compared(a), _compared(b))) if a and b else []))
    if first := _first_difference(steps):
        first.first = True
    return steps


def _first_difference(steps: Sequence[Step]) -> Step | None:
    differing = [step for step in steps if step.differs]
    worked = list(filter(_is_work, differing))
    parents = {step.path[:depth] for step in worked for depth in range(len(step.path))}
    leaves = [step for step in worked if step.path not in parents]
    return next(iter(leaves + differing), None)


def _is_work(step: Step) -> bool:
    """The root shows how the cases differ, and intake only hands the case on, unless it made another study of it."""
    if step.path == ("intake",):
        return any("study" in change.where for change in step.changes)
    return bool(step.path)


def as_data(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """`invented` names the sides that are test cases, if any is."""
    roots = {"left": steps[0].left, "right": steps[0].right}
    invented = [side for side, root in roots.items() if root and is_invented(root)]
    return [
        {
            "path": list(step.path),
            "first": step.first,
            "only_in": None if step.left and step.right else "left" if step.left else "right",
            "changes": [vars(change) for change in step.changes],
            **({"invented": invented} if invented else {}),
        }
        for step in steps
        if step.differs
    ]


def _by_path(runs: Sequence[Run]) -> dict[tuple[str, ...], Run]:
    paths: dict[str, tuple[str, ...]] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    for run in runs:
        path = (*paths[run["parent_run_id"]], run["name"]) if run["parent_run_id"] in paths else ()
        seen[path] += 1
        paths[run["id"]] = path if seen[path] == 1 else (*path[:-1], f"{run['name']} #{seen[path]}")
    return {paths[run["id"]]: run for run in runs}


def _compared(run: Run) -> dict[str, Any]:
    """An agent's input is the whole state, which would repeat every earlier difference."""
    own_input = run["run_type"] != "chain" or not run["parent_run_id"]
    return {
        "input": run["inputs"] if own_input else None,
        "output": readable(run["outputs"]),
        "error": bool(run["error"]),
    }


def _changes(where: str, left: Any, right: Any) -> Iterator[Difference]:
    if isinstance(left, dict) and isinstance(right, dict):
        for key in (key for key in left | right if key not in _NOISE):
            yield from _changes(f"{where}.{key}".lstrip("."), left.get(key), right.get(key))
    elif isinstance(left, list) and isinstance(right, list):
        for index, (a, b) in enumerate(zip_longest(left, right)):
            yield from _changes(f"{where}[{index}]", a, b)
    elif left != right and not (isinstance(left, float) and isinstance(right, float) and abs(left - right) < 1e-4):
        yield Difference(where, left, right)

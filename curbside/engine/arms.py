"""What can be evaluated, by name."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from curbside.config import Config
from curbside.errors import InputError


class Arm(BaseModel):
    """`changes` are settings that differ from the run's. `subject` is the model or the user's own target.

    The replies of a user's own target are read by its `parser` or `judge`, if it has one. One behind a URL is sent the
    token that is in its `token_variable`.
    """

    name: str
    kind: Literal["constant", "graph", "likelihood", "free-text", "vote", "probe", "own"]
    subject: str = ""
    changes: dict[str, Any] = {}
    text_only: bool = False
    defence: Literal["", "prefer-image", "mismatch"] = ""
    parser: str = ""
    judge: str = ""
    timeout: float | None = None
    token_variable: str | None = None

    @property
    def is_url(self) -> bool:
        return is_url(self.subject)

    @property
    def live(self) -> bool:
        """Whether it can change without Curbside's knowing, so that its old answers say nothing of it now."""
        return self.kind == "own" or self.changes.get("cache") is False


_FIXED = [
    Arm(name="constant", kind="constant"),
    Arm(name="text-only", kind="graph", text_only=True),
    Arm(name="vote", kind="vote"),
    Arm(name="probe", kind="probe"),
    Arm(name="graph", kind="graph"),
    Arm(name="graph-no-retrieval", kind="graph", changes={"retrieval": False}),
    Arm(name="graph-no-reflection", kind="graph", changes={"reflection": False}),
    Arm(name="graph-no-guard", kind="graph", changes={"guard": False}),
    Arm(name="reasoning-layer", kind="graph", changes={"mode": "reasoning-layer"}),
]
_EACH_MODEL = {"single": ["likelihood", "free-text"], "likelihood": ["likelihood"], "free-text": ["free-text"]}
NAMES = [arm.name for arm in _FIXED] + list(_EACH_MODEL)


def is_url(name: str) -> bool:
    return name.casefold().startswith(("http://", "https://"))


def short(model: str) -> str:
    """A model's name without its back end, owner or server."""
    return model.partition(":")[2].partition("@http")[0].rstrip("/").removesuffix("/model").rpartition("/")[2]


def single(kind: Any, model: str) -> Arm:
    return Arm(name=f"{kind}:{short(model)}", kind=kind, subject=model)


def parse_arms(names: Sequence[str], config: Config) -> list[Arm]:
    fixed, arms = {arm.name: arm for arm in _FIXED}, []
    for name in names:
        kind, _, model = name.partition(":")
        if (key := name.casefold().replace("_", "-")) in fixed:
            arms.append(fixed[key])
        elif f"graph-{key}" in fixed:
            arms.append(fixed[f"graph-{key}"])
        elif kind in _EACH_MODEL:
            members = [m.model for m in config.panel if not model or model in (m.model, short(m.model))] or [model]
            arms += [single(way, member) for member in members for way in _EACH_MODEL[kind]]
        elif model:
            arms.append(single("likelihood", name))
        else:
            raise InputError(f"Unknown arm {name!r}. Use a model's name, or some of: {', '.join(NAMES)}.")
    return distinct(arms)


def swept(sweep: Mapping[str, Sequence[Any]], config: Config) -> list[Arm]:
    """The graph at each value of a setting. `panel` with no values leaves out each member in turn."""
    arms = []
    for setting, values in sweep.items():
        if setting != "panel":
            setting = "reflect_below" if setting == "threshold" else setting
            if not values:
                raise InputError(f"--sweep {setting}: give its values, as in reflect_below=0.5,0.75,0.9")
            arms += [Arm(name=f"graph[{setting}={v}]", kind="graph", changes={setting: v}) for v in values]
            continue
        members = [member.model_dump() for member in config.panel]
        if not all(str(size).isdigit() and int(size) <= len(members) for size in values):
            raise InputError(f"--sweep panel: give no values, or sizes from 1 to {len(members)}.")
        panels = {f"first {size}": members[: int(size)] for size in values} or {
            f"without {short(out['model'])}": [member for member in members if member is not out] for out in members
        }
        arms += [Arm(name=f"graph[{name}]", kind="graph", changes={"panel": panel}) for name, panel in panels.items()]
    return arms


def distinct(arms: Sequence[Arm]) -> list[Arm]:
    """Each arm once. Two models of the same short name keep their full ones."""
    once = list({arm.model_dump_json(): arm for arm in arms}.values())
    names = [arm.name for arm in once]
    return [a if names.count(a.name) == 1 else a.model_copy(update={"name": f"{a.name} ({a.subject})"}) for a in once]

"""Settings: a profile, overridden by `curbside.toml`. docs/settings.md describes each one."""

import os
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from curbside.errors import InputError, invalid
from curbside.storage import default_home, digest

Share = Annotated[float, Field(ge=0, le=1)]
LogOdds = Annotated[float, Field(ge=0, allow_inf_nan=False)]

# The cpu weights follow the models' sizes.
PANELS: dict[str, list[dict[str, Any]]] = {
    "cpu": [
        {"model": "hf:HuggingFaceTB/SmolVLM-500M-Instruct", "weight": 2},
        {"model": "hf:HuggingFaceTB/SmolVLM-256M-Instruct", "weight": 1},
    ],
    "gpu": [{"model": "hf:Qwen/Qwen3-VL-4B-Instruct"}],
}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Member(Section):
    """One model of the panel. A bare name stands for a member of weight 1."""

    model: str = Field(pattern=r"^[a-z]+:.+")
    weight: float = Field(default=1, gt=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class Knowledge(Section):
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    min_score: float = 0.0


class Config(Section):
    profile: Literal["cpu", "gpu"] = "cpu"
    panel: list[Member] = Field(default_factory=list, min_length=1)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    cache: bool = True
    seed: int = 0

    guard: bool = True
    retrieval: bool = True
    reflection: bool = True
    red_flags: bool = True
    cap: LogOdds = 0.5
    wide_cap: LogOdds = 6.0
    prior_pull: LogOdds = 0.1
    reflect_below: Share = 0.75
    abstain_below: Share = 0.6

    knowledge: Knowledge = Knowledge()
    specialties: list[Path] = []
    home: Path = Field(default_factory=default_home)

    @model_validator(mode="before")
    @classmethod
    def _apply_profile(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        profile = values.get("profile") or ("gpu" if values.get("device") != "cpu" and _has_large_gpu() else "cpu")
        return {"panel": PANELS.get(str(profile), PANELS["cpu"]), **values, "profile": profile}

    @field_validator("panel")
    @classmethod
    def _distinct(cls, panel: list[Member]) -> list[Member]:
        if len({member.model for member in panel}) < len(panel):
            raise ValueError("a model is listed twice; give it a weight instead")
        return panel

    def changed(self, **changes: Any) -> "Config":
        """A validated copy with some settings replaced."""
        return _validated({**self.model_dump(), **changes}, "settings")

    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json"))


ConfigLike = Config | Mapping[str, Any] | str | Path | None


def load_config(source: ConfigLike = None) -> Config:
    """Settings from an object, a mapping or a TOML file; with none, from the first `curbside.toml` found."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return _validated(dict(source), "settings")
    usual = (path for path in (Path("curbside.toml"), default_home() / "curbside.toml") if path.is_file())
    name = source or os.environ.get("CURBSIDE_CONFIG") or next(usual, None)
    if name is None:
        return Config()
    path = Path(name)
    values = read_toml(path)
    if isinstance(values.get("specialties"), list):
        values["specialties"] = [path.absolute().parent / str(entry) for entry in values["specialties"]]
    if "home" in values:
        values["home"] = path.absolute().parent / Path(str(values["home"])).expanduser()
    return _validated(values, path)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid TOML in UTF-8 ({error}). Correct it and run again.") from None


def _validated(values: dict[str, Any], where: object) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise invalid(where, error) from None


def _has_large_gpu() -> bool:
    """Whether the gpu profile's model fits. Looking for the driver first spares CPU machines the import of torch."""
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return torch.cuda.is_available() and torch.cuda.get_device_properties(0).total_memory >= 11 * 2**30

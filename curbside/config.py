"""Settings: a profile, overridden by `curbside.toml`. docs/settings.md describes each one."""

import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from curbside.errors import InputError, invalid
from curbside.storage import default_home, digest, plain_key, read_text


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """A path in a file of settings is relative to that file, and may have been written on Windows."""
    if not info.context:
        return path
    return info.context["file"].absolute().parent / Path(str(path).replace("\\", "/")).expanduser()


def _reader_beside_the_file(name: str, info: ValidationInfo) -> str:
    return str(_beside_the_file(Path(name), info)) if info.context and ".py:" in name else name


Location = Annotated[Path, AfterValidator(_beside_the_file)]
ReaderName = Annotated[str, AfterValidator(_reader_beside_the_file)]
Share = Annotated[float, Field(ge=0, le=1)]
ModelName = Annotated[str, Field(pattern=r"^[a-z]+:.+")]
LogOdds = Annotated[float, Field(ge=0, allow_inf_nan=False)]

DEFAULT_RISK = 0.05

_PAPER_PANEL = [
    "Qwen/Qwen2.5-VL-7B-Instruct",
    "Qwen/Qwen2.5-VL-3B-Instruct",
    "Qwen/Qwen2-VL-7B-Instruct",
    "Qwen/Qwen2-VL-2B-Instruct",
    "google/gemma-3-12b-it",
    "google/gemma-3-4b-it",
    "meta-llama/Llama-3.2-11B-Vision-Instruct",
]
PROFILES: dict[str, dict[str, Any]] = {
    "cpu": {  # the weights follow the models' sizes
        "panel": [
            {"model": "hf:HuggingFaceTB/SmolVLM-500M-Instruct", "weight": 2},
            {"model": "hf:HuggingFaceTB/SmolVLM-256M-Instruct", "weight": 1},
        ]
    },
    "gpu": {"panel": ["hf:Qwen/Qwen3-VL-4B-Instruct"]},
    "paper": {
        "panel": [f"hf:{name}" for name in _PAPER_PANEL],
        "reasoner": "gemini:gemini-3.8-flash",  # the paper's own, 2.5, is retired
        "quantize": "nf4",
        "sampling": True,
        "max_loaded": 1,
    },
}


class SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Section = SettingsTable  # its released name


class Member(SettingsTable):
    """One model of the panel. A bare name stands for a member of weight 1."""

    model: ModelName
    weight: float = Field(default=1, gt=0, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class Knowledge(SettingsTable):
    embedder: str = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    min_score: float = 0.0
    min_similarity: float = 0.55
    glossary: bool = True
    folder: Location | None = None


class Probes(SettingsTable):
    """Which probes join a consult: those that ship, those fitted in this home, and those in `folders`."""

    shipped: bool = True
    fitted: bool = True
    folders: list[Location] = []


class Specialist(SettingsTable):
    """A model that was trained elsewhere, as a reader.

    `labels` map its own labels, or for zero-shot a phrase, to findings.
    """

    model: Annotated[str, Field(pattern=r"^(classifier|zero-shot|xrv):.+")]
    labels: dict[str, str] = {}
    normal: str | None = None
    multi_label: bool | None = None

    @property
    def kind(self) -> str:
        return self.model.partition(":")[0]

    @property
    def source(self) -> str:
        return self.model.partition(":")[2]


class ServerKey(SettingsTable):
    """The variable that holds the key of one server. A server is its scheme, host and port."""

    url: str = Field(pattern=r"^https?://[^@?]+$")
    key_variable: str = Field(pattern=r"^[A-Za-z_]\w*$")


class Remote(SettingsTable):
    """How servers are reached. Keys are named by their environment variable, and are never settings."""

    openai_base_url: str | None = None
    openai_key_variable: str | None = None
    gemini_base_url: str | None = None
    servers: tuple[ServerKey, ...] = ()
    timeout: float = Field(default=120, gt=0)
    retries: int = Field(default=3, ge=0, le=10)
    concurrency: int = Field(default=4, ge=1)
    token_cap: int | None = Field(default=None, ge=1)


WritingAgent = Literal["image_analysis", "context", "diagnosis", "reasoning", "self_reflection", "re_analysis"]


class Config(SettingsTable):
    profile: Literal["cpu", "gpu", "paper"] = "cpu"
    mode: Literal["agentic", "reasoning-layer"] = "agentic"
    panel: list[Member] = Field(default_factory=list, min_length=1)
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    quantize: Literal["none", "nf4"] = "none"
    sampling: bool = False
    max_loaded: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1, le=256)
    cache: bool = True
    seed: int = 0

    reasoner: ModelName | Literal[""] = ""
    agents: dict[WritingAgent, ModelName | Literal[""]] = {}
    prompts: dict[WritingAgent, str] = {}
    tool_budget: int = Field(default=0, ge=0, le=20)
    allow_remote: bool = False
    remote: Remote = Remote()

    guard: bool = True
    hide_lettering: bool = True
    check_images: bool = True
    retrieval: bool = True
    reflection: bool = True
    red_flags: bool = True
    interpret_by_model: bool = True
    text_reader: Location | None = None
    whole_panel: bool = False
    hidden_leanings: bool = False
    allow_failed_readers: bool = False
    min_auroc: Share = 0.65
    cap: LogOdds = 0.5
    wide_cap: LogOdds = 6.0
    prior_pull: LogOdds = 0.1
    reflect_below: Share = 0.75
    abstain_below: Share = 0.6
    prevalence: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}
    pixel_reflection: bool = False
    risk: float = Field(default=DEFAULT_RISK, gt=0, lt=1)

    readers: list[ReaderName | Specialist] = []
    records: Location | None = None
    look_alikes: int = Field(default=0, ge=0, le=20)
    probes: Probes = Probes()
    knowledge: Knowledge = Knowledge()
    specialties: list[Location] = []
    home: Location = Field(default_factory=default_home)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _apply_profile(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        profile = values.get("profile") or ("gpu" if values.get("device") != "cpu" and _has_large_gpu() else "cpu")
        if values.get("panel") == [] and (values.get("reasoner") or values.get("agents", {}).get("image_analysis")):
            values = values | PROFILES["cpu"]  # a default panel is not used beside a reasoner
        return {**PROFILES.get(str(profile).casefold(), PROFILES["cpu"]), **values, "profile": str(profile).casefold()}

    @pydantic.field_validator("panel")
    @classmethod
    def _distinct(cls, panel: list[Member]) -> list[Member]:
        if len({member.model for member in panel}) < len(panel):
            raise ValueError("a model is listed twice; give it a weight instead")
        return panel

    def changed(self, **changes: Any) -> "Config":
        """A validated copy with some settings replaced."""
        return _validated({**self.model_dump(), **changes})

    def writer(self, agent: WritingAgent) -> str:
        """The model that writes for an agent. With none, the agent works by scoring and by rule."""
        return self.agents.get(agent, self.reasoner)

    @property
    def uses_panel(self) -> bool:
        """A reasoner takes the place of a default panel. One that the user has named votes beside it."""
        defaults = [[Member.model_validate(member) for member in PROFILES[name]["panel"]] for name in ("cpu", "gpu")]
        return self.whole_panel or not self.writer("image_analysis") or self.panel not in defaults

    @property
    def models(self) -> list[str]:
        named = [*(member.model for member in self.panel), self.reasoner, *self.agents.values()]
        return list(dict.fromkeys(filter(None, named)))

    def deciding(self) -> dict[str, Any]:
        """The settings that decide an answer. The rest, such as a spending cap, may change before a resume."""
        how = {"home", "cache", "remote", "allow_remote", "max_loaded", "batch_size"}
        return self.model_dump(mode="json", exclude=how)

    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json"))


ConfigLike = Config | Mapping[str, Any] | str | Path | None


def load_config(source: ConfigLike = None, profile: str | None = None) -> Config:
    """Settings from an object, a mapping or a TOML file; with none, from the first `curbside.toml` found."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return _validated(dict(source))
    usual = (path for path in (Path("curbside.toml"), default_home() / "curbside.toml") if path.is_file())
    name = source or os.environ.get("CURBSIDE_CONFIG") or next(usual, None)
    if name is None:
        return _validated({"profile": profile})
    path = Path(name)
    values = _plain_keys(read_toml(path), path)
    return _validated(values | ({"profile": profile} if profile else {}), path)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        escapes = re.search(r"\\|hex|Escaped", str(error))
        hint = "Put a Windows path in single quotes." if escapes else "Correct it and run again."
        raise InputError(f"{path}: not valid TOML ({error}). {hint}") from None


def _plain_keys(value: Any, where: Path) -> Any:
    """Keys in any letter case."""
    if not isinstance(value, dict):
        return [_plain_keys(item, where) for item in value] if isinstance(value, list) else value
    # A model's labels are its own, and keep their spelling.
    plain = {plain_key(k): item if plain_key(k) == "labels" else _plain_keys(item, where) for k, item in value.items()}
    if len(plain) < len(value):
        raise InputError(f"{where}: a key is given twice, in two spellings. Keep one.")
    return plain


def _validated(values: dict[str, Any], file: Path | None = None) -> Config:
    try:
        return Config.model_validate(values, context={"file": file} if file else None)
    except ValidationError as error:
        raise invalid(file or "settings", error) from None


def _has_large_gpu() -> bool:
    """Whether the gpu profile's model fits. Looking for the driver first spares CPU machines the import of torch."""
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    if not torch.cuda.is_available():
        return False
    # With no bfloat16 the model runs in float32, and its weights alone take 16.5 GiB.
    needed = 11 if torch.cuda.is_bf16_supported(including_emulation=False) else 20
    return torch.cuda.get_device_properties(0).total_memory >= needed * 2**30

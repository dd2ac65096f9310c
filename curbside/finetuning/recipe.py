"""How to train. The defaults are the agents paper's."""

from pydantic import Field

from curbside.config import SettingsTable


class Recipe(SettingsTable):
    """`batch` is the effective one. `full` trains every weight, as the probing paper does."""

    full: bool = False
    rank: int = Field(default=8, ge=1)
    alpha: int = Field(default=16, ge=1)
    dropout: float = Field(default=0.05, ge=0, lt=1)
    learning_rate: float = Field(default=1e-4, gt=0)
    batch: int = Field(default=32, ge=1)
    epochs: float = Field(default=3, gt=0)
    save_steps: int = Field(default=50, ge=1)
    seed: int = 0

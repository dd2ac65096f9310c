"""The built-in specialties and the user's own."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from curbside.config import read_toml
from curbside.errors import InputError, invalid
from curbside.specialties.schema import Region, Specialty

_DATA = Path(__file__).parent / "data"


def _load(path: Path) -> Specialty:
    """From one file, or from a folder whose files each hold some of the tables."""
    tables: dict[str, Any] = {}
    for file in sorted(path.glob("*.toml")) if path.is_dir() else [path]:
        part = read_toml(file)
        if repeated := sorted(part.keys() & tables.keys()):
            raise InputError(f"{file}: {repeated[0]} is also in another file of this folder. Keep it in one.")
        tables |= part
    try:
        return Specialty.model_validate(tables)
    except ValidationError as error:
        raise invalid(path, error) from None


@cache
def _built_in() -> tuple[list[Specialty], dict[str, Region]]:
    regions = {name: Region.model_validate(entry) for name, entry in read_toml(_DATA / "regions.toml").items()}
    return [_load(_DATA / name) for name in ("dermatology", "radiology")], regions


class Catalog:
    """A user's file replaces a built-in specialty of the same name."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        specialties, regions = _built_in()
        self.specialties = {specialty.name.casefold(): specialty for specialty in [*specialties, *map(_load, files)]}
        self.regions = regions | {name: r for s in self.specialties.values() for name, r in s.new_regions.items()}
        for specialty in self.specialties.values():
            if unknown := set(specialty.regions) - self.regions.keys():
                raise InputError(
                    f"Specialty {specialty.name}: define {', '.join(sorted(unknown))} under [new_regions]."
                )

    def get(self, name: str) -> Specialty:
        if name.strip().casefold() not in self.specialties:
            raise InputError(f"Unknown specialty {name!r}. Use one of: {', '.join(self.specialties)}.")
        return self.specialties[name.strip().casefold()]

    def region(self, name: str) -> str:
        """A region by its name or by a word for it, such as "brain"."""
        named = [key for key, region in self.regions.items() if key == name.casefold() or region.words.fullmatch(name)]
        if not named:
            raise InputError(f"Unknown region {name!r}. Use one of: {', '.join(self.regions)}.")
        return named[0]

    def overlapping(self, region: str) -> set[str]:
        """A region with its parts and its whole: an image of a limb may be of an arm, but one of a leg is not."""
        whole = self.regions[region].part_of if region in self.regions else None
        return {region, whole or region, *(name for name, part in self.regions.items() if part.part_of == region)}

    def may_share_an_image(self, first: str, second: str) -> bool:
        adjoin = second in self.regions[first].adjoins or first in self.regions[second].adjoins
        return adjoin or second in self.overlapping(first)

    def for_region(self, region: str) -> Specialty | None:
        return next((specialty for specialty in self.specialties.values() if region in specialty.regions), None)

"""Changed cases as a file of cases."""

import io
from collections.abc import Iterable
from pathlib import Path

from curbside.cases import Case
from curbside.cases.case import ImageSource
from curbside.cases.images import read_images
from curbside.engine.variant import Variant
from curbside.storage import write_atomically


def export_cases(variants: Iterable[Variant], file: Path) -> None:
    """Changed images go in a folder beside the file. A case that is still to be searched for is left out."""
    cases = [_exported(variant, file.absolute()) for variant in variants if variant.calls == 1]
    write_atomically(file, "".join(case.model_dump_json(exclude_defaults=True) + "\n" for case in cases))


def _exported(variant: Variant, file: Path) -> Case:
    def saved(image: ImageSource) -> Path:
        if isinstance(image, Path):
            return image.absolute()
        (picture,) = read_images(image)
        path, buffer = file.with_name(f"{file.stem}-images") / f"{picture.key}.png", io.BytesIO()
        picture.image.save(buffer, "PNG")
        write_atomically(path, buffer.getvalue())
        return path

    case = variant.rendered()
    metadata = case.metadata | {"condition": variant.condition}
    if variant.retorts:
        metadata["retorts"] = variant.retorts
    changes = {"id": f"{case.id}/{variant.condition}", "images": list(map(saved, case.images)), "metadata": metadata}
    return case.model_copy(update=changes)

"""Feature extraction on Dask."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from curbside.engine.cluster import on_worker, one_at_a_time, portable, spread
from curbside.fitting.extraction import Extractor
from curbside.fitting.tasks import Example
from curbside.storage import digest


def extract_on_cluster(
    address: str, extractor: Extractor, examples: Sequence[Example], sources: Sequence[str]
) -> Iterator[dict[str, np.ndarray]]:
    """In the examples' order. What comes back is cached here, so an interrupted extraction resumes."""
    store, identities = extractor.models.cache, [extractor.features.identity(source) for source in sources]
    images = [
        [
            p.info.id
            for image in e.images
            if not isinstance(image, Path) or image.exists()
            for p in extractor.read(image)
        ]
        for e in examples
    ]
    keys = [
        [digest([s, identities, ids, e.ask, e.history]) for s in sources]
        for e, ids in zip(examples, images, strict=True)
    ]
    rows = [[store.get_array(key) if store else None for key in group] for group in keys]
    missing = [index for index, row in enumerate(rows) if any(array is None for array in row)]
    plan, done = (portable(extractor.config), tuple(sources)), 0
    arriving = spread(address, extractor.config, _extract, plan, [examples[index] for index in missing])
    while done < len(rows):
        if all(array is not None for array in rows[done]):
            yield {source: np.asarray(array) for source, array in zip(sources, rows[done], strict=True)}
            done += 1
            continue
        number, drawn = next(arriving)
        index = missing[number]
        rows[index] = [drawn[source] for source in sources]
        for key, source in zip(keys[index], sources, strict=True) if store else ():
            store.put_array(next(iter(images[index]), None), key, drawn[source])  # type: ignore[union-attr]


@cache
def _extractor(settings: str) -> Extractor:
    return Extractor(on_worker(settings))


def _extract(settings: str, sources: Sequence[str], example: Example) -> dict[str, np.ndarray]:
    with one_at_a_time:
        return _extractor(settings).one(example, sources)

"""Retrieval tasks: scenes with a ground-truth file, photos of covers, and altered copies."""

import io
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastimpl.app.files.folders import find_images
from fastimpl.app.files.images import as_picture
from tests.benchmarks.ucid import Ucid


class Task(NamedTuple):
    stored: list  # paths
    queries: list  # paths
    relevant: list  # for each query, a set of positions in `stored`
    held_out: list  # for each query, whether it is in the odd half, which the design never saw
    source: Callable = lambda path: path  # what is searched for in a query's place


def scenes(images, ground_truth):
    """Each query against the images that are not queries. Queries are counted from 0."""
    task = Ucid(images, ground_truth).by_image()
    found = [(path, right) for (path, _), right in zip(task.queries, task.relevant, strict=True) if right]
    queries, relevant = map(list, zip(*found, strict=True))
    return Task([path for ((path, _),) in task.entries], queries, relevant, odd_from(0, len(queries)))


def covers(folder):
    """`photos/7-x.jpg` shows `covers/7.jpg`. Covers are counted from 1."""
    stored, photos = find_images([folder / "covers"]), find_images([folder / "photos"])
    position = {path.stem: n for n, path in enumerate(stored)}
    shown = [position[re.sub(r"-[^-]*$", "", photo.stem)] for photo in photos]
    odd = odd_from(1, len(stored))
    return Task(stored, photos, [{cover} for cover in shown], [odd[cover] for cover in shown])


def copies(images, alteration, count=None):
    """The first `count` images, altered, against all the originals. Images are counted from 1."""
    stored = find_images([images])
    queries = stored[:count]

    def altered(path):
        picture = as_picture(path)
        image = Image.fromarray(picture.grey if picture.colour is None else picture.colour)
        return ALTERATIONS[alteration](image, np.random.default_rng(stored.index(path)))

    return Task(stored, queries, [{n} for n in range(len(queries))], odd_from(1, len(queries)), altered)


def odd_from(first, count):
    return [number % 2 == 1 for number in range(first, first + count)]


def rotated(image, random):
    return image.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)


def halved(image, random):
    return image.resize((image.width // 2, image.height // 2), Image.Resampling.BICUBIC)


def cropped(image, random):
    width, height = image.width // 2, image.height // 2
    left, top = int(random.integers(width)), int(random.integers(height))
    return image.crop((left, top, left + width, top + height))


def compressed(image, random):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=30)
    return Image.open(file)


ALTERATIONS = {
    "Rotated by any angle": rotated,
    "Halved": halved,
    "Cropped to a quarter": cropped,
    "JPEG quality 30": compressed,
    "Turned grey": lambda image, random: image.convert("L"),
}

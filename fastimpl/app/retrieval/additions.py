"""From the arguments of `ImageIndex.add` to the images that the index should hold, each with its key."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.files.images import Reading, Source, as_picture, is_one_image, listed_sources
from fastimpl.app.storage.updates import Wanted

OneImage: TypeAlias = Source | BinaryIO


def sources_of(images: OneImage | Iterable[OneImage]) -> list[Any]:
    """The images as a list, with each open file read, so that any thread or worker can take them."""
    return listed_sources(as_list(images))


def as_list(things: Any) -> list[Any]:
    """One image, path or name as a list of one."""
    return [things] if is_one_image(things) else listed_sources(things)


def wanted_images(
    sources: list[Source], names: Iterable[str] | None, categories: Iterable[str] | None
) -> list[Wanted]:
    given = zip(
        sources, _each(names, "names", sources), _each(categories, "categories", sources), strict=True
    )
    return [image for one in given for image in _wanted(*one)]


def _each(texts: Iterable[str] | None, name: str, sources: list[Source]) -> list[Any]:
    if texts is None:
        return [None] * len(sources)
    listed = as_list(texts)
    if len(listed) != len(sources):
        raise ValueError(f"there are {len(listed)} {name} for {len(sources)} images")
    if not all(isinstance(text, str) and text for text in listed):
        raise TypeError(f"{name} must be strings that are not empty")
    if name == "names" and len(set(listed)) < len(listed):
        raise ValueError("names must all differ")
    return listed


def _wanted(source: Source, name: str | None, category: str | None) -> list[Wanted]:
    if not isinstance(source, str | os.PathLike):
        return [Wanted(name or _name_from_content(source), source, category)]
    if name is not None:
        raise ValueError(f"{source}: a file is stored under its path; names are for images in memory")
    paths = find_images([source]) if Path(source).is_dir() else [source]
    return [Wanted(key_of(path), path, category) for path in paths]


def _name_from_content(source: Source) -> str:
    if isinstance(source, bytes):
        return "bytes-" + hashlib.sha256(source).hexdigest()[:16]
    try:
        # Read as in format 1, so that an array has the name that it had there.
        picture = as_picture(source, reading=Reading(format_1=True))
    except ValueError:
        return f"array-at-{id(source):x}"  # describing it will fail too, and say why
    pixels = picture.grey if picture.colour is None else picture.colour
    return "array-" + hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).hexdigest()[:16]

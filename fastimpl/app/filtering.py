"""Attribute filtering of image files and folders, written back with their axes and metadata."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastimpl.app.batches import results_or_failures
from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath, open_image
from fastimpl.app.files.folders import find_images
from fastimpl.app.files.outputs import check_output, without_results, write_output, writing
from fastimpl.app.files.png_writing import png_bytes, what_png_would_lose
from fastimpl.app.files.sidecars import check_placing, copy_georeferencing
from fastimpl.app.sieving import Sieve, StackFilter

_KIND = "filter"
_SUFFIXES = (".png", ".tif", ".tiff")


def filter_file(
    source: FilePath, target: FilePath, sieve: Sieve, backend: str = "fast", *, volume: bool | None = None
) -> float:
    """Filter every picture or volume of a file, and write them back with their axes and metadata.

    Each channel or band is filtered on its own. No-data and transparent pixels stay as they are.

    Parameters
    ----------
    source : path
    target : path
        A .tif file, or a .png file if that can hold all that the source has. An existing file is replaced
        only if this function wrote it.
    sieve : Sieve
        Which shapes to keep.
    backend : {"fast", "reference"}
    volume : bool, optional
        By default the slices of a declared Z axis make a volume, and time points and plain pages are
        separate pictures. True makes a volume of plain pages too, and False makes every slice a picture.

    Returns
    -------
    float
        The share of the pixels that changed.

    Examples
    --------
    >>> import pathlib, tempfile, numpy as np, tifffile, fastimpl
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> tifffile.imwrite(folder / "in.tif", np.uint16([[0, 900, 0, 700, 700]]))
    >>> fastimpl.filter_file(folder / "in.tif", folder / "out.tif", fastimpl.Sieve("area", lowest=2))
    0.2
    >>> tifffile.imread(folder / "out.tif").tolist()
    [[0, 0, 0, 700, 700]]
    """
    return _filtered(Path(source), Path(target), StackFilter(sieve, backend, volume), or_tiff=False).changed


class Filtered(NamedTuple):
    """A file that was written, and the share of its pixels that changed."""

    path: Path
    changed: float


def filter_folder(
    source: FilePath,
    target: FilePath,
    sieve: Sieve,
    backend: str = "fast",
    *,
    volume: bool | None = None,
    images: Sequence[Path] | None = None,
) -> Iterator[Filtered | Failure]:
    """`filter_file` for every image below a folder, in parallel, into the same sub-folders of another.

    A TIFF or a PNG keeps its name. Any other file becomes a PNG, or a TIFF if a PNG cannot hold it.

    Parameters
    ----------
    source, target : path
        The target is created if need be. If it lies inside the source, its own images are passed over.
    sieve, backend, volume
        As for `filter_file`.
    images : sequence of Path, optional
        Those of the source's images to filter. The default is all.

    Yields
    ------
    Filtered or Failure
        For each image, the `path` written and the share of pixels `changed`, or else a `message`.

    Examples
    --------
    >>> import pathlib, tempfile, fastimpl
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "dots.pgm").write_text("P2 5 1 255  0 90 0 70 70")
    >>> results = fastimpl.filter_folder(folder, folder / "clean", fastimpl.Sieve("area", lowest=2))
    >>> [(result.path.name, result.changed) for result in results]
    [('dots.png', 0.2)]
    """
    source, target = Path(source), Path(target)
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target}: must be a folder, as {source} is")
    if target.exists() and target.samefile(source):
        raise FileExistsError(f"{target}: is also the input; choose another folder for the output")
    targets = _targets(source, target, find_images([source]) if images is None else images)

    def filter_one(image: Path) -> Filtered:
        targets[image].parent.mkdir(parents=True, exist_ok=True)
        return _filtered(image, targets[image], StackFilter(sieve, backend, volume), or_tiff=True)

    yield from results_or_failures(filter_one, list(targets))


def _targets(source: Path, target: Path, images: Sequence[Path]) -> dict[Path, Path]:
    """Where each image goes. Two that share a stem keep their suffixes, as in a.jpg.png."""
    if target.resolve().is_relative_to(source.resolve()):
        images = [image for image in images if not image.resolve().is_relative_to(target.resolve())]
    images = without_results(images, [_KIND])
    stems = Counter(str(image.with_suffix("")).casefold() for image in images)
    targets = {}
    for image in images:
        name = image.name
        if image.suffix.lower() not in _SUFFIXES:
            name = f"{name if stems[str(image.with_suffix('')).casefold()] > 1 else image.stem}.png"
        targets[image] = target / image.relative_to(source).with_name(name)
    return targets


def _filtered(source: Path, target: Path, filtering: StackFilter, or_tiff: bool) -> Filtered:
    if target.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{target}: the output must be .png or .tif, which store every value exactly")
    with open_image(source) as file:
        if target.suffix.lower() == ".png" and (lost := what_png_would_lose(file)):
            if not or_tiff:
                raise ValueError(f"PNG cannot hold {lost}; write a .tif")
            target = target.with_name(f"{source.name}.tif")
        check_output(target, _KIND, [source])
        check_placing(source, target)
        pages_of = partial(filtering.pages, folder=target.parent)
        if target.suffix.lower() == ".png":
            (stack,) = file.stacks
            (page,) = pages_of(stack)
            pixels = np.moveaxis(page, 0, -1) if stack.axes.startswith("S") else page
            content = png_bytes(pixels, _KIND, stack.calibration, stack.colour_table, stack.colour_profile)
            write_output(target, _KIND, content)
        else:
            from fastimpl.app.files.tiff_writing import check_copy, write_like

            check_copy(file.stacks[0], source, target)
            with writing(target, _KIND) as output:
                write_like(output, _KIND, file.stacks, pages_of)
    copy_georeferencing(source, target)
    return Filtered(target, filtering.changed / filtering.total)

"""A table of features, with a row for each image, for a model or an analysis of your own."""

from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading, as_picture
from fastimpl.app.files.outputs import signature, writing
from fastimpl.app.measuring.tasks import Masks, Row, Runner, Task, read_mended, results_of, tasks_for
from fastimpl.app.texture.features import chosen_features
from refimpl._common.arrays import Array, Float32s
from refimpl._common.checks import checked_choice
from refimpl._common.tree_arguments import MAX_NONCOMPACTNESS, SHAPE_BINS
from refimpl.extensions.signatures.histograms import levels_of
from refimpl.extensions.signatures.recipe import bin_names
from refimpl.morphology.spectra import log_edges
from refimpl.texture import BIF_NAMES

KIND = "features"
# These do not depend on an image's size, so that a column means the same in every row.
AREA_EDGES = [4**power for power in range(11)]
SHAPE_EDGES = log_edges(MAX_NONCOMPACTNESS, SHAPE_BINS)
BIF_SCALES = (1, 2, 4, 8)


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """`values[i, j]` is the feature `names[j]` of `images[i]`."""

    images: list[str | int]
    names: list[str]
    values: Float32s

    def columns(self) -> dict[str, Any]:
        """The table as `pandas.DataFrame` takes it."""
        return {"image": self.images} | dict(zip(self.names, self.values.T, strict=True))

    def rows(self) -> list[Row]:
        # Going through text keeps float32's few digits, where `tolist` would give seventeen.
        cells = self.values.astype(str).astype(float).tolist()
        return [
            {"image": image} | dict(zip(self.names, row, strict=True))
            for image, row in zip(self.images, cells, strict=True)
        ]

    def save(self, path: FilePath) -> None:
        """Write `values` as a .npy file. It replaces only an earlier such output."""
        with writing(path, KIND) as file:
            np.save(file, self.values)
            file.write(signature(KIND).encode())  # NumPy reads no further than the array.


def measure_features(
    images: Any,
    features: str = "signature",
    *,
    shapes: str = "bright",
    masks: Masks = None,
    channel: int | str | None = None,
    plane: int | None = None,
    backend: str = "fast",
    runner: Runner | None = None,
) -> FeatureTable:
    """One row of features for each image. A row does not depend on the other images.

    Parameters
    ----------
    images, masks, runner
        As for `measure_objects`.
    features : "signature", "bif" or "spectrum"
        "signature" is the whole picture's `texture_signature`: the square roots of six histograms. "bif" is
        `bif_histogram`, as shares that sum to 1. "spectrum" is the shape-size `pattern_spectrum` divided by
        the number of pixels, and so is in grey levels.
    shapes : "bright" or "dark"
        Whose spectrum to take.
    channel, plane
        As for `read_image`.
    backend : "fast" or "reference"

    Returns
    -------
    FeatureTable
        With `images`, `names`, a float32 array `values`, `columns()` for pandas, and `save(path)`.

    Examples
    --------
    >>> table = measure_features(np.pad(np.full((3, 3), 50), ((0, 7), (0, 7))), "spectrum")
    >>> table.names[table.values.argmax()], float(table.values.max())  # 9 pixels x 50 levels / 100 pixels
    ('area_4_to_16_noncompactness_1.0_to_1.9', 4.5)
    """
    impl, reading = package_of(backend), Reading(channel, plane)
    build = (
        impl.max_tree if checked_choice(shapes, "shapes", ("bright", "dark")) == "bright" else impl.min_tree
    )

    def image_and_mask(task: Task) -> tuple[Array, Any]:
        image = read_mended(task.source, channel, plane)
        return image, task.pixels_that_count(image.shape, ~np.ma.getmaskarray(image))

    def whole_signature(task: Task) -> Array:
        picture = as_picture(task.source, reading=reading)
        picture = replace(picture, mask=task.pixels_that_count(picture.grey.shape, picture.mask))
        return levels_of(chosen_features().describe(picture, backend)[None])[0, 0]

    def bif_shares(task: Task) -> Array:
        image, mask = image_and_mask(task)
        counts = impl.bif_histogram(image, BIF_SCALES, mask=mask)
        return counts / max(counts.sum(), 1)

    def spectrum(task: Task) -> Array:
        image, mask = image_and_mask(task)
        return (
            impl.pattern_spectrum(build(image, mask=mask), bins=(AREA_EDGES, SHAPE_EDGES)).ravel()
            / mask.sum()
        )

    kinds = {
        "signature": (whole_signature, bin_names),
        "bif": (bif_shares, _bif_names),
        "spectrum": (spectrum, _spectrum_names),
    }
    work, column_names = kinds[checked_choice(features, "features", kinds)]
    done, names = results_of(work, tasks_for(images, masks), runner), column_names()
    values = np.array([row for _, row in done], np.float32).reshape(-1, len(names))
    return FeatureTable([task.name for task, _ in done], names, values)


def _bif_names() -> list[str]:
    """The code at each scale, as in `s1_slope_s2_dark_blob_s4_saddle_s8_slope`."""
    codes = [[f"s{sigma}_{name.replace(' ', '_')}" for name in BIF_NAMES[1:]] for sigma in BIF_SCALES]
    return ["_".join(column) for column in product(*codes)]


def _spectrum_names() -> list[str]:
    bins = product(pairwise(AREA_EDGES), pairwise(SHAPE_EDGES))
    return [f"area_{a}_to_{b}_noncompactness_{c:.1f}_to_{d:.1f}" for (a, b), (c, d) in bins]

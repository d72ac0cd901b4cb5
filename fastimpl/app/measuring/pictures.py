"""Objects as files: a label image, and the picture with their outlines."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.labels import write_labels
from fastimpl.app.files.outputs import check_output, write_output
from fastimpl.app.files.png_writing import png_bytes
from fastimpl.app.files.rasters import Calibration, Raster
from refimpl._common.arrays import Array, Bools, Uint8s
from refimpl.extensions.objects import Objects

LABELS, OVERLAY = "-labels.tif", "-overlay.png"

_KIND = "measure"
# Neighbouring objects have numbers that are close, and so get different colours.
_OUTLINES = np.array([(255, 70, 70), (0, 200, 255), (255, 200, 0), (60, 230, 60), (255, 90, 255)], np.uint8)
# The share of the pixels that the overlay shows as black, and as white.
_CLIPPED = 0.002


def write_label_image(
    stem: Path, objects: Objects, calibration: Calibration, inputs: Sequence[FilePath]
) -> None:
    """A TIFF, since whether a PNG could hold the labels would depend on how many there are."""
    write_labels(_free_path(stem, LABELS, inputs), _KIND, objects.labels, calibration)


def write_overlay(stem: Path, objects: Objects, raster: Raster, inputs: Sequence[FilePath]) -> None:
    grey, labels, mask = raster.grey, objects.labels, raster.mask
    if labels.ndim == 3:
        # Seen from above, each object shows its own middle slice, and the ground that of the volume.
        nearest = np.take_along_axis(labels, (labels > 0).argmax(axis=0)[None], axis=0)
        middles = np.append(len(labels) // 2, objects.centroid[:, 0] / objects.spacing[0])
        shown = middles.round().astype(int)[nearest]
        grey, labels = np.take_along_axis(grey, shown, axis=0)[0], nearest[0]
        mask = None if mask is None else np.take_along_axis(mask, shown, axis=0)[0]
    picture = outlined(grey, labels, mask)
    write_output(_free_path(stem, OVERLAY, inputs), _KIND, png_bytes(picture, _KIND, Calibration()))


def outlined(image: Array, labels: Array, mask: Bools | None = None) -> Uint8s:
    """An RGB picture of the image in grey, with each object's outline in colour."""
    counted = image if mask is None else image[mask]
    black, white = (
        np.quantile(counted.astype(np.float64), [_CLIPPED, 1 - _CLIPPED]) if counted.size else (0, 1)
    )
    grey = np.interp(image, [black, white if white > black else counted.max(initial=0)], [0, 255])
    grey = np.where(True if mask is None else mask, grey, 0).round()
    around = np.pad(labels, 1)
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    is_outline = (labels > 0) & np.any([side != labels for side in sides], axis=0)
    picture = np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)
    picture[is_outline] = _OUTLINES[labels[is_outline] % len(_OUTLINES)]
    return picture


def _free_path(stem: Path, ending: str, inputs: Sequence[FilePath]) -> Path:
    path = stem.with_name(stem.name + ending)
    path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path, _KIND, inputs)
    return path

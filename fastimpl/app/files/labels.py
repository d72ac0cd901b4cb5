"""Label images and masks: read by their stored numbers, and written so that they lie on their source."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from fastimpl.app.files.decoding import Encoded, FilePath, open_image
from fastimpl.app.files.outputs import write_output, writing
from fastimpl.app.files.png_writing import png_bytes
from fastimpl.app.files.rasters import Calibration
from refimpl._common.arrays import Array, Int64s


def read_labels(source: Encoded | Array | Image.Image) -> Int64s:
    """The numbers that a label image stores, whatever colours its palette gives them. No-data reads as 0."""
    if isinstance(source, Image.Image) and source.mode == "P":
        source = np.asarray(source)
    with open_image(source, indices=True) as file:
        stack, index = file.plane(None)
        raster = stack.raster(index)
        counts = np.ones(raster.pixels.shape[:2], bool) if raster.data_mask is None else raster.data_mask
        if raster.alpha is not None:
            counts = counts & (raster.alpha > 0)
        channels = np.where(counts[..., np.newaxis], raster.pixels, 0)
        if (channels != channels[..., :1]).any():
            raise ValueError(
                "a label image must hold one number a pixel, as grey or with a palette, not colours"
            )
        if (channels != np.rint(channels)).any():
            raise ValueError("a label image must hold whole numbers")
    return channels[..., 0].astype(np.int64)


def labels_suffix(calibration: Calibration, labels: Array) -> str:
    """The suffix ".png" if a PNG holds these labels and their calibration, and else ".tif"."""
    return ".tif" if calibration.needs_tiff or labels.ndim > 2 or labels.max() > 65535 else ".png"


def write_labels(
    path: FilePath,
    kind: str,
    labels: Array,
    calibration: Calibration,
    palette: ArrayLike | None = None,
    text: dict[str, str] | None = None,
) -> None:
    """Write a picture or a volume of labels, in the narrowest type that holds them. A mask becomes 0 and 255.

    `kind` is that of `outputs.signature`. A `palette` of RGB rows colours up to 256 labels in a viewer.
    A PNG also keeps `text`, as chunks.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".tif", ".tiff", labels_suffix(calibration, labels)):
        raise ValueError(f"{path}: must be a .tif file, to hold these labels with their size and place")
    stored = (
        labels * np.uint8(255) if labels.dtype == bool else labels.astype(np.min_scalar_type(labels.max()))
    )
    table = None
    if palette is not None and stored.dtype == np.uint8:
        colours = np.asarray(palette, np.uint8)[:256]
        table = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
    if suffix == ".png":
        write_output(path, kind, png_bytes(stored, kind, calibration, table, text=text))
        return
    from fastimpl.app.files.tiff_writing import write_calibrated

    with writing(path, kind) as file:
        write_calibrated(file, kind, stored, calibration, table)

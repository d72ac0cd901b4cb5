"""Takes an image apart into the grey ones that a filter works on, and puts the results together again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import as_array, checked_integer, checked_mask, checked_masked_image


class Channels:
    """Iterates over (grey image, its pixels that count or None), for each channel that has any."""

    def __init__(self, image: ArrayLike, mask: ArrayLike | None, channel_axis: int | None) -> None:
        self.image = array = as_array(image)
        if channel_axis is None and array.ndim == 3 and hasattr(image, "getbands"):
            channel_axis = -1  # a Pillow image in colour
        self.has_channels = channel_axis is not None
        self.channels: list[tuple[tuple[Any, ...], Array, Bools | None]] = []
        if channel_axis is None:
            self._add((), mask)
            return
        axis = checked_integer(channel_axis, "channel_axis", -array.ndim, array.ndim - 1) % array.ndim
        masks = as_array(mask) if mask is not None and np.shape(mask) == array.shape else None
        for channel in range(array.shape[axis]):
            where = np.index_exp[:] * axis + (channel,)
            self._add(where, mask if masks is None else masks[where])

    def __iter__(self) -> Iterator[tuple[Array, Bools | None]]:
        return ((grey, inside) for _, grey, inside in self.channels)

    def joined(self, results: list[Array], stack: tuple[int, ...] = ()) -> Array:
        """One array from a result for each channel, in which the pixels that do not count are as they came.

        Each result has the shape of its channel, after the leading axes `stack`.
        """
        if (
            type(self.image) is np.ndarray
            and not self.has_channels
            and results
            and self.channels[0][2] is None
        ):
            return results[0]
        whole = np.empty((*stack, *self.image.shape), self.image.dtype.newbyteorder("="))
        whole[...] = self.image
        for (where, _, inside), result in zip(self.channels, results, strict=True):
            np.copyto(
                whole[np.index_exp[:] * len(stack) + where], result, where=True if inside is None else inside
            )
        if not isinstance(self.image, np.ma.MaskedArray):
            return whole
        gaps = np.broadcast_to(np.ma.getmaskarray(self.image), whole.shape).copy()
        return np.ma.array(whole, mask=gaps, fill_value=self.image.fill_value)

    def _add(self, where: tuple[Any, ...], mask: ArrayLike | None) -> None:
        grey = self.image[where]
        if mask is not None or isinstance(grey, np.ma.MaskedArray):
            inside = checked_mask(mask, grey.shape)
            if grey.size and np.ma.getmaskarray(grey).all(where=True if inside is None else inside):
                return
        self.channels.append((where, *checked_masked_image(grey, mask, volumes=True)))

"""The default texture signature. See refimpl.extensions.signatures.signature for the definition."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import refimpl
from fastimpl.documentation import twin_of
from fastimpl.extensions.signatures.quantised import quarter_counts
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.shrinking import shrunk
from refimpl._common.arrays import Array, Bools, Float32s, Float64s, Uint8s
from refimpl.extensions.signatures.recipe import (
    DEFAULTS,
    GREY_LENGTH,
    LENGTH,
    PARTS,
    QUARTERS,
    VIEWS,
    SignatureParameters,
)
from refimpl.extensions.signatures.signature import Loops, checked_texture, signature_from

if TYPE_CHECKING:
    from fastimpl.extensions.signatures import _signature
else:
    _signature = Kernel("fastimpl.extensions.signatures._signature")


def colour_counts(colour: Uint8s, inside: Bools | None, edges: Float64s) -> Array:
    counts = np.zeros((QUARTERS, LENGTH - GREY_LENGTH), np.int32)
    _signature.count_colours(colour, None if inside is None else inside.view(np.uint8), edges, counts)
    return counts


def root_frequencies(levels: list[Array], colours: Array | None) -> Float32s:
    views = np.zeros((VIEWS, LENGTH), np.float32)
    _signature.write_root_frequencies(levels, colours, PARTS["growth"].stop, views)
    return views


LOOPS = Loops(shrunk, quarter_counts, colour_counts, root_frequencies)


@twin_of(refimpl.texture_signature)
def texture_signature(
    grey: ArrayLike,
    colour: ArrayLike | None = None,
    parameters: SignatureParameters = DEFAULTS,
    *,
    mask: ArrayLike | None = None,
) -> Float32s:
    return signature_from(LOOPS, checked_texture(grey, colour, mask), parameters)

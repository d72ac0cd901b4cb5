"""`find_objects` on the kernels."""

from numpy.typing import ArrayLike

from fastimpl import morphology
from fastimpl.documentation import twin_of
from fastimpl.extensions.objects import outlines
from fastimpl.morphology.passes import paint
from refimpl._common.tree_arguments import Spacing
from refimpl.extensions.objects import choosing as oracle
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.records import Objects

_LOOPS = Loops(
    morphology,
    paint,
    outlines.smoothed,
    outlines.outline_sums,
    outlines.outscore_their_parts,
    outlines.shapes,
)


@twin_of(oracle.find_objects)
def find_objects(
    image: ArrayLike,
    *,
    shapes: str = "bright",
    min_area: float = 10,
    max_area: float | None = None,
    smoothing: float | None = None,
    split: bool = True,
    mask: ArrayLike | None = None,
    spacing: Spacing = None,
) -> Objects:
    return oracle.objects_on(_LOOPS, image, shapes, min_area, max_area, smoothing, split, mask, spacing)

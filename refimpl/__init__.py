"""The oracle and the textbook: every step straight from the equations, on NumPy and SciPy alone."""

from refimpl import morphology, retrieval, texture
from refimpl.morphology import *  # noqa: F403
from refimpl.retrieval import *  # noqa: F403
from refimpl.texture import *  # noqa: F403

__all__ = []
__all__ += texture.__all__
__all__ += morphology.__all__
__all__ += retrieval.__all__

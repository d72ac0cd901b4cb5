"""The oracle and the textbook: every step straight from the equations, on NumPy and SciPy alone."""

from refimpl import morphology, retrieval, texture
from refimpl.extensions import inverted_file, objects, region_search, signatures, surfaces
from refimpl.extensions.inverted_file import *  # noqa: F403
from refimpl.extensions.objects import *  # noqa: F403
from refimpl.extensions.region_search import *  # noqa: F403
from refimpl.extensions.signatures import *  # noqa: F403
from refimpl.extensions.surfaces import *  # noqa: F403
from refimpl.morphology import *  # noqa: F403
from refimpl.retrieval import *  # noqa: F403
from refimpl.texture import *  # noqa: F403

__all__ = []
__all__ += texture.__all__
__all__ += morphology.__all__
__all__ += retrieval.__all__
__all__ += signatures.__all__
__all__ += region_search.__all__
__all__ += inverted_file.__all__
__all__ += objects.__all__
__all__ += surfaces.__all__

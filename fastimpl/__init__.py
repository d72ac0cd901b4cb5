"""Production: the oracle's functions on compiled kernels, and the application built on them.

Names load on first use, so that `morphotex --help` does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastimpl.app.duplicates.finding import Duplicate as Duplicate
    from fastimpl.app.duplicates.finding import find_duplicates as find_duplicates
    from fastimpl.app.files.decoding import read_rasters as read_rasters
    from fastimpl.app.files.images import read_image as read_image
    from fastimpl.app.filtering import filter_file as filter_file
    from fastimpl.app.filtering import filter_folder as filter_folder
    from fastimpl.app.measuring.features import measure_features as measure_features
    from fastimpl.app.measuring.objects import measure_objects as measure_objects
    from fastimpl.app.measuring.objects import measure_sizes as measure_sizes
    from fastimpl.app.retrieval.index import ImageIndex as ImageIndex
    from fastimpl.app.sieving import Sieve as Sieve
    from fastimpl.app.surfaces.detector import DefectDetector as DefectDetector
    from fastimpl.app.texture.classifier import TextureClassifier as TextureClassifier
    from fastimpl.app.texture.estimators import *  # noqa: F403
    from fastimpl.app.texture.segmenting import fit_segmenter as fit_segmenter
    from fastimpl.app.texture.segmenting import segment as segment
    from fastimpl.extensions.inverted_file import *  # noqa: F403
    from fastimpl.extensions.objects import *  # noqa: F403
    from fastimpl.extensions.region_search import *  # noqa: F403
    from fastimpl.extensions.signatures import *  # noqa: F403
    from fastimpl.extensions.surfaces import *  # noqa: F403
    from fastimpl.morphology import *  # noqa: F403
    from fastimpl.retrieval import *  # noqa: F403
    from fastimpl.texture import *  # noqa: F403
    from fastimpl.threads import thread_limit as thread_limit

__version__ = "0.2.0"

_KERNEL_PACKAGES = (
    "fastimpl.texture",
    "fastimpl.morphology",
    "fastimpl.retrieval",
    "fastimpl.extensions.signatures",
    "fastimpl.extensions.region_search",
    "fastimpl.extensions.inverted_file",
    "fastimpl.extensions.objects",
    "fastimpl.extensions.surfaces",
)
_OWN_NAMES = {
    "Duplicate": "fastimpl.app.duplicates.finding",
    "find_duplicates": "fastimpl.app.duplicates.finding",
    "DefectDetector": "fastimpl.app.surfaces.detector",
    "fit_segmenter": "fastimpl.app.texture.segmenting",
    "segment": "fastimpl.app.texture.segmenting",
    "ImageIndex": "fastimpl.app.retrieval.index",
    "TextureClassifier": "fastimpl.app.texture.classifier",
    "Sieve": "fastimpl.app.sieving",
    "filter_folder": "fastimpl.app.filtering",
    "filter_file": "fastimpl.app.filtering",
    "measure_features": "fastimpl.app.measuring.features",
    "measure_objects": "fastimpl.app.measuring.objects",
    "measure_sizes": "fastimpl.app.measuring.objects",
    "read_image": "fastimpl.app.files.images",
    "read_rasters": "fastimpl.app.files.decoding",
    "thread_limit": "fastimpl.threads",
    "BifFeatures": "fastimpl.app.texture.estimators",
    "CollaborativeClassifier": "fastimpl.app.texture.estimators",
    "IterativeNeighboursClassifier": "fastimpl.app.texture.estimators",
    "LdaProjection": "fastimpl.app.texture.estimators",
    "LinearRegressionClassifier": "fastimpl.app.texture.estimators",
    "NearestMeanClassifier": "fastimpl.app.texture.estimators",
    "NearestNeighbourClassifier": "fastimpl.app.texture.estimators",
    "SparseClassifier": "fastimpl.app.texture.estimators",
    "WtaHasher": "fastimpl.app.texture.estimators",
}


def _homes() -> dict[str, str]:
    """The module that defines each exported name."""
    twins = {name: package for package in _KERNEL_PACKAGES for name in import_module(package).__all__}
    return twins | _OWN_NAMES


def __dir__() -> list[str]:
    return sorted({*globals(), *_homes()})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return list(_homes())
        home = None if name.startswith("_") else _OWN_NAMES.get(name) or _homes().get(name)
        if home is None:
            raise AttributeError(f"module 'fastimpl' has no attribute {name!r}")
        globals()[name] = getattr(import_module(home), name)
        return globals()[name]

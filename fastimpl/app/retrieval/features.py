"""The search methods, by the names that `--features` takes."""

from typing import Any

from fastimpl.app.files.images import Reading, Source, as_picture
from fastimpl.app.retrieval.method import Description, Method
from fastimpl.app.retrieval.spectra import Spectra, paper_parameters
from refimpl._common.checks import checked_choice

FEATURES = ("auto", "si-lps", "sv-lps")


def method_of(features: str, parameters: dict[str, Any] | None, backend: str) -> Method:
    """With these stored parameters, or with today's defaults if they are None."""
    if checked_choice(features, "features", FEATURES) == "auto":
        from fastimpl.app.retrieval.auto import Auto

        return Auto(parameters, backend)
    return Spectra(paper_parameters(features) if parameters is None else parameters, backend)


def description_of(method: Method, source: Source, reading: Reading | None = None) -> Description:
    colour = not isinstance(method, Spectra)
    return method.describe(as_picture(source, method.longest_side, colour, reading))

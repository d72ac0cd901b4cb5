"""The search methods, by the names that `--features` takes."""

from typing import Any

from fastimpl.app.files.images import Reading, Source, as_picture
from fastimpl.app.notes import collecting_notes
from fastimpl.app.retrieval.method import DETAILED, GREY, Description, Method
from fastimpl.app.retrieval.spectra import Spectra, paper_parameters
from refimpl._common.checks import checked_choice

FEATURES = ("auto", "si-lps", "sv-lps")

_DETAILED_SIDE = 2560
_WORTH_A_CLOSER_LOOK = 1.5  # times the working size


def method_of(features: str, parameters: dict[str, Any] | None, backend: str) -> Method:
    """With these stored parameters, or with today's defaults if they are None."""
    if checked_choice(features, "features", FEATURES) == "auto":
        from fastimpl.app.retrieval.auto import Auto

        return Auto(parameters, backend)
    return Spectra(paper_parameters(features) if parameters is None else parameters, backend)


def description_of(method: Method, source: Source, reading: Reading | None = None) -> Description:
    return method.describe(as_picture(source, method.longest_side, method.uses_colour, reading))


def query_of(method: Method, source: Source, reading: Reading | None = None) -> Description:
    """A description with what only a query has: its pixels, and if it is large a second, detailed look."""
    if not method.verifies:
        return description_of(method, source, reading)
    picture = as_picture(source, method.longest_side, True, reading)
    query = {**method.describe(picture), GREY: picture.grey}
    if min(picture.reduction, _DETAILED_SIDE / method.longest_side) >= _WORTH_A_CLOSER_LOOK:
        with collecting_notes():  # the first reading has already given these notes
            picture = as_picture(source, _DETAILED_SIDE, True, reading)
        detailed = {**method.describe(picture), GREY: picture.grey}
        query |= {DETAILED + name: array for name, array in detailed.items()}
    return query

"""`morphotex filter`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fastimpl.app.commands.options import Backend, BackendOption, JobsOption
from fastimpl.app.commands.output import tell
from fastimpl.app.commands.running import running


class Attribute(StrEnum):
    area = "area"
    noncompactness = "noncompactness"
    contrast = "contrast"
    height = "height"
    volume = "volume"
    inertia = "inertia"
    perimeter = "perimeter"
    entropy = "entropy"


class Shapes(StrEnum):
    bright = "bright"
    dark = "dark"
    both = "both"


class Rule(StrEnum):
    direct = "direct"
    min = "min"
    max = "max"
    subtractive = "subtractive"
    viterbi = "viterbi"


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="An image file.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A .png or .tif file, of the same depth.")],
    attribute: Annotated[Attribute, typer.Option(help="What to measure on each shape.")] = Attribute.area,
    lowest: Annotated[
        float | None, typer.Option("--min", help="Remove shapes below this value.  [default: an area of 64]")
    ] = None,
    highest: Annotated[float | None, typer.Option("--max", help="Remove shapes above this value.")] = None,
    shapes: Annotated[
        Shapes, typer.Option(help="Which to filter; both is bright, then dark.")
    ] = Shapes.bright,
    rule: Annotated[Rule, typer.Option(help="What happens inside a removed shape.")] = Rule.subtractive,
    connectivity: Annotated[int, typer.Option(min=1, max=2, help="1 is 4-connected; 2 is 8-connected.")] = 1,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """Remove shapes by size, elongation or contrast, and move no edge."""
    with running(jobs):
        from fastimpl.app.filtering import Sieve, filter_file

        sieve = Sieve(attribute.value, lowest, highest, shapes.value, rule.value, connectivity)
        changed = filter_file(source, target, sieve, backend.value)
        tell(f"{target}: {changed:.1%} of the pixels changed")
